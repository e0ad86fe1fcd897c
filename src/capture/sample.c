#include "capture/sample.h"

#include "capture/ptrace/hold.h"
#include "capture/ptrace/exemption.h"
#include "arch/syscalls.h"
#include "unwind/stack.h"

#include <limits.h>
#include <poll.h>

enum {
    /* A thread that blocks and wakes every few microseconds can slip away several times. */
    MAX_ATTEMPTS = 8,
    LEAVE_CALL_US = 30,
};

static const SyscallStat NOT_BLOCKED = {.running = true, .call.number = NO_SYSCALL};

static void send_marker(WatchedThread *thread, StackForm form)
{
    watch_send_stack(thread, (StackEvent){.form = form});
}

/* Reads where the thread is blocked, if it is. Returns false if that is hidden. */
static bool locate(WatchedThread *thread)
{
    SyscallStat *blocked = &thread->blocked;
    if (!thread_read_syscall(&thread->files, blocked)) {
        *blocked = NOT_BLOCKED;
        return false;
    }
    if (!blocked->running)
        watch_name_call(thread, &blocked->call, blocked->pc);
    return true;
}

/* `descriptor` is the one that the call works on, or -1. */
static void send_state_on(WatchedThread *thread, ThreadState state, bool keeps_stack,
                          int descriptor)
{
    StateEvent event = {keeps_stack, state, .blocked = NOT_BLOCKED};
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

bool sample_state(WatchedThread *thread)
{
    if (!watch_read_stat(thread))
        return false;
    /* A stop that we asked for is no state of the program's. */
    ThreadState state =
        thread->hold && thread->stat.letter == 't' ? thread->state : thread->stat.state;
    bool running = state == STATE_RUNNING;
    if (thread->parked_window && thread->parked_window < thread->process->watch->buffer.window) {
        thread->parked = false; /* its stack may be one that was cut */
        thread->parked_window = 0;
    }
    if (thread->parked || (running && (thread->hold || exemption_is_in_same_write(thread)))) {
        if (state != thread->state || thread->ran)
            send_state(thread, state, true);
        return false;
    }
    if (!running)
        locate(thread);
    /* The stack of a thread that we hold cannot change. */
    send_state(thread, state, thread->hold);
    return true;
}

static bool survives_stop(const WatchedThread *thread)
{
    const Syscall *call = &thread->blocked.call;
    return thread->stat.state == STATE_SLEEPING &&
           (syscall_has(call, CALL_SURVIVES_STOP) ||
            (syscall_has(call, CALL_SURVIVES_ON_PIPE) && thread->waits_on_pipe));
}

/* Without a count of runs, the best evidence is that the thread is where it was. */
static bool stayed_blocked(WatchedThread *thread)
{
    if (thread->sched.times_run)
        return !watch_read_sched(thread);
    SyscallStat before = thread->blocked;
    return locate(thread) && thread->blocked.sp == before.sp && thread->blocked.pc == before.pc;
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
    size_t window = watch->buffer.window;
    memory_learn(memory, thread->tid, &stack.snapshot.registers);
    if (!memory_copy_stack(memory, &watch->buffer, thread->thread_pointer, &stack.snapshot))
        return false;
    g_autofree char *kernel_stack =
        watch->settings.kernel ? proc_read(thread->process->pid, thread->tid, "stack", NULL) : NULL;
    stack.kernel_stack = kernel_stack;
    send_polled(thread, &stack.snapshot);
    exemption_note_blocked(thread);
    if (!stayed_blocked(thread))
        return false;
    thread->parked = true;
    thread->parked_window = window;
    watch_send_stack(thread, stack);
    return true;
}

/* Returns false if the thread turns out to be blocked. */
static bool stop_running(WatchedThread *thread)
{
    if (thread->hold)
        return true;
    if (exemption_applies(thread)) {
        thread->blocked = NOT_BLOCKED;
        send_marker(thread, STACK_NOT_STOPPED);
        return true;
    }
    /* It may have just woken at its timeout, and a restart would double the wait. */
    if (syscall_has(&thread->blocked.call, CALL_FAILS_AT_TIMEOUT))
        g_usleep(LEAVE_CALL_US);
    thread->writes_done = -1;
    /* One last look, as close to the interrupt as can be. */
    if (locate(thread) && !thread->blocked.running)
        return false;
    if (!hold_interrupt(thread) && watch_read_stat(thread)) {
        watch_note(thread->process->watch,
                   "Thread %d could not be stopped, so its running time is shown as [running]. A "
                   "debugger may be attached to it.",
                   thread->tid);
        send_marker(thread, STACK_NOT_STOPPED);
    }
    return true;
}

static void give_up(WatchedThread *thread)
{
    if (thread->stat.flags & THREAD_EXITING) {
        send_marker(thread, STACK_EXITING);
        return;
    }
    if (thread->stat.code_start == HIDDEN_CODE_START)
        watch_note(thread->process->watch,
                   "The stacks of process %d (%s) are [lost], because it is setuid or belongs to "
                   "another user. Run wcprof as root to see them.",
                   thread->process->pid, thread->stat.name);
    if (!thread->hold)
        send_marker(thread, STACK_LOST);
}

/* Returns false if the thread moved on, and is worth another attempt. */
static bool attempt(WatchedThread *thread, bool running)
{
    WatchedProcess *process = thread->process;
    bool readable = memory_sync(&process->memory, thread->tid, &thread->stat);
    /* In the middle of an exec there is no memory to read, but a stop comes after it. */
    bool in_exec = !readable && !thread->stat.code_start && !(thread->stat.flags & THREAD_EXITING);
    if (running && (readable || in_exec))
        return stop_running(thread);
    if (!readable || !thread->blocked.pc) {
        give_up(thread);
        return true;
    }
    if (process->watch->settings.stop == STOP_ALL && !thread->hold && survives_stop(thread) &&
        hold_interrupt(thread))
        return true;
    return copy_blocked(thread);
}

void sample_stack(WatchedThread *thread)
{
    if (attempt(thread, thread->state == STATE_RUNNING || thread->blocked.running))
        return;
    /* The sample keeps the state first read: asking again would favour the longer-lasting state. */
    for (int i = 1; i < MAX_ATTEMPTS && watch_read_stat(thread); i++) {
        watch_read_sched(thread);
        if (!locate(thread))
            break;
        send_state(thread, thread->state, true);
        if (attempt(thread, thread->blocked.running))
            return;
    }
    if (!thread->gone)
        give_up(thread);
}
