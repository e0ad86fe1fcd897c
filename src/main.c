#include "base/error.h"
#include "cli/commands.h"
#include "session/queued_stream.h"
#include "session/session.h"
#include "session/signals.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

/* A standard stream that has been swapped for a queued one. */
typedef struct {
    FILE **variable, *original;
    QueuedStream *queue;
} Swap;

static Swap swap_stream(FILE **variable, int buffering, int patience_s)
{
    Swap swap = {variable, *variable, queued_stream_new(fileno(*variable), patience_s)};
    *variable = queued_stream_file(swap.queue);
    setvbuf(*variable, NULL, buffering, 0);
    return swap;
}

static void swap_back(Swap *swap)
{
    if (!swap->queue)
        return;
    queued_stream_finish(swap->queue);
    *swap->variable = swap->original;
    queued_stream_free(swap->queue);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Swap, swap_back)

static int run_command(const Options *options)
{
    static Command *const commands[COMMAND_COUNT] = {
        [COMMAND_RECORD] = command_record, [COMMAND_DUMP] = command_dump,
        [COMMAND_TOP] = command_top,       [COMMAND_REPORT] = command_report,
        [COMMAND_SERVE] = command_serve,
    };
    /* A session keeps signals blocked, so no write may wait for its reader. */
    g_auto(Swap) messages = {0}, results = {0};
    if (options->command != COMMAND_REPORT)
        messages = swap_stream(&stderr, _IONBF, READER_PATIENCE_S);
    if (options->command == COMMAND_TOP && !isatty(STDOUT_FILENO))
        results = swap_stream(&stdout, _IOFBF, READER_PATIENCE_S);
    if (options->command == COMMAND_DUMP)
        results = swap_stream(&stdout, _IOFBF, INT_MAX); /* a pager may take its time */

    g_autoptr(GError) error = NULL;
    int status = commands[options->command](options, &error);
    return error ? command_fail(options, error) : status;
}

static bool check_own_ids(GError **error)
{
    return (getuid() == geteuid() && getgid() == getegid()) ||
           fail(error,
                "wcprof must not be setuid or setgid, which would let anyone read any process "
                "and overwrite any file. Remove that bit, and use sudo");
}

/* Whoever waits for wcprof sees what they would have seen of the program. The core is the
 * program's to dump. */
static int die_of(int signal)
{
    prctl(PR_SET_DUMPABLE, 0);
    signals_obey(signal);
    return 128 + signal; /* the first process of a PID namespace cannot kill itself */
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        options_print_help(COMMAND_RECORD, stderr);
        return EXIT_USAGE;
    }
    g_auto(Options) options;
    g_autoptr(GError) error = NULL;
    if (!options_parse(&options, argc, argv, &error) || !check_own_ids(&error))
        return command_fail(&options, error);
    int status = EXIT_SUCCESS;
    if (options.help)
        options_print_help(options.command, stdout);
    else if (options.version)
        puts("wcprof " WCPROF_VERSION);
    else
        status = run_command(&options);
    return status > EXIT_BY_SIGNAL ? die_of(status - EXIT_BY_SIGNAL) : status;
}
