#include "base/clock.h"
#include "cli/commands.h"
#include "cli/record_outputs.h"
#include "output/summary.h"
#include "ui/progress.h"

#include <signal.h>
#include <unistd.h>

typedef struct {
    const Options *options;
    Session *session;
    Tally *tally;
    RecordOutputs *outputs;
    bool shows_progress;
} Recording;

static void erase_progress(void *data)
{
    const Recording *recording = data;
    if (recording->shows_progress)
        progress_erase(stderr);
}

static void show_progress(void *data)
{
    const Recording *recording = data;
    const Tracker *tracker = session_tracker(recording->session);
    progress_show(stderr, &(ProgressLine){
                              .command = session_command(recording->session),
                              .facts = tracker_facts(tracker),
                              .duration_ns = recording->options->duration_ns,
                              .thread_count = tracker_thread_count(tracker),
                              .paused = session_is_paused(recording->session),
                          });
}

/* A failure, such as a full disk, is reported, and what was collected waits for the next write. */
static bool write_so_far(Recording *recording)
{
    g_autoptr(Profile) profile = session_profile(recording->session, recording->tally);
    g_autoptr(GError) error = NULL;
    erase_progress(recording);
    if (!record_outputs_write(recording->outputs, profile, &error))
        command_print_error(error);
    else if (!recording->options->quiet)
        record_outputs_describe(recording->outputs, stderr);
    return !error;
}

static void on_write_signal(void *recording)
{
    write_so_far(recording);
}

static void on_interval(void *data)
{
    Recording *recording = data;
    if (session_is_paused(recording->session) && tally_is_empty(recording->tally))
        return;
    g_autoptr(GError) error = NULL;
    if (!write_so_far(recording))
        return;
    if (record_outputs_rotate(recording->outputs, &error))
        tally_reset(recording->tally);
    else
        command_print_error(error);
}

static void toggle_pause(void *data)
{
    Recording *recording = data;
    session_set_paused(recording->session, !session_is_paused(recording->session));
}

static void end_delay(void *data)
{
    Recording *recording = data;
    session_set_paused(recording->session, false);
}

static void set_triggers(Recording *recording)
{
    const Options *options = recording->options;
    Session *session = recording->session;
    session_set_paused(session, options->paused || options->delay_ns);
    session_on_signal(session, SIGUSR1, on_write_signal, recording);
    session_on_signal(session, SIGUSR2, toggle_pause, recording);
    session_on_signal(session, SIGTSTP, erase_progress, recording);
    if (options->delay_ns)
        session_after(session, options->delay_ns, end_delay, recording);
    if (options->every_ns)
        session_every(session, options->every_ns, on_interval, recording);
    if (recording->shows_progress)
        session_every(session, 250 * NS_PER_MS, show_progress, recording);
}

static bool record(Recording *recording, GError **error)
{
    set_triggers(recording);
    if (!session_run(recording->session, error))
        return false;
    erase_progress(recording);
    g_autoptr(Profile) profile = session_profile(recording->session, recording->tally);
    bool written = record_outputs_write(recording->outputs, profile, error);
    if (!recording->options->quiet) {
        summary_print(profile, stderr);
        record_outputs_describe(recording->outputs, stderr);
    }
    return written;
}

int command_record(const Options *options, GError **error)
{
    Session *session = session_open(options, error);
    if (!session)
        return EXIT_FAILURE;
    Recording recording = {
        .options = options,
        .session = session,
        .tally = tally_new(session_tracker(session), &options->filter),
        .outputs = record_outputs_open(options, session, error),
        /* A launched program keeps the terminal to itself. */
        .shows_progress = !options->quiet && !options->program && isatty(STDERR_FILENO),
    };
    if (recording.outputs) {
        record(&recording, error);
        record_outputs_free(recording.outputs);
    }
    tally_free(recording.tally);
    return session_close(session);
}
