/* The commands. Each returns wcprof's exit status, or sets *error for main to print. */
#pragma once

#include "cli/options.h"

typedef int Command(const Options *options, GError **error);

Command command_record, command_dump, command_top, command_report, command_serve;

void command_print_error(const GError *error);
