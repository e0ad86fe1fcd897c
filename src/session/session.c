#include "session/session.h"

#include "base/clock.h"
#include "base/fd.h"
#include "session/pipeline.h"
#include "session/signals.h"

#include <poll.h>
#include <sys/wait.h>

enum {
    CHECK_INTERVAL_MS = 100
};

typedef struct {
    void (*call)(void *);
    void *context;
} Handler;

struct Session {
    const Options *options;
    Targets targets;
    Hints *hints;
    Pipeline pipeline;

    struct event_base *loop;
    GPtrArray *events, *timers; /* `timers` holds their Handlers */
    int signal_fd, exit_fd;
    Handler handlers[NSIG];

    bool running, has_run, paused, interrupted, quitting;
    int64_t stop_asked_ns; /* when the terminal last told our job to stop */
};

void session_quit(Session *session)
{
    session->quitting = true;
    event_base_loopbreak(session->loop);
}

bool session_targets_have_exited(Session *session)
{
    return targets_have_exited(&session->targets);
}

bool session_was_interrupted(const Session *session)
{
    return session->interrupted;
}

void session_catch_up(Session *session)
{
    if (!pipeline_follow(&session->pipeline))
        session_quit(session);
}

static void start_sampling(Session *session)
{
    if (session->running && !session->paused && !session->quitting)
        pipeline_start(&session->pipeline);
}

static void halt_sampling(Session *session)
{
    if (!pipeline_halt(&session->pipeline))
        session_quit(session);
}

void session_set_paused(Session *session, bool paused)
{
    session->paused = paused;
    if (paused)
        halt_sampling(session);
    else
        start_sampling(session);
}

bool session_is_paused(const Session *session)
{
    return session->paused;
}

static void call_handler(const Session *session, int signal)
{
    if (session->running && session->handlers[signal].call)
        session->handlers[signal].call(session->handlers[signal].context);
}

/* The sampler goes first, so that no thread stays held while wcprof is stopped. */
static void suspend(Session *session, int signal)
{
    if (session->running)
        halt_sampling(session);
    call_handler(session, SIGTSTP);
    signals_obey(signal);
    session->stop_asked_ns = 0;
    call_handler(session, SIGCONT);
    start_sampling(session);
}

/* The shell sees only wcprof, so wcprof stops when job control has stopped the program. */
static void follow_job_control(Session *session)
{
    int signal = launch_stop_signal(&session->targets.launch);
    bool asked = session->stop_asked_ns && clock_now_ns() - session->stop_asked_ns < 5 * NS_PER_S;
    if (signal && (asked || (signal != SIGSTOP && signals_in_foreground())))
        suspend(session, signal == SIGSTOP ? SIGTSTP : signal);
}

static bool has_handler(const Session *session, const Signal *signal)
{
    return signal->meaning == SIGNAL_FOR_COMMAND && session->running &&
           session->handlers[signal->number].call;
}

static void on_signal_when_attached(Session *session, const Signal *signal)
{
    if (has_handler(session, signal))
        call_handler(session, signal->number);
    else if (signal->meaning == SIGNAL_TO_STOP)
        suspend(session, signal->number);
    else if (signal->meaning == SIGNAL_TO_END)
        session_quit(session);
}

static void on_signal_when_launched(Session *session, const Signal *signal)
{
    Targets *targets = &session->targets;
    bool went_to_group = signal_relay_went_to_group(&targets->relay, signal);
    /* A group's SIGUSR2 is meant for the program, and must not pause the recording. */
    if (has_handler(session, signal) && (!went_to_group || signal->number == SIGWINCH))
        call_handler(session, signal->number);
    else if (!targets->launch.exited)
        signal_relay_pass_on(&targets->relay, signal, went_to_group);
    if (signal->meaning == SIGNAL_TO_STOP)
        session->stop_asked_ns = clock_now_ns();
    if (signal->meaning == SIGNAL_TO_END && (signal->number == SIGTERM || signal->number == SIGHUP))
        session_quit(session);
}

/* That saves reading /proc. A launched program has orphans to be reaped meanwhile. */
static bool first_target_surely_lives(const Session *session)
{
    return !session->targets.launched && session->exit_fd >= 0 &&
           !poll(&(struct pollfd){session->exit_fd, POLLIN, 0}, 1, 0);
}

static void check_signals_and_targets(Session *session)
{
    for (Signal signal; signals_next(session->signal_fd, &signal);) {
        session->interrupted |= signal.meaning == SIGNAL_TO_END;
        if (session->targets.launched)
            on_signal_when_launched(session, &signal);
        else
            on_signal_when_attached(session, &signal);
    }
    if (!first_target_surely_lives(session) && targets_have_exited(&session->targets)) {
        session_quit(session);
    } else if (session->targets.launched) {
        follow_job_control(session);
        if (session->options->quiet)
            inherited_follow_stderr(&session->targets.inherited, session->targets.launch.pid);
    }
}

static void on_wake(G_GNUC_UNUSED evutil_socket_t fd, G_GNUC_UNUSED short what, void *data)
{
    Session *session = data;
    check_signals_and_targets(session);
    if (!session->quitting)
        session_catch_up(session);
    if (pipeline_is_overdue(&session->pipeline))
        session_quit(session);
}

static void wake_on(Session *session, int fd, short what, const struct timeval *interval)
{
    struct event *event = event_new(session->loop, fd, what, on_wake, session);
    event_add(event, interval);
    g_ptr_array_add(session->events, event);
}

static void build_loop(Session *session)
{
    session->loop = event_base_new();
    session->events = g_ptr_array_new_with_free_func((GDestroyNotify)event_free);
    session->timers = g_ptr_array_new_with_free_func(g_free);
    session->exit_fd = targets_open_exit_fd(&session->targets);
    wake_on(session, session->signal_fd, EV_READ | EV_PERSIST, NULL);
    wake_on(session, sampler_fd(session->pipeline.sampler), EV_READ | EV_PERSIST,
            &(struct timeval){.tv_usec = CHECK_INTERVAL_MS * 1000});
    if (session->exit_fd >= 0)
        wake_on(session, session->exit_fd, EV_READ, NULL);
}

Session *session_open(const Options *options, GError **error)
{
    if (!pipeline_check_options(options, error))
        return NULL;
    g_autofree Session *session = g_new0(Session, 1);
    if (!targets_open(&session->targets, options, error)) {
        targets_clear(&session->targets);
        return NULL;
    }
    session->signal_fd = signals_open();
    pipeline_init(&session->pipeline, options, &session->targets);
    session->options = options;
    session->hints = hints_new(options, session->pipeline.tracker);
    build_loop(session);
    return g_steal_pointer(&session);
}

bool session_run(Session *session, GError **error)
{
    if (!targets_start(&session->targets, session->options->command == COMMAND_TOP, error))
        return false;
    session->running = session->has_run = true;
    start_sampling(session);
    if (!session->quitting)
        event_base_dispatch(session->loop);
    session->running = false;
    if (session->targets.launched)
        inherited_regain_stderr(&session->targets.inherited);
    pipeline_finish(&session->pipeline);
    return true;
}

static int await_program(Session *session)
{
    const Launch *launch = &session->targets.launch;
    struct pollfd fds[] = {{session->signal_fd, POLLIN, 0}, {session->exit_fd, POLLIN, 0}};
    for (check_signals_and_targets(session); !launch->exited; check_signals_and_targets(session))
        poll(fds, G_N_ELEMENTS(fds), CHECK_INTERVAL_MS);
    int status = launch->wait_status;
    return WIFSIGNALED(status) ? EXIT_BY_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status);
}

int session_close(Session *session)
{
    /* First, so that none of the program's files stays in use while it runs on. */
    g_ptr_array_unref(session->events);
    g_ptr_array_unref(session->timers);
    hints_free(session->hints);
    pipeline_clear(&session->pipeline);
    int status = session->targets.launched && session->has_run ? await_program(session) : 0;
    event_base_free(session->loop);
    targets_clear(&session->targets);
    fd_close(&session->signal_fd);
    fd_close(&session->exit_fd);
    g_free(session);
    return status;
}

struct event_base *session_loop(Session *session)
{
    return session->loop;
}

Tracker *session_tracker(Session *session)
{
    return session->pipeline.tracker;
}

Symbolizer *session_symbolizer(Session *session)
{
    return session->pipeline.symbolizer;
}

const Hints *session_hints(const Session *session)
{
    return session->hints;
}

pid_t session_pid(const Session *session)
{
    return session->targets.is_selection ? 0 : g_array_index(session->targets.pids, pid_t, 0);
}

const char *session_name(const Session *session)
{
    return session->targets.name;
}

const char *session_command(const Session *session)
{
    return session->targets.command;
}

const char *const *session_notes(const Session *session)
{
    static const char *const none[] = {NULL};
    return session->targets.notes ? (const char *const *)session->targets.notes : none;
}

void session_on_signal(Session *session, int signal, void (*handler)(void *), void *context)
{
    session->handlers[signal] = (Handler){handler, context};
}

static void on_timer(G_GNUC_UNUSED evutil_socket_t fd, G_GNUC_UNUSED short what, void *data)
{
    const Handler *handler = data;
    handler->call(handler->context);
}

static void add_timer(Session *session, int64_t ns, short repeat, Handler handler)
{
    Handler *own = g_memdup2(&handler, sizeof handler);
    struct event *event = event_new(session->loop, -1, repeat, on_timer, own);
    event_add(event, &(struct timeval){ns / NS_PER_S, ns % NS_PER_S / NS_PER_US});
    g_ptr_array_add(session->events, event);
    g_ptr_array_add(session->timers, own);
}

void session_after(Session *session, int64_t ns, void (*handler)(void *), void *context)
{
    add_timer(session, ns, 0, (Handler){handler, context});
}

void session_every(Session *session, int64_t ns, void (*handler)(void *), void *context)
{
    add_timer(session, ns, EV_PERSIST, (Handler){handler, context});
}

void session_begin_profile(Session *session)
{
    wait_labeler_reset_limit(session->pipeline.labeler);
}

Profile *session_profile(Session *session, Tally *tally)
{
    if (session->running)
        session_catch_up(session);
    Profile *profile = tally_profile(tally);
    profile->command = profile_string(profile, session->targets.command);
    for (const char *const *note = session_notes(session); *note; note++)
        profile_add_note(profile, *note);
    g_autofree char *no_thread = hints_on_threads(session->hints);
    if (no_thread)
        profile_add_note(profile, no_thread);
    return profile;
}
