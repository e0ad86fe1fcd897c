#include "isolate/abandonable_thread.h"

#include "arch/syscalls.h"
#include "base/clock.h"
#include "procfs/thread_files.h"

#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

enum {
    /* It stays pending during the read, so its handler is the first thing that runs afterwards.
     * Linux never sends this one. */
    SIGNAL_AFTER_READ = SIGSTKFLT
};

typedef enum {
    FATE_WORKING,
    FATE_IN_QUESTION,
    FATE_ABANDONED,
} Fate;

struct AbandonableThread {
    void (*work)(void *context, uint8_t *buffer);
    void *context;
    uint8_t *buffer;
    pthread_t handle;
    _Atomic pid_t tid;
    _Atomic Fate fate;
    sigjmp_buf way_out;

    /* For the owner: since when the thread has not run. */
    int64_t still_since_ns;
    uint64_t times_run;
};

/* A signal handler has no other way to its thread's state. */
static _Thread_local AbandonableThread *own;

static void thread_free(AbandonableThread *thread)
{
    g_free(thread->buffer);
    g_free(thread);
}

static void after_read(int signal)
{
    (void)signal;
    if (own && atomic_exchange(&own->fate, FATE_WORKING) == FATE_ABANDONED)
        siglongjmp(own->way_out, 1);
}

static void *run(void *thread)
{
    own = thread;
    if (sigsetjmp(own->way_out, 0)) {
        thread_free(g_steal_pointer(&own));
        return NULL;
    }
    own->tid = gettid();
    own->work(own->context, own->buffer);
    return NULL;
}

AbandonableThread *abandonable_thread_start(void (*work)(void *context, uint8_t *buffer),
                                            void *context, size_t buffer_size)
{
    AbandonableThread *thread = g_new(AbandonableThread, 1);
    *thread = (AbandonableThread){work, context, .buffer = g_malloc(buffer_size)};
    sigaction(SIGNAL_AFTER_READ,
              &(struct sigaction){.sa_handler = after_read, .sa_flags = SA_RESTART}, NULL);
    sigset_t blocked, before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGNAL_AFTER_READ);
    sigdelset(&blocked, SIGBUS); /* a fault that is blocked kills */
    sigdelset(&blocked, SIGSEGV);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    int error = pthread_create(&thread->handle, NULL, run, thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error)
        g_clear_pointer(&thread, thread_free);
    errno = error;
    return thread;
}

pid_t abandonable_thread_id(const AbandonableThread *thread)
{
    return thread->tid;
}

bool abandonable_thread_join(AbandonableThread *thread, int64_t patience_ns)
{
    struct timespec deadline = timespec_from_ns(clock_read_ns(CLOCK_REALTIME) + patience_ns);
    if (pthread_timedjoin_np(thread->handle, NULL, &deadline))
        return false;
    thread_free(thread);
    return true;
}

static bool is_read(int call)
{
    return call == SYS_pread64 || call == SYS_ioctl || call == SYS_openat || call == SYS_readlinkat;
}

/* Whether it is in a read, uninterruptibly; and how often it has been given a CPU. */
static bool waits_in_read(pid_t tid, uint64_t *times_run)
{
    ThreadFiles files = thread_files_new(getpid(), tid, 0);
    ThreadStat stat;
    SyscallStat blocked;
    SchedStat sched = {0};
    bool waits = thread_read_stat(&files, &stat) && stat.state == STATE_UNINTERRUPTIBLE &&
                 thread_read_syscall(&files, &blocked) && is_read(blocked.call.number);
    if (waits)
        thread_read_schedstat(&files, &sched);
    *times_run = sched.times_run;
    return waits;
}

bool abandonable_thread_give_up(AbandonableThread *thread, int64_t patience_ns)
{
    uint64_t times_run;
    bool waits = waits_in_read(thread->tid, &times_run);
    if (!waits || !thread->still_since_ns || times_run != thread->times_run)
        thread->still_since_ns = waits ? clock_now_ns() : 0;
    thread->times_run = times_run;
    if (!waits || clock_now_ns() - thread->still_since_ns < patience_ns)
        return false;

    /* If it is in a read after the signal was sent, and has not run the handler, it will. */
    pthread_t handle = thread->handle;
    thread->fate = FATE_IN_QUESTION;
    pthread_kill(handle, SIGNAL_AFTER_READ);
    if (!waits_in_read(thread->tid, &times_run) ||
        !atomic_compare_exchange_strong(&thread->fate, &(Fate){FATE_IN_QUESTION}, FATE_ABANDONED))
        return false;
    pthread_detach(handle);
    return true;
}
