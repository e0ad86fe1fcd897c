#include "cli/commands.h"

#include "base/error.h"
#include "base/text.h"
#include "cli/option_table.h"

void command_say(const char *message)
{
    g_autofree char *printable = text_printable(message);
    fprintf(stderr, "wcprof: %s\n", printable);
}

int command_fail(const Options *options, const GError *error)
{
    command_say(error->message);
    if (g_error_matches(error, WCPROF_ERROR, ERROR_USAGE)) {
        fprintf(stderr, "See: wcprof %s --help\n", command_info(options->command)->name);
        return EXIT_USAGE;
    }
    if (g_error_matches(error, WCPROF_ERROR, ERROR_NOT_FOUND))
        return EXIT_NOT_FOUND;
    if (g_error_matches(error, WCPROF_ERROR, ERROR_CANNOT_RUN))
        return EXIT_CANNOT_RUN;
    return options->program ? EXIT_OWN_FAILURE : EXIT_FAILURE;
}
