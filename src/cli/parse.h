/* The command line, parsed and checked. One table drives parsing and --help. */
#pragma once

#include "session/options.h"

/* Whether or not this succeeds, the options must be cleared. */
bool options_parse(Options *options, int argc, char **argv, GError **error);
void options_clear(Options *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, options_clear)

void options_print_help(CommandKind command, FILE *out);
