/* Makes calls that are short of their own accord, or that something else ends in the middle. A
 * tracer that went on with one would block it, join two datagrams, or add a signal. */
#include "safety/thread_time.h"
#include "target.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>

enum {
    SIZE = 1 << 20,
    SOME = 40000,
};
static char bytes[SIZE];

FRAME void wait_for_all_of_a_datagram(void)
{
    int ends[2];
    CHECK(!socketpair(AF_UNIX, SOCK_DGRAM, 0, ends));
    for (int round = 0; round < 20; round++) {
        for (int i = 0; i < 2; i++)
            CHECK(send(ends[0], bytes, SOME, 0) == SOME);
        for (int i = 0; i < 2; i++)
            CHECK(recv(ends[1], bytes, SIZE, MSG_WAITALL) == SOME);
    }
    CHECK(!close(ends[0]) && !close(ends[1]));
}

FRAME void splice_what_a_pipe_holds(void)
{
    int ends[2], file = memfd_create("file", 0);
    CHECK(!pipe(ends) && write(ends[1], bytes, SOME) == SOME);
    CHECK(splice(ends[0], NULL, file, NULL, SIZE, 0) == SOME && !ftruncate(file, SIZE));
    CHECK(splice(file, &(off_t){0}, ends[1], NULL, SIZE, 0) < SIZE);
    CHECK(!close(ends[0]) && !close(ends[1]) && !close(file));
}

static void *read_half_and_close(void *end)
{
    static char half[SIZE / 2];
    CHECK(recv(*(int *)end, half, sizeof half, MSG_WAITALL) == sizeof half);
    CHECK(!shutdown(*(int *)end, SHUT_RD));
    while (read(*(int *)end, half, sizeof half) > 0)
        continue;
    return NULL;
}

/* SIGPIPE would kill it. */
FRAME void write_to_a_peer_that_leaves(void)
{
    int ends[2];
    CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    pthread_t peer = start_thread("peer", read_half_and_close, &ends[1]);
    CHECK(write(ends[0], bytes, SIZE) >= SIZE / 2);
    CHECK(!pthread_join(peer, NULL) && !close(ends[0]) && !close(ends[1]));
}

FRAME void do_so_with_sigpipe_blocked(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    write_to_a_peer_that_leaves();
    CHECK(!sigpending(&signals) && !sigismember(&signals, SIGPIPE));
    CHECK(!pthread_sigmask(SIG_BLOCK, NULL, &signals));
    CHECK(sigismember(&signals, SIGPIPE) && !sigismember(&signals, SIGTERM));
}

static void *read_half_and_reset(void *end)
{
    static char half[SIZE / 2];
    CHECK(recv(*(int *)end, half, sizeof half, MSG_WAITALL) == sizeof half);
    CHECK(!setsockopt(*(int *)end, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(int[2])));
    CHECK(!close(*(int *)end));
    return NULL;
}

/* So it would here, if the one error that comes before it were lost. */
FRAME void write_until_a_reset(void)
{
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0), own = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(!setsockopt(own, SOL_SOCKET, SO_SNDBUF, &(int){100000}, sizeof(int)));
    CHECK(!bind(listener, &address, size) && !listen(listener, 1));
    CHECK(!getsockname(listener, &address, &size) && !connect(own, &address, size));
    int other = accept(listener, NULL, NULL);
    pthread_t peer = start_thread("peer", read_half_and_reset, &other);
    while (write(own, bytes, SIZE) > 0)
        continue;
    CHECK(errno == ECONNRESET);
    CHECK(!pthread_join(peer, NULL) && !close(own) && !close(listener));
}

/* And so would SIGXFSZ. */
FRAME void write_past_the_size_limit(void)
{
    int file = memfd_create("file", 0);
    CHECK(!setrlimit(RLIMIT_FSIZE, &(struct rlimit){SIZE, SIZE}) && lseek(file, SOME, 0) == SOME);
    CHECK(write(file, bytes, SIZE) == SIZE - SOME && !close(file));
}

typedef struct {
    int end, signal;
    pthread_t writer;
    atomic_bool has_returned;
    ssize_t count;
} Reader;

static void *signal_halfway(void *data)
{
    static char piece[SOME];
    Reader *reader = data;
    for (ssize_t got = 1; got > 0; reader->count += got) {
        got = read(reader->end, piece, sizeof piece);
        if (reader->count >= SIZE / 2 || reader->count + got < SIZE / 2)
            continue;
        CHECK(!pthread_kill(reader->writer, reader->signal));
        while (reader->signal == SIGUSR1 && !reader->has_returned)
            usleep(50);
    }
    return NULL;
}

static ssize_t write_until(int signal)
{
    int ends[2];
    CHECK(!pipe(ends));
    Reader reader = {ends[0], signal, pthread_self(), .count = 0};
    pthread_t thread = start_thread("reader", signal_halfway, &reader);
    ssize_t count = write(ends[1], bytes, SIZE);
    reader.has_returned = true;
    CHECK(!close(ends[1]) && !pthread_join(thread, NULL) && !close(ends[0]));
    CHECK(reader.count == count);
    return count;
}

FRAME void write_through_an_ignored_signal(void)
{
    CHECK(write_until(SIGWINCH) == SIZE);
}

static void on_signal(int signal)
{
    (void)signal;
}

FRAME void write_until_a_caught_signal(void)
{
    signal(SIGUSR1, on_signal);
    CHECK(write_until(SIGUSR1) < SIZE);
}

static void *repeat(void *test)
{
    while (thread_seconds() < 0.015)
        (*(void (**)(void))test)();
    return NULL;
}

int main(void)
{
    void (*tests[])(void) = {
        wait_for_all_of_a_datagram, splice_what_a_pipe_holds,        write_to_a_peer_that_leaves,
        write_past_the_size_limit,  write_through_an_ignored_signal, write_until_a_caught_signal,
        write_until_a_reset,        do_so_with_sigpipe_blocked,
    };
    /* A thread each, since one that is cut too often is left alone. */
    for (size_t i = 0; i < sizeof tests / sizeof *tests; i++)
        pthread_join(start_thread("caller", repeat, &tests[i]), NULL);
}
