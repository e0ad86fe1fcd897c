#include "base/clock.h"
#include "base/error.h"
#include "cli/commands.h"
#include "report/summary.h"
#include "session/record_outputs.h"
#include "ui/progress.h"

#include <signal.h>
#include <unistd.h>

typedef struct {
    const Options *options;
    Session *session;
    Tally *tally;
    RecordOutputs *outputs;
    bool shows_progress;
    bool has_begun; /* false until --paused or --delay is over */
    bool was_paused;
} Recording;

static void erase_progress(void *data)
{
    const Recording *recording = data;
    if (recording->shows_progress)
        progress_erase();
}

static void show_progress(void *data)
{
    const Recording *recording = data;
    const Tracker *tracker = session_tracker(recording->session);
    progress_show(&(ProgressLine){
        .command = session_command(recording->session),
        .facts = tracker_facts(tracker),
        .duration_ns = recording->options->duration_ns,
        .thread_count = tracker_thread_count(tracker),
        .paused = session_is_paused(recording->session),
    });
}

static void write_so_far(Recording *recording, WriteOccasion occasion)
{
    g_autoptr(Profile) profile = session_profile(recording->session, recording->tally);
    g_autoptr(GError) error = NULL;
    erase_progress(recording);
    if (!record_outputs_write(recording->outputs, profile, occasion, &error))
        command_say(error->message);
    else if (!recording->options->quiet)
        record_outputs_describe(recording->outputs, stderr);
}

static void write_snapshot(void *recording)
{
    write_so_far(recording, WRITE_SNAPSHOT);
}

static void pump_streams(void *data)
{
    Recording *recording = data;
    if (!record_outputs_pump(recording->outputs))
        session_quit(recording->session);
}

/* What could not be written, as to a full disk, stays for the next interval's file. */
static void next_interval(Recording *recording)
{
    bool starts_over =
        record_outputs_any_written(recording->outputs) || tally_is_empty(recording->tally);
    if (recording->options->every_ns)
        record_outputs_rotate(recording->outputs, starts_over);
    if (starts_over) {
        tally_reset(recording->tally);
        session_begin_profile(recording->session);
    }
}

/* The timer runs a little ahead of watched time, which would leave a sliver for the last file. */
static bool is_about_to_end(const Recording *recording)
{
    const Options *options = recording->options;
    int64_t watched_ns = tracker_facts(session_tracker(recording->session)).duration_ns;
    return options->duration_ns != NO_DURATION && !session_is_paused(recording->session) &&
           options->duration_ns - watched_ns < MIN(options->every_ns / 2, 2 * NS_PER_S);
}

static void on_interval(void *data)
{
    Recording *recording = data;
    session_catch_up(recording->session);
    if (is_about_to_end(recording))
        return;
    if (!tally_is_empty(recording->tally))
        write_so_far(recording, WRITE_INTERVAL);
    next_interval(recording);
}

/* The profile's time and the first interval count from here. */
static void begin(void *data)
{
    Recording *recording = data;
    if (recording->has_begun)
        return;
    recording->has_begun = true;
    if (session_is_paused(recording->session))
        next_interval(recording);
    if (recording->options->every_ns)
        session_every(recording->session, recording->options->every_ns, on_interval, recording);
    session_set_paused(recording->session, false);
}

static void toggle_pause(void *data)
{
    Recording *recording = data;
    bool pauses = !session_is_paused(recording->session);
    recording->was_paused |= pauses;
    begin(recording);
    session_set_paused(recording->session, pauses);
    if (!recording->options->quiet && !recording->shows_progress)
        fprintf(stderr, "%s until: kill -USR2 %d\n", pauses ? "Paused" : "Sampling", getpid());
}

static void set_triggers(Recording *recording)
{
    const Options *options = recording->options;
    Session *session = recording->session;
    session_on_signal(session, SIGUSR1, write_snapshot, recording);
    session_on_signal(session, SIGUSR2, toggle_pause, recording);
    session_on_signal(session, SIGTSTP, erase_progress, recording);
    if (record_outputs_have_stream(recording->outputs))
        session_every(session, 100 * NS_PER_MS, pump_streams, recording);
    if (options->paused || options->delay_ns)
        session_set_paused(session, true);
    else
        begin(recording);
    if (options->delay_ns)
        session_after(session, options->delay_ns, begin, recording);
    if (options->paused && !options->quiet)
        fprintf(stderr, "Paused until: kill -USR2 %d\n", getpid());
    if (recording->shows_progress)
        session_every(session, 250 * NS_PER_MS, show_progress, recording);
}

static bool saw_whole_run(const Recording *recording, const Profile *profile)
{
    const Options *options = recording->options;
    bool has_gap =
        options->every_ns || options->paused || options->delay_ns || recording->was_paused;
    bool was_cut_short =
        session_was_interrupted(recording->session) ||
        (options->duration_ns != NO_DURATION && profile->facts.duration_ns >= options->duration_ns);
    return options->program && !has_gap && !was_cut_short &&
           session_targets_have_exited(recording->session);
}

static bool record(Recording *recording, GError **error)
{
    set_triggers(recording);
    if (!session_run(recording->session, error))
        return false;
    erase_progress(recording);
    if (!recording->has_begun && !recording->options->quiet)
        fputs("Sampling never began, because of --paused or --delay.\n", stderr);
    /* An empty last file would push a full one out of --keep. */
    if (recording->options->every_ns && tally_is_empty(recording->tally))
        return true;
    g_autoptr(Profile) profile = session_profile(recording->session, recording->tally);
    profile->facts.whole_runs = saw_whole_run(recording, profile);
    g_autofree char *no_thread = hints_on_threads(session_hints(recording->session));
    if (no_thread)
        return fail(error, "%s", no_thread);
    g_autofree char *on_children = hints_on_children(session_hints(recording->session), profile);
    if (on_children)
        profile_add_note(profile, on_children);
    bool written = record_outputs_write(recording->outputs, profile, WRITE_LAST, error);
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
        if (record_outputs_show_history(recording.outputs))
            tally_keep_history(recording.tally);
        record(&recording, error);
        record_outputs_free(recording.outputs);
    }
    tally_free(recording.tally);
    /* Said now, because closing waits for a launched program. */
    g_autoptr(GError) failure = g_steal_pointer(error);
    int failure_status = failure ? command_fail(options, failure) : 0;
    int status = session_close(session);
    return failure ? failure_status : status;
}
