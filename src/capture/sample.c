#include "capture/sample.h"

#include "arch/syscalls.h"
#include "base/clock.h"
#include "capture/idle.h"
#include "capture/library_check.h"
#include "capture/perf/method.h"
#include "capture/perf/run_counter.h"
#include "capture/ptrace/exemption.h"
#include "capture/ptrace/hold.h"
#include "capture/ptrace/stop.h"

#include <limits.h>
#include <poll.h>

/* The kernel's records tell enough of a process that lives only briefly. */
static const int64_t BRIEF_LIFE_NS = 250 * NS_PER_MS;

enum {
    /* A thread that blocks and wakes every few microseconds can slip away several times. */
    MAX_ATTEMPTS = 8,
};

/* `descriptor` is the one that the call works on, or -1. */
static void send_state_on(WatchedThread *thread, ThreadState state, bool keeps_stack,
                          int descriptor)
{
    StateEvent event = {keeps_stack, state, .blocked = NOT_BLOCKED};
    if (state == STATE_RUNNING && keeps_stack)
        event.mode = thread->parked ? MODE_QUEUED : MODE_UNKNOWN;
    char link[PATH_MAX];
    if (state != STATE_RUNNING) {
        event.blocked = thread->blocked;
        if (descriptor >= 0) {
            proc_read_descriptor(thread->process->pid, thread->tid, descriptor, link, sizeof link);
            event.descriptor = link;
        }
        thread->waits_on_pipe = event.descriptor && g_str_has_prefix(link, "pipe:");
    }
    watch_send_state(thread, event);
}

static void send_state(WatchedThread *thread, ThreadState state, bool keeps_stack)
{
    const Syscall *call = &thread->blocked.call;
    send_state_on(thread, state, keeps_stack,
                  syscall_has(call, CALL_ON_DESCRIPTOR) ? (int)call->args[0] : -1);
}

/* Clients such as libpq wait for an answer in a poll of one descriptor, which is on the stack. */
static void send_polled(WatchedThread *thread, const Snapshot *snapshot)
{
    const Syscall *call = &thread->blocked.call;
    uint64_t entry;
    if (syscall_has(call, CALL_POLLS) && call->args[1] == 1 &&
        copy_read(&snapshot->parts[0], call->args[0], &entry)) {
        struct pollfd polled;
        memcpy(&polled, &entry, sizeof polled);
        send_state_on(thread, thread->state, true, polled.fd);
    }
}

static void send_sampled_state(WatchedThread *thread)
{
    thread->blocked = NOT_BLOCKED;
    if (!thread->is_sampled)
        watch_send_state(
            thread,
            (StateEvent){.state = STATE_RUNNING, .is_sampled = true, .blocked = NOT_BLOCKED});
}

static void leave_to_perf_events(WatchedThread *thread)
{
    WatchedProcess *process = thread->process;
    const ProcessCode *code = &process->memory.code;
    if (process->watch->now_ns > process->forked_ns + BRIEF_LIFE_NS || !code->maps ||
        code->lacks_records)
        watch_sync_memory(thread);
    punctual_note_running(&process->watch->punctuality, thread->stat.cpu, process->watch->now_ns);
    send_sampled_state(thread);
}

/* A new thread that has yet to get a CPU has no stack to speak of. */
static void send_unstarted(WatchedThread *thread)
{
    send_state(thread, STATE_RUNNING, false);
    watch_send_stack(thread, (StackEvent){STACK_STARTING, .mode = MODE_QUEUED});
}

static bool choose_state(WatchedThread *thread)
{
    /* A stop that we asked for is no state of the program's. */
    ThreadState state =
        hold_is_held(thread) && thread->stat.letter == 't' ? thread->state : thread->stat.state;
    bool running = thread->still_runnable = state == STATE_RUNNING;
    if (running && !thread->sched.times_run && thread->process->known_run_ns) {
        send_unstarted(thread);
        return false;
    }
    if (running && !thread->parked && !hold_is_held(thread) && perf_serves(thread)) {
        leave_to_perf_events(thread);
        return false;
    }
    if (thread->parked ||
        (running && (hold_is_held(thread) || exemption_is_in_same_write(thread)))) {
        if (state != thread->state || thread->ran)
            send_state(thread, state, true);
        return false;
    }
    if (!running)
        watch_locate(thread);
    /* The stack of a thread that we hold cannot change. */
    send_state(thread, state, hold_is_held(thread));
    return true;
}

/* Most threads of a pool wake briefly and go back to a call that always sleeps, so their stat would
 * tell nothing new. A stop would show in the sibling whose stat this tick has read. */
static bool sleeps_as_before(WatchedThread *thread)
{
    SyscallStat before = thread->blocked;
    CallForm form = syscall_info(before.call.number)->form;
    return run_counter_exists(thread) && thread->state == STATE_SLEEPING &&
           thread->process->has_sleeper && idle_has_recent_state(thread) && !hold_is_held(thread) &&
           (form == FORM_FUTEX || form == FORM_SLEEP || form == FORM_EPOLL) &&
           watch_locate(thread) && thread->blocked.pc == before.pc &&
           thread->blocked.call.number == before.call.number;
}

bool sample_state(WatchedThread *thread)
{
    bool sleeps = !thread->parked && sleeps_as_before(thread);
    if (!sleeps && !watch_read_stat(thread))
        return false;
    CpuTime time = cpu_time_send(thread);
    if (sleeps)
        send_state(thread, STATE_SLEEPING, false);
    bool wants_stack = sleeps || choose_state(thread);
    perf_follow_up(thread, &time);
    return wants_stack;
}

/* Without a count of runs, the best evidence is that the thread is where it was. */
static bool stayed_blocked(WatchedThread *thread)
{
    if (thread->sched.times_run)
        return run_counter_is_unchanged(thread) || !watch_read_sched(thread);
    SyscallStat before = thread->blocked;
    return watch_locate(thread) && thread->blocked.sp == before.sp &&
           thread->blocked.pc == before.pc;
}

/* Returns false if the thread ran meanwhile. */
static bool copy_blocked(WatchedThread *thread)
{
    Watch *watch = thread->process->watch;
    Memory *memory = &thread->process->memory;
    const SyscallStat *blocked = &thread->blocked;
    StackEvent stack = {
        STACK_COPIED,
        .snapshot = {.registers = arch_blocked_registers(&blocked->call, blocked->sp, blocked->pc),
                     .in_syscall = blocked->call.number != NO_SYSCALL},
    };
    memory_learn(memory, thread->tid, &stack.snapshot.registers);
    if (!stack_copy(memory, watch->buffer, thread->tid, &thread->hints, &stack.snapshot))
        return false;
    SeenLibraries libraries =
        libraries_look(memory, &memory->maps_fd, thread->tid, &stack.snapshot);
    memory_rest(memory);
    if (!libraries_confirm(memory, thread->tid, &libraries)) {
        watch_send_marker(thread, STACK_LOST);
        return true;
    }
    g_autofree char *kernel_stack =
        watch->settings.kernel ? proc_read(thread->process->pid, thread->tid, "stack", NULL) : NULL;
    stack.kernel_stack = kernel_stack;
    send_polled(thread, &stack.snapshot);
    exemption_note_blocked(thread);
    if (!stayed_blocked(thread))
        return false;
    thread->parked = true;
    brief_waits_note(thread->brief_waits, thread->state, &stack, &blocked->call);
    watch_send_stack(thread, stack);
    return true;
}

static void give_up(WatchedThread *thread)
{
    if (thread->stat.flags & THREAD_EXITING) {
        watch_send_marker(thread, STACK_EXITING);
        return;
    }
    if (proc_is_32_bit(&thread->stat))
        watch_note(thread->process->watch,
                   "The stacks of process %d (%s) are [lost], because it is a 32-bit program.",
                   thread->process->pid, thread->stat.name);
    if (thread->process->memory.jams)
        watch_note(thread->process->watch,
                   "The stacks of process %d (%s) are [lost], because its memory is locked up.",
                   thread->process->pid, thread->process->name);
    if (thread->stat.code_start == HIDDEN_CODE_START)
        watch_note(thread->process->watch,
                   "The stacks of process %d (%s) are [lost], because it is setuid or belongs to "
                   "another user. Run wcprof as root to see them.",
                   thread->process->pid, thread->stat.name);
    if (!hold_is_held(thread))
        watch_send_marker(thread, STACK_LOST);
}

/* Returns false if the thread moved on, and is worth another attempt. */
static bool attempt(WatchedThread *thread, bool running)
{
    bool readable = watch_sync_memory(thread);
    /* In the middle of an exec there is no memory to read, but a stop comes after it. */
    bool in_exec = !readable && !thread->stat.code_start && !(thread->stat.flags & THREAD_EXITING);
    if (running && thread->state != STATE_RUNNING)
        return false;
    if (running && (readable || in_exec))
        return stop_sample_running(thread);
    if (!readable || !thread->blocked.pc) {
        give_up(thread);
        return true;
    }
    return stop_sample_sleeping(thread) || copy_blocked(thread);
}

/* After a failed attempt. NULL unless it failed because a wait was over too soon. */
static BriefWaits *brief_waits_of(WatchedThread *thread)
{
    if (thread->state == STATE_RUNNING || !thread->process->memory.maps || hold_is_held(thread))
        return NULL;
    if (!thread->brief_waits)
        thread->brief_waits = brief_waits_new(&thread->process->memory);
    return thread->brief_waits;
}

static bool send_recent_stack(WatchedThread *thread)
{
    BriefWaits *waits = brief_waits_of(thread);
    const BriefWait *wait = waits ? brief_waits_find(waits, thread->state, &thread->blocked) : NULL;
    if (!wait)
        return false;
    thread->blocked = wait->place;
    send_state(thread, wait->state, true);
    send_polled(thread, &wait->snapshot);
    watch_send_stack(thread, (StackEvent){STACK_COPIED, .snapshot = wait->snapshot,
                                          .kernel_stack = wait->kernel_stack});
    return true;
}

/* A sample stays running, or blocked, as first read: asking again would favour what lasts longer.
 * Each wait has its own state, though. */
static bool look_again(WatchedThread *thread)
{
    watch_read_sched(thread);
    if (!watch_read_stat(thread) || !watch_locate(thread))
        return false;
    ThreadState state = thread->state;
    if (state != STATE_RUNNING && thread->stat.state == STATE_RUNNING)
        thread->blocked = NOT_BLOCKED;
    else if (state != STATE_RUNNING && !hold_is_held(thread))
        state = thread->stat.state;
    send_state(thread, state, true);
    return true;
}

void sample_stack(WatchedThread *thread)
{
    bool running = thread->state == STATE_RUNNING || thread->blocked.running;
    for (int attempts = 1;; attempts++, running = thread->blocked.running) {
        if (attempt(thread, running) || send_recent_stack(thread))
            return;
        if (attempts == MAX_ATTEMPTS || !look_again(thread))
            break;
    }
    if (thread->gone)
        return;
    const BriefWaits *waits = brief_waits_of(thread);
    if (!waits || brief_waits_are_hopeless(waits))
        give_up(thread);
    else
        send_sampled_state(thread); /* its other sightings divide the time */
}
