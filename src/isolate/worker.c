#include "isolate/worker.h"

#include "base/clock.h"
#include "base/interrupt.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum {
    CHECK_MS = 50,
    STACK_SIZE = 256 << 10,
    MAX_ABANDONED = 64,
    MOST_CLONES = 50,
    UNUSED_SLICE_SIZE = 496,
    /* What glibc's allocator keeps for a thread. */
    CACHED_PER_SIZE = 7,
    LARGEST_CACHED_SIZE = 1032,
};

/* Killed, but not yet dead when last seen. */
static _Atomic pid_t abandoned[MAX_ABANDONED];

typedef struct {
    const char *name;
    WorkerMain *work;
    void *context;
    Fd socket;
    pid_t parent;
} Start;

/* If it gets stuck it outlives wcprof, and must then keep no pipe of the user's open. */
static int run_worker(void *data)
{
    const Start *start = data;
    sigset_t all;
    sigfillset(&all);
    sigdelset(&all, SIGBUS);
    sigprocmask(SIG_SETMASK, &all, NULL);
    prctl(PR_SET_NAME, start->name);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setpgid(0, 0);
    dup2(start->socket, WORKER_SOCKET);
    closefrom(WORKER_SOCKET + 1);
    for (Fd fd = 0; fd < WORKER_SOCKET; fd++) {
        close(fd);
        open("/", O_PATH);
    }
    if (getppid() == start->parent)
        start->work(start->context);
    return 0;
}

/* A lock that another thread held at the clone is never released. Blocks in our cache may be of
 * that thread's heap, so they are used up. That takes the locks that we will need, or never
 * returns. */
static void try_allocators(Fd socket)
{
    for (int size = LARGEST_CACHED_SIZE; size > 16; size -= 16)
        for (int i = 0; i < CACHED_PER_SIZE; i++)
            g_malloc(size);
    g_slice_free1(UNUSED_SLICE_SIZE, g_slice_alloc(UNUSED_SLICE_SIZE));
    message_send(socket, "", 1, -1);
}

static pid_t clone_with_copy(Start *start)
{
    pid_t pid = syscall(SYS_clone, 0, NULL, NULL, NULL, NULL); /* a fork with no exit signal */
    if (pid)
        return pid;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    try_allocators(start->socket);
    _exit(run_worker(start));
}

/* The stack is unmapped by worker_end, once the worker is surely dead. */
static pid_t clone_without_copy(Start *start, void **stack)
{
    *stack = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (*stack == MAP_FAILED)
        return -1;
    Start *own = memcpy(*stack, start, sizeof *start);
    pid_t pid = clone(run_worker, (char *)*stack + STACK_SIZE, CLONE_VM, own);
    if (pid < 0)
        munmap(*stack, STACK_SIZE);
    return pid;
}

static bool start_worker(Worker *worker, Start start, bool shares_memory)
{
    for (size_t i = 0; i < MAX_ABANDONED; i++)
        if (abandoned[i] && waitpid(abandoned[i], NULL, __WCLONE | WNOHANG))
            abandoned[i] = 0;
    Fd sockets[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets))
        return false;
    g_auto(Fd) ours = sockets[0];
    start.socket = sockets[1];
    start.parent = getpid();
    void *stack = NULL;
    pid_t pid = shares_memory ? clone_without_copy(&start, &stack) : clone_with_copy(&start);
    close(sockets[1]);
    if (pid > 0)
        *worker = (Worker){pid, g_steal_fd(&ours), stack};
    return pid > 0;
}

bool worker_start_in_own_memory(Worker *worker, const char *name, WorkerMain *work, void *context)
{
    return start_worker(worker, (Start){.name = name, work, context}, true);
}

static bool has_event(const Worker *worker, short events, int ms)
{
    struct timespec limit = timespec_from_ns(ms * NS_PER_MS);
    sigset_t all; /* or frequent signals would begin the wait anew for ever */
    sigfillset(&all);
    return ppoll(&(struct pollfd){worker->socket, events, 0}, 1, &limit, &all) > 0;
}

bool worker_has_news(const Worker *worker, int ms)
{
    return has_event(worker, POLLIN, ms);
}

/* It allocates nothing, since a signal handler may ask. */
static bool has_state(const Worker *worker, const char *in_stat)
{
    char path[32], stat[64] = "";
    g_snprintf(path, sizeof path, "/proc/%d/stat", worker->pid);
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    return read(fd, stat, sizeof stat - 1) > 0 && strstr(stat, in_stat);
}

/* On a CPU or waiting for one. */
static bool is_runnable(const Worker *worker)
{
    return has_state(worker, ") R ");
}

static bool can_allocate(const Worker *worker)
{
    while (!worker_has_news(worker, 1) && !has_state(worker, ") S "))
        continue;
    return recv(worker->socket, &(char){0}, 1, MSG_DONTWAIT) > 0;
}

bool worker_start(Worker *worker, const char *name, WorkerMain *work, void *context)
{
    for (int i = 0; i < MOST_CLONES; i++) {
        if (!start_worker(worker, (Start){.name = name, work, context}, false))
            return false;
        if (can_allocate(worker))
            return true;
        worker_end(worker);
    }
    return false;
}

static int64_t cpu_time_ns(const Worker *worker)
{
    clockid_t clock;
    return clock_getcpuclockid(worker->pid, &clock) ? -1 : clock_read_ns(clock);
}

bool worker_await(const Worker *worker, int stall_ms, int64_t deadline_ns)
{
    for (int idle_ms = 0; idle_ms < stall_ms;) {
        int64_t cpu_ns = cpu_time_ns(worker), left_ms = (deadline_ns - clock_now_ns()) / NS_PER_MS;
        if (worker_has_news(worker, (int)CLAMP(left_ms, 0, CHECK_MS)))
            return true;
        bool runs = is_runnable(worker);
        if (left_ms <= CHECK_MS || (!runs && user_has_interrupted()))
            break;
        idle_ms = runs || cpu_ns != cpu_time_ns(worker) ? 0 : idle_ms + CHECK_MS;
    }
    return worker_has_news(worker, 0);
}

static void abandon(pid_t pid)
{
    for (size_t i = 0; i < MAX_ABANDONED; i++)
        if (!abandoned[i]) {
            abandoned[i] = pid;
            return;
        }
}

void worker_end(Worker *worker)
{
    if (!worker->pid)
        return;
    kill(worker->pid, SIGKILL);
    /* Its socket closes only after it has let go of its memory and files. */
    bool has_closed;
    while (!(has_closed = has_event(worker, 0, CHECK_MS)) && is_runnable(worker))
        continue;
    if (has_closed || has_event(worker, 0, 0)) {
        TEMP_FAILURE_RETRY(waitpid(worker->pid, NULL, __WCLONE));
        if (worker->stack)
            munmap(worker->stack, STACK_SIZE);
    } else {
        abandon(worker->pid);
    }
    close(worker->socket);
    *worker = (Worker){0};
}

bool worker_is_own(pid_t pid)
{
    return waitid(P_PID, pid, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT | __WCLONE) == 0;
}

typedef union {
    struct cmsghdr header;
    char space[CMSG_SPACE(sizeof(Fd))];
} Control;

bool message_send(Fd socket, const void *bytes, size_t size, Fd attached)
{
    Control control = {.space = {0}};
    struct msghdr message = {.msg_iov = &(struct iovec){(void *)bytes, size}, .msg_iovlen = 1};
    if (attached >= 0) {
        control.header.cmsg_len = CMSG_LEN(sizeof attached);
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        memcpy(control.space + CMSG_LEN(0), &attached, sizeof attached);
        message.msg_control = &control;
        message.msg_controllen = sizeof control;
    }
    return TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT)) > 0;
}

size_t message_receive(Fd socket, void *bytes, size_t room, Fd *attached)
{
    Control control = {.space = {0}};
    struct msghdr message = {
        .msg_iov = &(struct iovec){bytes, room},
        .msg_iovlen = 1,
        .msg_control = &control,
        .msg_controllen = attached ? CMSG_LEN(sizeof(Fd)) : 0,
    };
    ssize_t size = TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC));
    if (attached)
        *attached = -1;
    if (attached && size >= 0 && control.header.cmsg_type == SCM_RIGHTS)
        memcpy(attached, control.space + CMSG_LEN(0), sizeof *attached);
    return MAX(size, 0);
}
