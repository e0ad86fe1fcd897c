/* Waits whose cause takes more than the system call to find. */
#include "scenario.h"

#include <fcntl.h>
#include <linux/aio_abi.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sem.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>

static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int arrived;

static bool in_child(const char *name)
{
    return fork() == 0 && prctl(PR_SET_NAME, name) == 0;
}

static void *log_and_rest(void *unused)
{
    pthread_mutex_lock(&log_lock);
    meet(&arrived, 2);
    meet(&arrived, 4);
    pthread_mutex_unlock(&log_lock);
    return rest(unused);
}

static void fork_while_held(void)
{
    start_thread("logger", log_and_rest, NULL);
    meet(&arrived, 2);
    if (in_child("helper"))
        pthread_mutex_lock(&log_lock);
    meet(&arrived, 4);
    wait(NULL);
}

static void shared_holder_dies(void)
{
    pthread_mutex_t *lock =
        mmap(NULL, sizeof *lock, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_mutexattr_t attributes;
    CHECK(!pthread_mutexattr_init(&attributes) &&
          !pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED) &&
          !pthread_mutex_init(lock, &attributes));
    if (in_child("holder"))
        _exit(pthread_mutex_lock(lock));
    for (int status; waitpid(-1, &status, WNOHANG) <= 0;)
        sched_yield();
    pthread_mutex_lock(lock);
}

static void once_within_itself(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, once_within_itself);
}

static void *volatile kept;

FRAME void allocate_in_handler(int size)
{
    kept = malloc(9000 + size); /* NOLINT(bugprone-signal-handler): the fault being staged */
    free(kept);                 /* NOLINT(bugprone-signal-handler) */
}

static void *nothing(void *unused)
{
    return unused;
}

static void allocate_under_timer(void)
{
    signal(SIGPROF, allocate_in_handler);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
    for (;;) {
        void *volatile block = malloc(5000);
        free(block);
    }
}

/* malloc takes no lock until there has been a second thread. */
static void malloc_in_handler(void)
{
    for (pthread_t other = start_thread("other", nothing, NULL); pthread_tryjoin_np(other, NULL);)
        sched_yield();
    allocate_under_timer();
}

static void malloc_in_handler_beside_thread(void)
{
    sigset_t timer;
    sigemptyset(&timer);
    sigaddset(&timer, SIGPROF);
    pthread_sigmask(SIG_BLOCK, &timer, NULL);
    start_thread("other", rest, NULL);
    pthread_sigmask(SIG_UNBLOCK, &timer, NULL);
    allocate_under_timer();
}

static int start_job_on_terminal(void)
{
    int master = posix_openpt(O_RDWR | O_NOCTTY);
    CHECK(!grantpt(master) && !unlockpt(master));
    int terminal = open(ptsname(master), O_RDWR | O_NOCTTY);
    if (in_child("job") && !close(master))
        while (write(terminal, "working\n", 8) > 0)
            continue;
    return master;
}

static void terminal_stopped(void)
{
    char output[4096];
    int master = start_job_on_terminal();
    CHECK(write(master, "\023", 1) == 1);
    while (read(master, output, sizeof output) > 0)
        continue;
}

static void terminal_unread(void)
{
    start_job_on_terminal();
}

/* Run it in an IPC namespace of its own, which takes the set away with it. */
static void system_v_semaphore(void)
{
    int set = semget(0x5eed, 3, IPC_CREAT | 0600);
    struct sembuf take = {2, -1, SEM_UNDO};
    CHECK(!semctl(set, 2, SETVAL, 1));
    if (in_child("holder") && !semop(set, &take, 1))
        return;
    while (semctl(set, 2, GETVAL))
        sched_yield();
    semop(set, &take, 1);
}

static int connected_socket(void)
{
    int ends[2];
    CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    return ends[0];
}

static int pipe_end(int which)
{
    int ends[2];
    CHECK(!pipe(ends));
    return ends[which];
}

static void *send_from_socket(void *unused)
{
    sendfile(pipe_end(1), connected_socket(), NULL, 1);
    return unused;
}

static void *send_to_socket(void *unused)
{
    for (int sink = connected_socket(), file = open("/proc/self/exe", O_RDONLY);
         sendfile(sink, file, &(off_t){0}, 1 << 20) > 0;)
        continue;
    return unused;
}

static void *splice_from_pipe(void *unused)
{
    splice(pipe_end(0), NULL, connected_socket(), NULL, 1, 0);
    return unused;
}

static void *splice_to_pipe(void *unused)
{
    for (int sink = pipe_end(1), file = open("/proc/self/exe", O_RDONLY);
         splice(file, &(off64_t){0}, sink, NULL, 1 << 20, 0) > 0;)
        continue;
    return unused;
}

static uint32_t first_word, second_word;

enum {
    CALL_FUTEX_WAITV = 449,
    CALL_FUTEX_WAIT = 455,
    PRIVATE_WORD = 128 | 2,
};

static void *wait_for_vector(void *unused)
{
    uint64_t vector[][3] = {{0, (uintptr_t)&first_word, PRIVATE_WORD},
                            {0, (uintptr_t)&second_word, PRIVATE_WORD}};
    syscall(CALL_FUTEX_WAITV, vector, 2, 0, NULL, 0);
    return unused;
}

static void *wait_in_futex2(void *unused)
{
    syscall(CALL_FUTEX_WAIT, &second_word, 0L, (long)UINT32_MAX, PRIVATE_WORD, NULL, 0);
    return unused;
}

static void *wait_for_aio(void *unused)
{
    aio_context_t context = 0;
    CHECK(!syscall(SYS_io_setup, 1, &context));
    syscall(SYS_io_pgetevents, context, 1, 1, &(struct io_event){0}, NULL, NULL);
    return unused;
}

/* A thread whose call the kernel lacks just exits. */
static void rare_calls(void)
{
    start_thread("from-socket", send_from_socket, NULL);
    start_thread("to-socket", send_to_socket, NULL);
    start_thread("from-pipe", splice_from_pipe, NULL);
    start_thread("to-pipe", splice_to_pipe, NULL);
    start_thread("vector", wait_for_vector, NULL);
    start_thread("futex2", wait_in_futex2, NULL);
    start_thread("aio", wait_for_aio, NULL);
}

static void *sleep_long(void *unused)
{
    sleep(1000);
    return unused;
}

static void *poll_long(void *unused)
{
    poll(&(struct pollfd){STDIN_FILENO, POLLPRI, 0}, 1, 1000000);
    return unused;
}

static void timed_waits(void)
{
    start_thread("sleep", sleep_long, NULL);
    start_thread("poll", poll_long, NULL);
}

static void lost_wake_up(void)
{
    static pthread_cond_t done = PTHREAD_COND_INITIALIZER;
    start_thread("signals", rest, NULL);
    pthread_mutex_lock(&log_lock);
    pthread_cond_wait(&done, &log_lock);
}

int main(int argc, char **argv)
{
    static const Scenario scenarios[] = {
        SCENARIO(fork_while_held),
        SCENARIO(shared_holder_dies),
        SCENARIO(once_within_itself),
        SCENARIO(malloc_in_handler),
        SCENARIO(malloc_in_handler_beside_thread),
        SCENARIO(terminal_stopped),
        SCENARIO(terminal_unread),
        SCENARIO(system_v_semaphore),
        SCENARIO(rare_calls),
        SCENARIO(timed_waits),
        SCENARIO(lost_wake_up),
        {NULL, NULL},
    };
    CHECK(argc == 2);
    return play(scenarios, argv[1]);
}
