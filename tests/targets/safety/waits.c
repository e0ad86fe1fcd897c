/* Waits in each call that a ptrace stop would fail with EINTR: first in a tight loop with a partner
 * that wakes it, then until timeouts. It has no signal handlers, so it must see no EINTR, and no
 * wait that outlasts its timeout. Arguments: the seconds for each tight loop. */
#include "target.h"

#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

enum {
    TIMEOUT_MS = 300,
    WAIT_FLAGS = IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG,
};
static const struct timespec timeout = {0, TIMEOUT_MS * 1000000L};

/* Each kind of wait has its own. */
typedef struct {
    int bell, epoll, semaphore, pair[2], listener, ring;
    struct sockaddr_un address;
    socklen_t address_size;
    aio_context_t aio;
    bool polling;
    pthread_t waiter;
    atomic_long rung, answered;
    atomic_bool over;
    const struct Kind *kind;
} Line;

/* A wait returns whether it was woken. */
typedef struct Kind {
    const char *name;
    bool (*wait)(Line *);
    void (*wake)(Line *);
} Kind;

static bool woken(long result, int timeout_errno)
{
    CHECK(result >= 0 || errno == timeout_errno);
    return result > 0;
}

static void ring_bell(Line *line)
{
    CHECK(!eventfd_write(line->bell, 1));
}

static bool answer_bell(Line *line, long result)
{
    return woken(result, 0) && !eventfd_read(line->bell, &(eventfd_t){0});
}

static bool in_epoll_wait(Line *line)
{
    return answer_bell(line, epoll_wait(line->epoll, &(struct epoll_event){0}, 1, TIMEOUT_MS));
}

static bool in_epoll_pwait(Line *line)
{
    sigset_t mask, after;
    sigfillset(&mask);
    int result = epoll_pwait(line->epoll, &(struct epoll_event){0}, 1, TIMEOUT_MS, &mask);
    CHECK(!pthread_sigmask(SIG_BLOCK, NULL, &after) && !sigismember(&after, SIGTERM));
    return answer_bell(line, result);
}

static bool in_poll(Line *line)
{
    return answer_bell(line, poll(&(struct pollfd){line->bell, POLLIN, 0}, 1, TIMEOUT_MS));
}

static bool in_sigtimedwait(Line *line)
{
    (void)line;
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    return woken(sigtimedwait(&set, NULL, &timeout), EAGAIN);
}

static void send_signal(Line *line)
{
    CHECK(!pthread_kill(line->waiter, SIGUSR1));
}

static bool in_semtimedop(Line *line)
{
    return woken(semtimedop(line->semaphore, &(struct sembuf){0, -1, 0}, 1, &timeout) ? -1 : 1,
                 EAGAIN);
}

static void post_semaphore(Line *line)
{
    CHECK(!semop(line->semaphore, &(struct sembuf){0, 1, 0}, 1));
}

static bool in_recv(Line *line)
{
    return woken(recv(line->pair[0], &(char){0}, 1, 0), EAGAIN);
}

static void send_byte(Line *line)
{
    CHECK(send(line->pair[1], "", 1, 0) == 1);
}

static bool in_accept(Line *line)
{
    int fd = accept(line->listener, NULL, NULL);
    return woken(fd, EAGAIN) && !close(fd);
}

static void call_listener(Line *line)
{
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    CHECK(!connect(fd, (struct sockaddr *)&line->address, line->address_size) && !close(fd));
}

static bool in_io_getevents(Line *line)
{
    struct iocb request = {
        .aio_lio_opcode = IOCB_CMD_POLL, .aio_fildes = line->bell, .aio_buf = POLLIN};
    CHECK(line->polling || syscall(SYS_io_submit, line->aio, 1, &(struct iocb *){&request}) == 1);
    long result = syscall(SYS_io_getevents, line->aio, 1, 1, &(struct io_event){0}, &timeout);
    line->polling = !result;
    return answer_bell(line, result);
}

static struct io_uring_params layout;
static char *rings;
static struct io_uring_sqe *requests;

/* This returns the number of requests whether or not it has waited. */
static bool submit_and_wait(const Line *line, struct io_uring_getevents_arg *wait)
{
    double start = now();
    CHECK(syscall(SYS_io_uring_enter, line->ring, 1, 1, WAIT_FLAGS, wait, sizeof *wait) == 1);
    bool completed = *(atomic_uint *)(rings + layout.cq_off.tail) !=
                     *(atomic_uint *)(rings + layout.cq_off.head);
    CHECK(completed || (now() - start) * 1000 > 0.95 * TIMEOUT_MS);
    return completed;
}

static bool in_io_uring_enter(Line *line)
{
    struct io_uring_getevents_arg wait = {.ts = (uintptr_t)&timeout};
    bool at_once = !line->polling && line->answered % 2;
    if (!line->polling) {
        *requests = (struct io_uring_sqe){
            .opcode = IORING_OP_POLL_ADD, .fd = line->bell, .poll_events = POLLIN};
        ++*(atomic_uint *)(rings + layout.sq_off.tail);
        CHECK(at_once || syscall(SYS_io_uring_enter, line->ring, 1, 0, 0, NULL, 0) == 1);
    }
    if (at_once) {
        line->polling = !submit_and_wait(line, &wait);
    } else {
        long result = syscall(SYS_io_uring_enter, line->ring, 0, 1, WAIT_FLAGS, &wait, sizeof wait);
        line->polling = !woken(result ? -1 : 1, ETIME);
    }
    *(atomic_uint *)(rings + layout.cq_off.head) += !line->polling;
    return answer_bell(line, !line->polling);
}

static bool open_io_uring(Line *line)
{
    line->ring = (int)syscall(SYS_io_uring_setup, 1, &layout);
    if (line->ring < 0 || !(layout.features & IORING_FEAT_EXT_ARG))
        return false; /* many containers forbid it */
    const int access = PROT_READ | PROT_WRITE;
    rings = mmap(NULL, 4096, access, MAP_SHARED, line->ring, IORING_OFF_SQ_RING);
    requests = mmap(NULL, sizeof *requests, access, MAP_SHARED, line->ring, IORING_OFF_SQES);
    return true;
}

static bool open_line(Line *line)
{
    const struct timeval limit = {0, TIMEOUT_MS * 1000L};
    line->bell = eventfd(0, 0);
    line->epoll = epoll_create1(0);
    CHECK(!epoll_ctl(line->epoll, EPOLL_CTL_ADD, line->bell,
                     &(struct epoll_event){.events = EPOLLIN}));
    CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, line->pair));
    line->listener = socket(AF_UNIX, SOCK_STREAM, 0);
    line->address.sun_family = AF_UNIX;
    line->address_size = sizeof line->address;
    CHECK(!bind(line->listener, (struct sockaddr *)&line->address, sizeof(sa_family_t)));
    CHECK(!getsockname(line->listener, (struct sockaddr *)&line->address, &line->address_size));
    CHECK(!listen(line->listener, 8));
    CHECK(!setsockopt(line->pair[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit));
    CHECK(!setsockopt(line->listener, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit));
    if (line->kind->wait == in_semtimedop)
        line->semaphore = semget(IPC_PRIVATE, 1, 0600);
    if (line->kind->wait == in_io_getevents)
        CHECK(!syscall(SYS_io_setup, 1, &line->aio));
    return line->kind->wait != in_io_uring_enter || open_io_uring(line);
}

static void *keep_waking(void *data)
{
    for (Line *line = data; !line->over;) {
        if (line->answered == line->rung) {
            line->kind->wake(line);
            line->rung++;
        }
        sched_yield();
    }
    return NULL;
}

static void wait_in_tight_loop(Line *line, double seconds)
{
    line->waiter = pthread_self();
    pthread_t partner = start_thread("partner", keep_waking, line);
    for (double end = now() + seconds; now() < end;)
        line->answered += line->kind->wait(line);
    line->over = true;
    pthread_join(partner, NULL);
    while (line->answered < line->rung)
        line->answered += line->kind->wait(line);
    CHECK(line->answered > 0);
}

static void *wait_for_timeouts(void *data)
{
    Line *line = data;
    for (int i = 0; i < 2; i++) {
        double start = now();
        CHECK(!line->kind->wait(line));
        /* A restart at the wrong moment doubles the wait; a busy machine adds far less. */
        double share = (now() - start) * 1000 / TIMEOUT_MS;
        CHECK(share > 0.95 && share < 1.9);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    static const Kind kinds[] = {
        {"epoll_wait", in_epoll_wait, ring_bell},
        {"epoll_pwait", in_epoll_pwait, ring_bell},
        {"poll", in_poll, ring_bell},
        {"sigtimedwait", in_sigtimedwait, send_signal},
        {"semtimedop", in_semtimedop, post_semaphore},
        {"recv", in_recv, send_byte},
        {"accept", in_accept, call_listener},
        {"io_getevents", in_io_getevents, ring_bell},
        {"io_uring_enter", in_io_uring_enter, ring_bell},
    };
    enum {
        KINDS = sizeof kinds / sizeof *kinds
    };
    static Line lines[KINDS];
    CHECK(argc == 2);
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);

    int count = 0;
    for (int i = 0; i < KINDS; i++) {
        lines[count].kind = &kinds[i];
        if (open_line(&lines[count])) {
            fprintf(stderr, "%s\n", kinds[i].name);
            wait_in_tight_loop(&lines[count++], strtod(argv[1], NULL));
        }
    }
    for (int i = 0; i < count; i++)
        lines[i].waiter = start_thread(lines[i].kind->name, wait_for_timeouts, &lines[i]);
    for (int i = 0; i < count; i++) {
        pthread_join(lines[i].waiter, NULL);
        if (lines[i].kind->wait == in_semtimedop)
            semctl(lines[i].semaphore, 0, IPC_RMID);
    }
}
