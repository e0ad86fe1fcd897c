/* Kinds of running time, a thread for each argument, until standard input ends. */
#include "target.h"

#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>

FRAME void count(long rounds)
{
    for (volatile long i = 0; i < rounds; i++)
        continue;
}

FRAME void *compute(void *unused)
{
    for (;;)
        count(1000000);
    return unused;
}

FRAME void *touch_pages(void *unused)
{
    for (const size_t size = 16 << 20;;) {
        char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        madvise(pages, size, MADV_NOHUGEPAGE);
        for (size_t at = 0; at < size; at += 4096)
            pages[at] = 1;
        munmap(pages, size);
    }
    return unused;
}

/* It is woken each millisecond, but its priority lets it take no other thread's CPU. */
FRAME void *poll_often(void *unused)
{
    CHECK(sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){0}) == 0);
    for (;;)
        poll(NULL, 0, 1);
    return unused;
}

FRAME void *past_untouched_pages(void *unused)
{
    volatile char array[32 << 10];
    array[0] = 0;
    compute(unused);
    return (void *)(intptr_t)array[0];
}

FRAME long descend(int depth)
{
    volatile char filling[1024];
    memset((char *)filling, depth, sizeof filling);
    return depth ? descend(depth - 1) + filling[0] : (intptr_t)compute(NULL);
}

FRAME void *go_deep(void *unused)
{
    descend(200);
    return unused;
}

FRAME void burst(void)
{
    spin_until(now() + 200e-6);
}

FRAME void *burst_rarely(void *unused)
{
    for (usleep(random() % 100000);; usleep(100000))
        burst();
    return unused;
}

static int pipes[2][2];

FRAME void *pass_back_and_forth(void *side)
{
    char byte = 0;
    while (write(pipes[!side][1], &byte, 1) == 1 && read(pipes[!!side][0], &byte, 1) == 1)
        continue;
    return NULL;
}

FRAME void *pass_second(void *unused)
{
    char byte;
    CHECK(read(pipes[1][0], &byte, 1) == 1);
    pass_back_and_forth(pipes);
    return unused;
}

static int sockets[2];

/* These two differ only in the call's number, as read and write do from glibc 2.41. */
FRAME bool give_byte(int fd, char *byte)
{
    return syscall(SYS_write, fd, byte, 1) == 1;
}

FRAME bool take_byte(int fd, char *byte)
{
    return syscall(SYS_read, fd, byte, 1) == 1;
}

FRAME void *exchange(void *answers)
{
    char byte = 0;
    int fd = sockets[!!answers];
    CHECK(answers || give_byte(fd, &byte));
    while (take_byte(fd, &byte) && give_byte(fd, &byte))
        continue;
    return NULL;
}

FRAME void *answer(void *unused)
{
    exchange(sockets);
    return unused;
}

static int end_soon(void *unused)
{
    spin_until(now() + 40e-6);
    return unused != NULL;
}

/* The parent of a vfork is in D state, here for as long as a fast disk takes. */
FRAME void *stall_and_sleep(void *unused)
{
    static _Alignas(16) char stack[1 << 16];
    for (signal(SIGCHLD, SIG_IGN);; usleep(200))
        CHECK(clone(end_soon, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, NULL) > 0);
    return unused;
}

int main(int argc, char **argv)
{
    const struct {
        const char *name;
        void *(*body)(void *);
    } kinds[] = {
        {"compute", compute},
        {"faults", touch_pages},
        {"poll", poll_often},
        {"holes", past_untouched_pages},
        {"deep", go_deep},
        {"bursts", burst_rarely},
        {"ping", pass_back_and_forth},
        {"pong", pass_second},
        {"ask", exchange},
        {"answer", answer},
        {"stalls", stall_and_sleep},
    };
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0);
    CHECK(pipe(pipes[0]) == 0 && pipe(pipes[1]) == 0);
    for (int i = 1; i < argc; i++)
        for (size_t kind = 0; kind < sizeof kinds / sizeof *kinds; kind++)
            if (!strcmp(argv[i], kinds[kind].name))
                start_thread(argv[i], kinds[kind].body, NULL);
    say_ready();
    while (getchar() != EOF)
        continue;
}
