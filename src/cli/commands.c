#include "cli/commands.h"

#include "base/error.h"
#include "base/text.h"
#include "cli/option_table.h"

void command_print_error(const GError *error)
{
    g_autofree char *message = text_printable(error->message);
    fprintf(stderr, "wcprof: %s\n", message);
}

int command_fail(const Options *options, const GError *error)
{
    command_print_error(error);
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
