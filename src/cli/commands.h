/* The commands. Each returns wcprof's exit status, or sets *error for main to print. */
#pragma once

#include "cli/parse.h"

enum {
    EXIT_USAGE = 2,
    /* Around a launched program, as env has them. */
    EXIT_OWN_FAILURE = 125,
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
};

typedef int Command(const Options *options, GError **error);

Command command_record, command_dump, command_top, command_report, command_serve;

void command_say(const char *message);
/* Prints an error that ends the command, and returns the exit status that goes with it. */
int command_fail(const Options *options, const GError *error);
