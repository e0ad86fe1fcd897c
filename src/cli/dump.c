#include "cli/commands.h"

#include "base/clock.h"
#include "base/error.h"
#include "diagnose/gather/gather.h"
#include "diagnose/judge/judge.h"
#include "report/dump.h"
#include "session/session.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    DEFAULT_WATCH_MS = 100,
    FIRST_STACKS = 8,
};

typedef struct {
    Session *session;
    ActivityLog *log;
    bool marks, named_a_stack;
} Watch;

static void mark(void *context)
{
    const Watch *watch = context;
    session_catch_up(watch->session);
    if (watch->marks)
        activity_log_mark(watch->log);
}

/* Opening debug information takes as long as a first look at a thousand threads. This does it
 * meanwhile, since the threads of a process share most of their files. */
static void name_first_stacks(void *context)
{
    Watch *watch = context;
    if (watch->named_a_stack)
        return;
    mark(watch);
    g_autoptr(GPtrArray) threads = tracker_threads(session_tracker(watch->session));
    for (unsigned i = 0; i < MIN(threads->len, FIRST_STACKS); i++) {
        const CallPath *path = ((const TrackedThread *)threads->pdata[i])->path;
        if (path)
            call_path_prepare_frames(path);
        watch->named_a_stack |= path != NULL;
    }
}

static bool wants_colour(void)
{
    const char *refusal = getenv("NO_COLOR");
    return isatty(STDOUT_FILENO) && !(refusal && refusal[0]) && g_strcmp0(getenv("TERM"), "dumb");
}

static bool accepts_any(const Filter *filter, const Tracker *tracker)
{
    g_autoptr(GPtrArray) threads = tracker_threads(tracker);
    for (unsigned i = 0; i < threads->len; i++)
        if (filter_accepts(filter, &((const TrackedThread *)threads->pdata[i])->labels))
            return true;
    return false;
}

/* `listed` is NULL without --thread. */
static bool dump(Session *session, const Options *options, const Filter *listed, GError **error)
{
    Tracker *tracker = session_tracker(session);
    g_autoptr(ActivityLog) log = activity_log_new(tracker);
    Watch watch = {session, log, .marks = options->duration_ns > 0};
    session_every(session, 2 * NS_PER_MS, name_first_stacks, &watch);
    if (watch.marks)
        session_every(session, MAX(options->duration_ns / 4, NS_PER_MS), mark, &watch);
    if (!session_run(session, error))
        return false;
    if (session_targets_have_exited(session))
        return fail(error, "%s (%d) exited while it was watched", session_name(session),
                    session_pid(session));
    if (!tracker_thread_count(tracker))
        return fail(error, "no thread of %s could be seen; a longer -d may help",
                    session_command(session));
    if (listed && !accepts_any(listed, tracker))
        return fail(error, "no thread matches --thread. The kernel cuts names at 15 characters; "
                           "a dump without --thread lists them");

    g_autoptr(Evidence) evidence = evidence_gather(&(EvidenceSources){
        .tracker = tracker,
        .symbolizer = session_symbolizer(session),
        .log = log,
        .watched_ns = options->duration_ns ? tracker_facts(tracker).duration_ns : 0,
        .whole_machine = options->selection.all,
    });
    for (const char *const *note = session_notes(session); *note; note++)
        evidence_note(evidence, *note);
    g_autoptr(Diagnosis) diagnosis = judge_evidence(evidence);
    if (options->json)
        dump_print_json(diagnosis, listed, stdout);
    else
        dump_print_text(diagnosis, &(DumpStyle){wants_colour(), options->selection.all, listed},
                        stdout);
    /* A reader such as head has had all that it wants. */
    return !(fflush(stdout) || ferror(stdout)) || errno == EPIPE ||
           fail_errno(error, "cannot write the dump");
}

int command_dump(const Options *given, GError **error)
{
    /* The verdict needs every thread, so --thread only chooses which are listed. */
    Options options = *given;
    options.filter = (Filter){0};
    if (options.duration_ns == NO_DURATION)
        options.duration_ns = DEFAULT_WATCH_MS * NS_PER_MS;
    Session *session = session_open(&options, error);
    if (!session)
        return EXIT_FAILURE;
    bool done = dump(session, &options, given->filter.thread_globs ? &given->filter : NULL, error);
    session_close(session);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
