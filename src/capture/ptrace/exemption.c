#include "capture/ptrace/exemption.h"

#include "arch/syscalls.h"
#include "base/clock.h"

#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

static int64_t count_writes(const WatchedThread *thread)
{
    g_autofree char *io = proc_read(thread->process->pid, thread->tid, "io", NULL);
    return proc_field_number(io, "syscw", 10);
}

void exemption_note_blocked(WatchedThread *thread)
{
    const Syscall *call = &thread->blocked.call;
    bool asleep = thread->stat.state == STATE_SLEEPING;
    thread->stops.write_number =
        asleep && syscall_has(call, CALL_COUNTED_AS_WRITE) ? count_writes(thread) + 1 : 0;
    if (asleep && call->number != NO_SYSCALL &&
        !syscall_has(call, CALL_SURVIVES_STOP | CALL_SURVIVES_ON_PIPE) &&
        !(thread->stat.blocked_signals & SIGNAL_BIT(SIGCHLD)))
        thread->process->stops.has_fragile_waiter = true;
}

bool exemption_is_in_same_write(const WatchedThread *thread)
{
    return thread->stops.write_number && count_writes(thread) + 1 == thread->stops.write_number;
}

/* `words` is a command line or an environment: strings, each ending in a NUL. */
static const char *next_word(const char *word)
{
    return word + strlen(word) + 1;
}

static bool has_python_option_u(const char *words, size_t length)
{
    for (const char *word = next_word(words); word < words + length; word = next_word(word)) {
        if (word[0] != '-' || !word[1])
            return false;
        /* These letters take the rest of the word, or the next word. */
        const char *taker = word[1] == '-' ? "" : word + strcspn(word, "ucmWX");
        if (*taker == 'u' || *taker == 'c' || *taker == 'm')
            return *taker == 'u';
        if (*taker && !taker[1])
            word = next_word(word);
        if (word >= words + length)
            break;
    }
    return false;
}

static bool has_unbuffered_variable(const char *words, size_t length)
{
    const char prefix[] = "PYTHONUNBUFFERED=";
    for (const char *word = words; word < words + length; word = next_word(word))
        if (g_str_has_prefix(word, prefix))
            return word[strlen(prefix)] && strcmp(word + strlen(prefix), "0") != 0;
    return false;
}

static bool maps_python(const Maps *maps)
{
    for (size_t i = 0; i < maps->count; i++) {
        const char *name = strrchr(maps->mappings[i].path, '/');
        if (maps->mappings[i].executable && name &&
            (g_str_has_prefix(name, "/python") || g_str_has_prefix(name, "/libpython")))
            return true;
    }
    return false;
}

static bool asks_for_unbuffered_python(const WatchedThread *thread)
{
    size_t length;
    g_autofree char *command = proc_read(thread->process->pid, thread->tid, "cmdline", &length);
    if (command && has_python_option_u(command, length))
        return true;
    g_autofree char *variables = proc_read(thread->process->pid, thread->tid, "environ", &length);
    return variables && has_unbuffered_variable(variables, length);
}

static bool is_stream(const WatchedThread *thread, int descriptor)
{
    mode_t mode;
    dev_t device;
    return proc_descriptor_type(thread->process->pid, thread->tid, descriptor, &mode, &device) &&
           !S_ISREG(mode) && device != makedev(1, 3); /* /dev/null */
}

/* Unbuffered Python ignores the count that a write to its standard streams returns, so a cut write
 * loses data, and nothing shows that a running thread is about to start one. */
static bool would_lose_output(WatchedThread *thread)
{
    WatchedProcess *process = thread->process;
    const Memory *memory = &process->memory;
    if (memory->maps && process->stops.judged_code_version != memory->code_version) {
        process->stops.judged_code_version = memory->code_version;
        process->stops.drops_short_writes =
            maps_python(memory->maps) && asks_for_unbuffered_python(thread);
    }
    if (!process->stops.drops_short_writes ||
        !(is_stream(thread, STDOUT_FILENO) || is_stream(thread, STDERR_FILENO)))
        return false;
    watch_note(process->watch,
               "Process %d is unbuffered Python, which loses output if it is stopped in a large "
               "write, so its running time is shown as [running]. For those stacks, send its "
               "output to a file, drop -u and PYTHONUNBUFFERED, or take the risk with --stop=all.",
               process->pid);
    return true;
}

/* A SIGCHLD that would be ignored is queued when the child's parent thread is traced, and then
 * wakes some other thread, whose call we cannot repair. A thread that had children a moment ago may
 * be forking the next one. */
static bool would_wake_sibling(WatchedThread *thread)
{
    const ThreadStat *stat = &thread->stat;
    if (!thread->process->stops.has_fragile_waiter || stat->thread_count == 1 ||
        (stat->caught_signals | stat->ignored_signals | stat->blocked_signals) &
            SIGNAL_BIT(SIGCHLD))
        return false;
    g_autoptr(GArray) children = thread_read_children(&thread->files);
    Watch *watch = thread->process->watch;
    if (children->len)
        thread->stops.forks_until_ns = watch->now_ns + NS_PER_S;
    if (watch->now_ns >= thread->stops.forks_until_ns)
        return false;
    watch_note(watch,
               "Thread %d is shown as [running] while it has children: if one exited during a "
               "stop, another thread's wait would fail. --stop=all takes that risk.",
               thread->tid);
    return true;
}

static bool is_launcher(const char *name)
{
    static const char *const launchers[] = {"sh",     "dash",    "bash",  "env",
                                            "nice",   "ionice",  "nohup", "setsid",
                                            "stdbuf", "taskset", "chrt",  NULL};
    return g_strv_contains(launchers, name);
}

/* An exec of a setuid program keeps its privileges only if no unprivileged tracer is attached, and
 * the likeliest time for an exec is just after a fork, or after the start of a launcher. */
static bool would_lose_privileges(const WatchedThread *thread)
{
    return thread->tid == thread->process->pid && thread->sched.run_ns < 5 * NS_PER_MS &&
           (thread->stat.flags & THREAD_FORKED_WITHOUT_EXEC || is_launcher(thread->stat.name)) &&
           geteuid() != 0;
}

bool exemption_applies(WatchedThread *thread)
{
    const SamplerSettings *settings = &thread->process->watch->settings;
    /* An io_uring worker never leaves the kernel. */
    if (settings->stop == STOP_NEVER || thread->stat.flags & THREAD_IO_WORKER ||
        !settings->wants_running(settings->context, thread->tid, thread->stat.name))
        return true;
    return settings->stop != STOP_ALL && (would_lose_privileges(thread) ||
                                          would_lose_output(thread) || would_wake_sibling(thread));
}
