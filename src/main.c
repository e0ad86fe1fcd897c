#include "base/error.h"
#include "cli/commands.h"
#include "session/session.h"
#include "session/signals.h"

#include <stdlib.h>
#include <unistd.h>

static int run(Options *options, int argc, char **argv, GError **error)
{
    static Command *const commands[COMMAND_COUNT] = {
        [COMMAND_RECORD] = command_record, [COMMAND_DUMP] = command_dump,
        [COMMAND_TOP] = command_top,       [COMMAND_REPORT] = command_report,
        [COMMAND_SERVE] = command_serve,
    };
    if (!options_parse(options, argc, argv, error))
        return EXIT_FAILURE;
    if (getuid() != geteuid() || getgid() != getegid()) {
        fail(error, "wcprof must not be setuid or setgid, which would let anyone read any process "
                    "and overwrite any file. Remove that bit, and use sudo");
        return EXIT_FAILURE;
    }
    if (options->help)
        options_print_help(options->command, stdout);
    else if (options->version)
        puts("wcprof " WCPROF_VERSION);
    else
        return commands[options->command](options, error);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        options_print_help(COMMAND_RECORD, stderr);
        return EXIT_USAGE;
    }
    g_auto(Options) options;
    g_autoptr(GError) error = NULL;
    int status = run(&options, argc, argv, &error);
    if (error) {
        status = command_fail(&options, error);
    } else if (status == EXIT_BY_SIGNAL + SIGINT) {
        /* A shell leaves its script at Ctrl-C only if the command died of it. */
        signals_obey(SIGINT);
    }
    return status > EXIT_BY_SIGNAL ? 128 + status - EXIT_BY_SIGNAL : status;
}
