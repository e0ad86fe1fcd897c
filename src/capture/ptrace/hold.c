#include "capture/ptrace/hold.h"

#include "base/clock.h"
#include "capture/ptrace/repair.h"
#include "capture/ptrace/tracee.h"

#include <poll.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A thread that is on another CPU stops within this time, and waiting awake for it is quicker
 * than being woken. */
static const int64_t SPIN_NS = 60 * NS_PER_US;

/* How long a halt waits for threads that were asked to stop, so that their calls are repaired. */
static const int64_t LAST_STOPS_NS = 700 * NS_PER_MS;

static void set_hold(WatchedThread *thread, Hold hold)
{
    GHashTable *held = thread->process->watch->stops.held;
    if (hold)
        g_hash_table_insert(held, GINT_TO_POINTER(thread->tid), thread);
    else
        g_hash_table_remove(held, GINT_TO_POINTER(thread->tid));
    thread->stops.hold = hold;
}

static bool is_exec(const Syscall *call)
{
    return call->number == SYS_execve || call->number == SYS_execveat;
}

static bool resync(WatchedThread *thread)
{
    return watch_read_stat(thread) &&
           memory_sync(&thread->process->memory, thread->tid, &thread->stat);
}

static StackEvent take_stack(WatchedThread *thread, const RawRegisters *raw)
{
    Watch *watch = thread->process->watch;
    Memory *memory = &thread->process->memory;
    Syscall call = arch_syscall(raw);
    StackEvent stack = {
        STACK_COPIED,
        .snapshot = {.registers = arch_registers(raw), .in_syscall = call.number != NO_SYSCALL},
    };
    Snapshot *snapshot = &stack.snapshot;
    const StackEvent lost = {.form = STACK_LOST};
    if ((is_exec(&call) || !memory_knows(memory, &snapshot->registers)) && !resync(thread))
        return lost;
    if (watch->stops.unwinder) {
        memory_learn(memory, thread->tid, &snapshot->registers);
        unwind_held_thread(watch->stops.unwinder, memory->space, thread->tid, snapshot,
                           watch->stops.walk);
        return (StackEvent){STACK_WALKED, .walk = watch->stops.walk};
    }
    thread->hints.thread_pointer = arch_thread_pointer(raw);
    if (stack_copy(memory, watch->buffer, thread->tid, &thread->hints, snapshot) ||
        (resync(thread) &&
         stack_copy(memory, watch->buffer, thread->tid, &thread->hints, snapshot)))
        return stack;
    return lost;
}

static void let_go(WatchedThread *thread, const TraceeNews *stop, Hold next)
{
    if (next ? tracee_run_to_syscall(stop) : tracee_release(stop))
        set_hold(thread, next);
}

static void sample_stopped(WatchedThread *thread, const TraceeNews *stop, const RawRegisters *raw)
{
    Watch *watch = thread->process->watch;
    RepairResult repair = repair_call(thread, raw);
    StackEvent stack = take_stack(thread, raw);
    /* A thread that had to queue for a CPU to stop will queue again. Stopping it anew before it
     * has run would starve it. */
    thread->stops.slow_to_stop = clock_now_ns() - thread->stops.interrupted_ns > 4 * SPIN_NS;
    if (thread->stops.slow_to_stop) {
        watch_read_sched(thread);
        thread->parked = true;
    }
    let_go(thread, stop, repair == CALL_RESTARTED ? HOLD_BEFORE_RESTART : HOLD_NONE);

    Registers registers = arch_registers(raw);
    Syscall call = arch_syscall(raw);
    thread->stops.last_sp = registers.value[REGISTER_SP];
    thread->hints.thread_pointer = arch_thread_pointer(raw);
    watch_name_call(thread, &call, registers.value[REGISTER_PC]);
    if (repair == CALL_SHORT && repair_was_cut_by_stop(thread, &call))
        watch->stops.calls_cut++;
    memory_learn(&thread->process->memory, thread->tid, &registers);
    watch_send_stack(thread, stack);
}

static void serve_stop(WatchedThread *thread, const TraceeNews *stop)
{
    RawRegisters raw;
    if (!tracee_get_registers(stop->tid, &raw))
        return;
    if (!arch_is_native(&raw)) {
        let_go(thread, stop, HOLD_NONE);
        watch_send_stack(thread, (StackEvent){.form = STACK_LOST});
    } else if (thread->stops.hold == HOLD_INTERRUPTED) {
        sample_stopped(thread, stop, &raw);
    } else {
        bool entering =
            thread->stops.hold == HOLD_BEFORE_RESTART && stop->kind == TRACEE_AT_SYSCALL;
        let_go(thread, stop, entering ? HOLD_IN_RESTART : HOLD_NONE);
    }
}

/* A thread that execs takes its leader's id, and its own vanishes with no news. */
static void forget_vanished(Watch *watch)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, watch->stops.held);
    for (void *tid, *thread; g_hash_table_iter_next(&each, &tid, &thread);)
        if (!thread && !tracee_is_ours(GPOINTER_TO_INT(tid)))
            g_hash_table_iter_remove(&each);
}

static void serve(Watch *watch, const TraceeNews *news)
{
    WatchedThread *thread = g_hash_table_lookup(watch->stops.held, GINT_TO_POINTER(news->tid));
    if (news->kind == TRACEE_DIED) {
        if (watch->settings.launched && news->tid == g_array_index(watch->settings.pids, pid_t, 0))
            watch->stops.launched_status = news->wait_status;
        if (thread)
            thread->stops.hold = HOLD_NONE;
        g_hash_table_remove(watch->stops.held, GINT_TO_POINTER(news->tid));
    } else if (thread) {
        serve_stop(thread, news);
    } else if (tracee_release(news)) {
        g_hash_table_remove(watch->stops.held, GINT_TO_POINTER(news->tid));
    }
}

void hold_serve(Watch *watch)
{
    for (TraceeNews news; g_hash_table_size(watch->stops.held) && tracee_poll(&news);)
        serve(watch, &news);
    watch->stops.last_poll_ns = clock_now_ns();
}

void hold_serve_soon(Watch *watch)
{
    if (g_hash_table_size(watch->stops.held) &&
        clock_now_ns() - watch->stops.last_poll_ns > 20 * NS_PER_US)
        hold_serve(watch);
}

void hold_start_tick(Watch *watch)
{
    hold_serve(watch);
    forget_vanished(watch);
}

/* While the interrupt travels. The copy in the stop then takes half as long, with warm caches. */
static void rehearse_copy(WatchedThread *thread)
{
    Watch *watch = thread->process->watch;
    Snapshot rehearsal = {.registers.value[REGISTER_SP] = thread->stops.last_sp};
    if (thread->process->memory.maps && !watch->stops.unwinder)
        stack_copy(&thread->process->memory, watch->buffer, thread->tid, &thread->hints,
                   &rehearsal);
}

bool hold_interrupt(WatchedThread *thread)
{
    Watch *watch = thread->process->watch;
    InterruptResult result;
    while ((result = tracee_interrupt(thread->tid, g_hash_table_size(watch->stops.held))) ==
           INTERRUPT_POSTPONED)
        hold_serve(watch);
    if (result == INTERRUPT_FAILED)
        return false;
    thread->stops.interrupted_ns = clock_now_ns();
    set_hold(thread, HOLD_INTERRUPTED);
    if (!thread->stops.slow_to_stop && thread->stat.cpu != sched_getcpu()) {
        rehearse_copy(thread);
        do
            hold_serve(watch);
        while (thread->stops.hold &&
               watch->stops.last_poll_ns - thread->stops.interrupted_ns < SPIN_NS);
    }
    return true;
}

static gboolean will_stop_soon(void *tid, void *value, void *unused)
{
    (void)tid, (void)unused;
    const WatchedThread *thread = value;
    return thread && thread->stops.hold != HOLD_IN_RESTART &&
           thread->stat.state != STATE_UNINTERRUPTIBLE;
}

static bool expects_stop(const Watch *watch)
{
    return g_hash_table_find(watch->stops.held, will_stop_soon, NULL);
}

static void forget_all(Watch *watch)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, watch->stops.held);
    for (WatchedThread *thread; g_hash_table_iter_next(&each, NULL, (void **)&thread);) {
        if (thread && thread->owes_stack)
            watch_send_stack(thread, (StackEvent){.form = STACK_LOST});
        if (thread)
            thread->stops.hold = HOLD_NONE;
    }
    g_hash_table_remove_all(watch->stops.held);
}

/* Sleeps until a tracee has news, the time is up or `fd` is readable, which it returns; serves the
 * news. */
static bool await_news(Watch *watch, int fd, const struct timespec *timeout)
{
    sigset_t mask;
    sigfillset(&mask);
    sigdelset(&mask, SIGCHLD);
    bool readable = ppoll(&(struct pollfd){fd, POLLIN, 0}, 1, timeout, &mask) > 0;
    hold_serve(watch);
    return readable;
}

bool hold_await(Watch *watch, int fd)
{
    if (g_hash_table_size(watch->stops.held))
        return await_news(watch, fd, NULL);
    return read(fd, &(uint64_t){0}, sizeof(uint64_t)) > 0;
}

void hold_release_all(Watch *watch)
{
    int64_t deadline_ns = clock_now_ns() + LAST_STOPS_NS;
    for (int64_t left_ns; expects_stop(watch) && (left_ns = deadline_ns - clock_now_ns()) > 0;) {
        struct timespec timeout = timespec_from_ns(left_ns);
        await_news(watch, -1, &timeout);
    }
    forget_all(watch);
}

bool hold_is_held(const WatchedThread *thread)
{
    return thread->stops.hold;
}

void hold_forget_thread(WatchedThread *thread)
{
    /* The tracee remains to be reaped. */
    if (thread->stops.hold)
        g_hash_table_insert(thread->process->watch->stops.held, GINT_TO_POINTER(thread->tid), NULL);
}

void hold_init(Watch *watch)
{
    tracee_catch_news();
    watch->stops = (Stops){g_hash_table_new(NULL, NULL), .launched_status = -1};
    if (watch->settings.stop == STOP_ALL) {
        watch->stops.store = module_store_new();
        watch->stops.unwinder = unwinder_new();
        watch->stops.walk = g_new(Walk, 1);
    }
}

void hold_clear(Watch *watch)
{
    g_hash_table_unref(watch->stops.held);
    g_free(watch->stops.walk);
    g_clear_pointer(&watch->stops.unwinder, unwinder_free);
    g_clear_pointer(&watch->stops.store, module_store_free);
}
