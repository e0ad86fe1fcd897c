#include "capture/ptrace/tracer_loop.h"

#include "base/clock.h"
#include "capture/ptrace/copier.h"
#include "capture/ptrace/guard.h"
#include "capture/ptrace/priority.h"
#include "capture/ptrace/repair.h"
#include "capture/ptrace/watchdog.h"

#include <poll.h>
#include <sched.h>

/* A thread that is on another CPU stops within this time, and waiting awake for it is quicker
 * than being woken. */
static const int64_t SPIN_NS = 60 * NS_PER_US;
/* How often to look for tracees that have gone with no news. */
static const int64_t SWEEP_NS = 100 * NS_PER_MS;

typedef enum {
    HELD_INTERRUPTED,
    HELD_IN_REPAIR,
    HELD_ZOMBIE, /* a leader that has exited, and can be reaped only after its siblings */
} HeldState;

typedef struct {
    Request request;
    HeldState state;
    int64_t interrupted_ns;
    bool shares_cpu;
    Repair repair;
} Held;

typedef struct {
    Mailbox *mailbox;
    Copier *copier;
    GHashTable *held; /* by thread id; owns them */
    Watchdog watchdog;
    int64_t next_sweep_ns;
    bool is_alone; /* wcprof has gone */
} Loop;

static Held *find_held(const Loop *loop, pid_t tid)
{
    return g_hash_table_lookup(loop->held, GINT_TO_POINTER(tid));
}

static bool is_finishing(const Held *held)
{
    return held->state == HELD_IN_REPAIR && repair_needs_tracer(&held->repair);
}

static void note_step(Loop *loop)
{
    loop->watchdog.steps++;
    loop->watchdog.held = g_hash_table_size(loop->held);
}

static void report(Loop *loop, Report what)
{
    copier_send(&loop->mailbox->reports, &what);
}

/* Tells the sampler that it will hear no more of this thread. */
static void report_end(Loop *loop, const Held *held)
{
    pid_t tid = held->request.tid;
    if (held->state == HELD_INTERRUPTED) {
        report(loop, (Report){REPORT_NO_STACK, .tid = tid});
    } else if (held->state == HELD_IN_REPAIR) {
        bool finished = is_finishing(held);
        loop->watchdog.transfers -= finished;
        report(loop, (Report){REPORT_RELEASED, tid, .was_disturbed = held->repair.was_disturbed,
                              .finishing_ns = finished * (clock_now_ns() - held->interrupted_ns)});
    }
}

static void drop(Loop *loop, pid_t tid)
{
    const Held *held = find_held(loop, tid);
    if (held)
        report_end(loop, held);
    g_hash_table_remove(loop->held, GINT_TO_POINTER(tid));
}

static void sample_stopped(Loop *loop, Held *held, const TraceeNews *stop, const RawRegisters *raw)
{
    const Request *request = &held->request;
    Report sample = {REPORT_STOPPED, stop->tid, .stopped_ns = clock_now_ns()};
    sample.shared_cpu = held->shares_cpu;
    int64_t delay_ns = sample.stopped_ns - held->interrupted_ns;
    sample.was_slow = delay_ns > 4 * SPIN_NS;

    repair_plan(&held->repair, request->pid, stop, raw);
    sample.is_finishing = repair_needs_tracer(&held->repair);
    sample.is_unrepaired = held->repair.is_impossible;
    loop->watchdog.transfers += sample.is_finishing;
    copier_copy_stopped(loop->copier, request, raw, &sample);
    /* libunwind parses what the target has written, so it gets no chance to spoil a transfer. */
    if (request->walks && !loop->watchdog.transfers)
        copier_walk(loop->copier, request, &sample);
    if (delay_ns > SPIN_NS || held->shares_cpu)
        copier_read_sched(loop->copier, request, &sample.sched);

    sample.is_held = repair_begin(&held->repair, stop);
    held->state = HELD_IN_REPAIR;
    /* The scheduler counts what part of the delay was spent in the queue. On our CPU, the stop came
     * at an unknown point of it. */
    int64_t unseen_ns = sample.was_slow ? 0 : sample.shared_cpu ? delay_ns / 2 : delay_ns;
    sample.held_ns = clock_now_ns() - sample.stopped_ns + unseen_ns;
    report(loop, sample);
    if (!sample.is_held)
        g_hash_table_remove(loop->held, GINT_TO_POINTER(stop->tid));
}

static void continue_repair(Loop *loop, Held *held, const TraceeNews *stop, const RawRegisters *raw)
{
    bool was_finishing = is_finishing(held);
    bool is_traced = repair_continue(&held->repair, stop, raw);
    loop->watchdog.transfers += is_finishing(held) - was_finishing;
    if (!is_traced)
        drop(loop, stop->tid);
}

static void serve(Loop *loop, const TraceeNews *news)
{
    Held *held = find_held(loop, news->tid);
    RawRegisters raw;
    if (news->kind == TRACEE_DIED) {
        if (news->tid == loop->mailbox->program && loop->mailbox->program_status < 0)
            loop->mailbox->program_status = news->wait_status;
        drop(loop, news->tid);
    } else if (!held || held->state == HELD_ZOMBIE) {
        /* A thread that execs takes its leader's id, and its own vanishes. */
        if (tracee_release(news))
            drop(loop, news->tid);
        loop->next_sweep_ns = 0;
    } else if (!tracee_get_registers(news->tid, &raw)) {
        return;
    } else if (held->state == HELD_INTERRUPTED) {
        sample_stopped(loop, held, news, &raw);
    } else {
        continue_repair(loop, held, news, &raw);
    }
}

static void serve_news(Loop *loop)
{
    TraceeNews news;
    while ((g_hash_table_size(loop->held) || loop->mailbox->program) && tracee_poll(&news)) {
        serve(loop, &news);
        note_step(loop);
    }
}

static gboolean has_vanished(void *tid, void *value, void *data)
{
    Held *held = value;
    pid_t pid = held->request.pid;
    bool vanished = !tracee_is_ours(GPOINTER_TO_INT(tid));
    ThreadStat stat;
    if (vanished || (held->request.tid == pid && proc_read_stat(pid, pid, &stat) && stat.dead)) {
        report_end(data, held);
        held->state = HELD_ZOMBIE;
    }
    return vanished;
}

static void sweep(Loop *loop)
{
    if (clock_now_ns() < loop->next_sweep_ns)
        return;
    g_hash_table_foreach_remove(loop->held, has_vanished, loop);
    loop->next_sweep_ns = clock_now_ns() + SWEEP_NS;
}

/* Reports the thread itself if it is not to be interrupted after all. */
static bool interrupt(Loop *loop, const Request *request)
{
    for (;; serve_news(loop)) {
        Report sample = {REPORT_NO_STACK, .tid = request->tid};
        if (loop->mailbox->is_halted || !copier_needs_stop(loop->copier, request, &sample)) {
            report(loop, sample);
            return false;
        }
        /* A seize can wait long for an exec, but no stopped thread waits for it. */
        loop->watchdog.held = 0;
        InterruptResult result = tracee_interrupt(request->tid, g_hash_table_size(loop->held));
        if (result == INTERRUPT_FAILED)
            report(loop, (Report){REPORT_REFUSED, .tid = request->tid});
        if (result != INTERRUPT_POSTPONED)
            return result == INTERRUPT_SENT;
    }
}

static void stop(Loop *loop, const Request *request)
{
    /* The id has passed to another thread, as it does at an exec. */
    const Held *before = find_held(loop, request->tid);
    if (before && before->state != HELD_ZOMBIE) {
        report(loop, (Report){REPORT_NO_STACK, .tid = request->tid});
        return;
    }
    if (!interrupt(loop, request))
        return;
    int64_t began_ns = clock_now_ns();
    Held held = {*request, HELD_INTERRUPTED, began_ns,
                 .shares_cpu = request->cpu == sched_getcpu()};
    g_hash_table_insert(loop->held, GINT_TO_POINTER(request->tid), g_memdup2(&held, sizeof held));
    note_step(loop);
    if (!request->is_quick || held.shares_cpu)
        return;
    copier_rehearse(loop->copier, request);
    do
        serve_news(loop);
    while (find_held(loop, request->tid) && clock_now_ns() - began_ns < SPIN_NS);
}

static void take_requests(Loop *loop)
{
    Ring *ring = loop->mailbox->requests.ring;
    for (const Request *request; !loop->is_alone && (request = ring_peek(ring));) {
        if (request->kind == REQUEST_STOP)
            stop(loop, request);
        else
            copier_describe(loop->copier, request->pid,
                            request->kind == REQUEST_DESCRIBE ? (void *)(request + 1) : NULL);
        ring_consume(ring);
        note_step(loop);
    }
}

static void await_work(Loop *loop)
{
    Inbox *requests = &loop->mailbox->requests;
    requests->wants_bell = true;
    if (!loop->is_alone && ring_peek(requests->ring))
        return;
    bool holds = g_hash_table_size(loop->held), rung = true;
    priority_regain();
    loop->watchdog.is_idle = true;
    if (holds || loop->mailbox->program)
        rung = tracee_await_news(loop->is_alone ? -1 : requests->bell[0], holds ? SWEEP_NS : -1);
    loop->is_alone |= rung && !inbox_hear(requests);
    loop->watchdog.is_idle = false;
    note_step(loop);
}

static gboolean needs_tracer(void *tid, void *value, void *unused)
{
    (void)tid, (void)unused;
    const Held *held = value;
    return held->state == HELD_INTERRUPTED ||
           (held->state == HELD_IN_REPAIR && !repair_can_be_left(&held->repair));
}

void tracer_loop_run(Mailbox *mailbox)
{
    /* The watchdog's thread uses it until the process exits. */
    Loop *loop = g_new0(Loop, 1);
    loop->mailbox = mailbox;
    loop->copier = copier_new();
    loop->held = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    tracee_catch_news();
    watchdog_start(&loop->watchdog, mailbox->requests.bell[0]);
    guard_init();
    priority_take();
    while (!loop->is_alone || g_hash_table_find(loop->held, needs_tracer, NULL)) {
        if (mailbox->program)
            mailbox->program_stop_signal = tracee_child_stop_signal(mailbox->program);
        await_work(loop);
        serve_news(loop);
        if (g_hash_table_size(loop->held))
            sweep(loop);
        take_requests(loop);
    }
}
