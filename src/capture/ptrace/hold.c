#include "capture/ptrace/hold.h"

#include "base/clock.h"
#include "capture/ptrace/description.h"
#include "capture/ptrace/exemption.h"
#include "capture/ptrace/tracer.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>

/* How long a halt waits for stacks, and for transfers: a container ends with its main process. */
static const int64_t LAST_STOPS_NS = 700 * NS_PER_MS;
/* From when the sampler takes a thread's CPU to when its tick begins. */
static const int64_t WAKING_NS = 100 * NS_PER_US;
/* In a tick that lasts longer, other threads have had their turns on the sampler's CPU. */
static const int64_t LONGEST_TURN_NS = NS_PER_MS;

static void set_hold(WatchedThread *thread, Hold hold)
{
    GHashTable *held = thread->process->watch->stops.held;
    if (hold)
        g_hash_table_insert(held, GINT_TO_POINTER(thread->tid), thread);
    else
        g_hash_table_remove(held, GINT_TO_POINTER(thread->tid));
    thread->stops.hold = hold;
}

/* A thread that had to be given a CPU to stop was waiting for one, unless we had just taken it. */
static bool was_queued(const ThreadStops *stops, const Report *report)
{
    if (report->sched.times_run <= stops->sched.times_run)
        return false;
    int64_t waited_ns = report->sched.wait_ns - stops->sched.wait_ns;
    return !(stops->shared_cpu || report->shared_cpu) ||
           waited_ns > report->stopped_ns - stops->displaced_ns;
}

static RunMode find_mode(const ThreadStops *stops, const Report *report)
{
    if (!stops->was_running)
        return MODE_UNKNOWN;
    if (report->kind == REPORT_STOPPED && was_queued(stops, report))
        return MODE_QUEUED;
    if (report->call.number != NO_SYSCALL)
        return MODE_KERNEL;
    /* A stop does not show a page fault. */
    return stops->had_faulted || report->kind != REPORT_STOPPED ? MODE_UNKNOWN : MODE_USER;
}

/* Returns whether the snapshot can be read against the mappings that have been sent. */
static bool catch_up_with_memory(WatchedThread *thread, Snapshot *snapshot)
{
    Memory *memory = &thread->process->memory;
    uint64_t stack_start = memory->stack_start;
    if (watch_read_stat(thread) && watch_sync_memory(thread))
        memory_learn(memory, thread->tid, &snapshot->registers);
    if (memory->maps && memory->stack_start == stack_start)
        return true;
    snapshot->runtime.size = 0;
    return memory_knows(memory, &snapshot->registers);
}

/* A thread that had to queue for a CPU to stop will queue again. Stopping it anew before it has run
 * would starve it. */
static void park(WatchedThread *thread, const SchedStat *at_stop)
{
    if (!at_stop->times_run || at_stop->times_run < thread->sched.times_run)
        return;
    thread->process->known_run_ns += at_stop->run_ns - thread->sched.run_ns;
    thread->sched = *at_stop;
    thread->parked = true;
}

static void take_stack(WatchedThread *thread, const Report *report)
{
    StackEvent stack = {STACK_COPIED, report->snapshot, report->walk,
                        .mode = find_mode(&thread->stops, report)};
    /* Where it has blocked since the tick is not where it ran. */
    if (report->kind == REPORT_BLOCKED && stack.mode != MODE_QUEUED)
        stack.finality = PROVISIONAL;
    const uint64_t *registers = report->snapshot.registers.value;
    Syscall call = report->call;
    watch_name_call(thread, &call, registers[REGISTER_PC]);
    thread->hints = report->hints;
    thread->stops.last_sp = registers[REGISTER_SP];
    thread->stops.slow_to_stop = report->was_slow;
    if (thread->state == STATE_RUNNING)
        thread->cpu_time.held_ns += report->held_ns;
    if (!thread->owes_stack)
        return;
    if ((report->is_unfamiliar && !catch_up_with_memory(thread, &stack.snapshot)) ||
        !libraries_confirm(&thread->process->memory, thread->tid, &report->libraries)) {
        watch_send_marker(thread, thread->gone ? STACK_EXITING : STACK_LOST);
        return;
    }
    if (report->was_slow)
        park(thread, &report->sched);
    brief_waits_note(thread->brief_waits, STATE_RUNNING, &stack, &call);
    watch_send_stack(thread, stack);
}

static void send_no_stack(WatchedThread *thread, ReportKind kind)
{
    if (!thread->owes_stack || !watch_read_stat(thread))
        return;
    if (thread->stat.flags & THREAD_EXITING) {
        watch_send_marker(thread, STACK_EXITING);
        return;
    }
    if (kind == REPORT_REFUSED)
        watch_note(thread->process->watch,
                   "Thread %d could not be stopped, so its running time is shown as [running]. A "
                   "debugger may be attached to it.",
                   thread->tid);
    watch_send_marker(thread, kind == REPORT_REFUSED ? STACK_NOT_STOPPED : STACK_LOST);
}

static void take_report(Watch *watch, const Report *report)
{
    WatchedThread *thread = g_hash_table_lookup(watch->stops.held, GINT_TO_POINTER(report->tid));
    watch->stops.calls_cut += report->is_unrepaired;
    if (!thread)
        return;
    set_hold(thread, !report->is_held       ? HOLD_NONE
                     : report->is_finishing ? HOLD_FINISHING
                                            : HOLD_FOLLOWED);
    if (report->is_unrepaired)
        exemption_note_unrepaired(thread);
    if (report->was_disturbed)
        exemption_note_disturbed(thread);
    if (report->finishing_ns)
        exemption_note_finished(thread, report->finishing_ns);
    WatchedProcess *interrupted = watch->in_hand;
    watch->in_hand = thread->process;
    if (report->kind == REPORT_STOPPED || report->kind == REPORT_BLOCKED)
        take_stack(thread, report);
    else
        send_no_stack(thread, report->kind);
    watch->in_hand = interrupted;
}

void hold_serve(Watch *watch)
{
    Ring *ring = watch->stops.tracer ? watch->stops.tracer->mailbox->reports.ring : NULL;
    for (const Report *report; ring && (report = ring_peek(ring)); ring_consume(ring))
        take_report(watch, report);
}

void hold_follow_plan(WatchedProcess *process)
{
    Stops *stops = &process->watch->stops;
    bool any_held = false;
    for (size_t i = 0; i < process->active->len; i++)
        any_held |= hold_is_held(process->active->pdata[i]);
    if (any_held && stops->tracer && process->memory.maps && description_update(process))
        tracer_wake(stops->tracer);
}

static bool queue_stop(WatchedThread *thread, bool running)
{
    Watch *watch = thread->process->watch;
    if (!watch->stops.tracer || !description_update(thread->process))
        return false;
    watch->stops.tracer->mailbox->is_halted = false;
    Ring *ring = watch->stops.tracer->mailbox->requests.ring;
    Request *request = ring_reserve(ring, sizeof *request, RING_SIZE);
    if (!request)
        return false;
    /* libunwind cannot walk the frames of such a runtime, which needs a copy of the stack. */
    const CopyPlan *plan = thread->process->memory.plan;
    bool needs_copy = plan && plan->copier && plan->copier->reads_live;
    *request = (Request){
        REQUEST_STOP,
        thread->process->pid,
        thread->tid,
        .walks = watch->settings.stop == STOP_ALL && !needs_copy,
        .is_asleep = !running,
        .is_quick = !thread->stops.slow_to_stop,
        .cpu = thread->stat.cpu,
        .last_call = thread->blocked.call.number,
        .last_sp = running ? thread->stops.last_sp : thread->blocked.sp,
        .hints = thread->hints,
    };
    ring_commit(ring);
    return true;
}

void hold_interrupt(WatchedThread *thread, bool running)
{
    Watch *watch = thread->process->watch;
    ThreadStops *stops = &thread->stops;
    if (!queue_stop(thread, running)) {
        watch_send_marker(thread, STACK_NOT_STOPPED);
        return;
    }
    set_hold(thread, HOLD_ASKED);
    stops->displaced_ns = MAX(watch->now_ns, clock_now_ns() - LONGEST_TURN_NS) - WAKING_NS;
    stops->sched = thread->sched;
    stops->was_running = running;
    stops->shared_cpu = thread->stat.cpu == sched_getcpu();
    stops->had_faulted = thread->stat.faults != stops->faults;
    stops->faults = thread->stat.faults;

    Tracer *tracer = watch->stops.tracer;
    tracer_wake(tracer);
    /* The stack should be of the moment at which the state was read. On a crowded CPU, though, a
     * yield could cost the rest of the tick. */
    if (!stops->slow_to_stop && ring_used(tracer->mailbox->requests.ring))
        sched_yield();
    hold_serve(watch);
}

/* Gives up on the stacks that are owed. */
static void send_markers(Watch *watch, StackForm form)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, watch->stops.held);
    for (WatchedThread *thread; g_hash_table_iter_next(&each, NULL, (void **)&thread);)
        if (thread->owes_stack)
            watch_send_marker(thread, form);
}

static gboolean clear_hold(void *tid, void *thread, void *unused)
{
    (void)tid, (void)unused;
    ((WatchedThread *)thread)->stops.hold = HOLD_NONE;
    return true;
}

static void end_tracer(Watch *watch)
{
    if (watch->stops.tracer && watch->stops.tracer != watch->settings.tracer)
        tracer_end(watch->stops.tracer);
    watch->stops.tracer = NULL;
}

/* Sleeps until the tracer rings, the time is up or `fd` is readable, which it returns. */
static bool await_reports(Watch *watch, int fd, const struct timespec *timeout)
{
    Inbox *reports = &watch->stops.tracer->mailbox->reports;
    struct pollfd fds[] = {{fd, POLLIN, 0}, {reports->bell[0], POLLIN, 0}};
    ppoll(fds, G_N_ELEMENTS(fds), timeout, NULL);
    bool has_died = fds[1].revents && !inbox_hear(reports);
    hold_serve(watch);
    if (has_died) {
        watch_note(watch, "The process that stops threads for wcprof was killed, or got stuck, so "
                          "running time is shown as [running] from then on.");
        send_markers(watch, STACK_NOT_STOPPED);
        g_hash_table_foreach_remove(watch->stops.held, clear_hold, NULL);
        end_tracer(watch);
    }
    return fds[0].revents;
}

bool hold_await(Watch *watch, int fd)
{
    if (g_hash_table_size(watch->stops.held))
        return await_reports(watch, fd, NULL);
    return read(fd, &(uint64_t){0}, sizeof(uint64_t)) > 0;
}

static gboolean is_awaited(void *tid, void *value, void *unused)
{
    (void)tid, (void)unused;
    const WatchedThread *thread = value;
    return thread->stops.hold == HOLD_FINISHING ||
           (thread->stops.hold == HOLD_ASKED && thread->stat.state != STATE_UNINTERRUPTIBLE);
}

void hold_release_all(Watch *watch)
{
    int64_t deadline_ns = clock_now_ns() + LAST_STOPS_NS;
    while (watch->stops.tracer) {
        Mailbox *mailbox = watch->stops.tracer->mailbox;
        mailbox->reports.wants_bell = true;
        hold_serve(watch);
        int64_t left_ns = deadline_ns - clock_now_ns();
        if (left_ns <= 0 || !g_hash_table_find(watch->stops.held, is_awaited, NULL)) {
            mailbox->reports.wants_bell = false;
            mailbox->is_halted = true;
            break;
        }
        struct timespec timeout = timespec_from_ns(left_ns);
        await_reports(watch, -1, &timeout);
    }
    send_markers(watch, STACK_LOST);
}

bool hold_is_held(const WatchedThread *thread)
{
    return thread->stops.hold;
}

void hold_forget_thread(WatchedThread *thread)
{
    if (thread->stops.hold)
        set_hold(thread, HOLD_NONE);
    if (g_hash_table_size(thread->process->threads) == 1)
        description_forget(thread->process);
}

void hold_init(Watch *watch)
{
    watch->stops = (Stops){watch->settings.tracer, g_hash_table_new(NULL, NULL),
                           .described = description_table_new()};
    if (!watch->stops.tracer && watch->settings.stop != STOP_NEVER &&
        !(watch->stops.tracer = tracer_start()))
        watch_note(watch,
                   "wcprof could not start the process that stops threads (%s), so running time "
                   "is shown as [running].",
                   g_strerror(errno));
}

void hold_clear(Watch *watch)
{
    end_tracer(watch);
    g_hash_table_unref(watch->stops.held);
    g_hash_table_unref(watch->stops.described);
}
