/* A thread in each of the C library's common waits, as run_NAME, wait_in_NAME and the call.
 * On arm64, many of these keep their return address only in a register. */
#include "target.h"

#include <linux/futex.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/syscall.h>

static int pair[2], word;
static char byte;
static sigset_t no_signals;
static sem_t semaphore;
static pthread_t first;
static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER, own = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static struct epoll_event event;

#define WAIT(name, call)                                                                           \
    static __attribute__((noinline)) void wait_in_##name(void)                                     \
    {                                                                                              \
        word = (int)(call);                                                                        \
    }                                                                                              \
    FRAME void *run_##name(void *unused)                                                           \
    {                                                                                              \
        wait_in_##name();                                                                          \
        return unused;                                                                             \
    }                                                                                              \
    static void start_##name(void)                                                                 \
    {                                                                                              \
        start_thread(#name, run_##name, NULL);                                                     \
    }

WAIT(read, read(pair[0], &byte, 1))
WAIT(recv, recv(pair[0], &byte, 1, 0))
WAIT(poll, poll(NULL, 0, -1))
WAIT(select, select(0, NULL, NULL, NULL, NULL))
WAIT(epoll, epoll_wait(epoll_create1(0), &event, 1, -1))
WAIT(sleep, sleep(1000))
WAIT(pause, pause())
WAIT(sigwait, sigwaitinfo(&no_signals, NULL))
WAIT(mutex, pthread_mutex_lock(&held))
WAIT(condition, pthread_mutex_lock(&own) || pthread_cond_wait(&condition, &own))
WAIT(semaphore, sem_wait(&semaphore))
WAIT(join, pthread_join(first, NULL))
WAIT(futex, syscall(SYS_futex, &word, FUTEX_WAIT, 0, NULL))

int main(void)
{
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0 && sem_init(&semaphore, 0, 0) == 0);
    pthread_mutex_lock(&held);
    first = pthread_self();
    start_read();
    start_recv();
    start_poll();
    start_select();
    start_epoll();
    start_sleep();
    start_pause();
    start_sigwait();
    start_mutex();
    start_condition();
    start_semaphore();
    start_join();
    start_futex();
    say_ready();
    pause();
}
