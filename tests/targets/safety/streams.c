/* Sends numbered bytes through pipes, sockets and a terminal in large blocking calls, and checks
 * that none is lost or repeated. With the argument "blocked" it starts each call, says "ready", and
 * once standard input has a line, checks that none of the calls has returned. */
#include "target.h"

#include <fcntl.h>
#include <pty.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>

enum {
    SIZE = 4 << 20
};
static uint32_t numbers[SIZE / sizeof(uint32_t)];
static int numbers_file;
static atomic_int calls_returned;

typedef struct {
    const char *name;
    void (*open)(int ends[2]);
    ssize_t (*send)(int fd, size_t from);
    int ends[2];
} Stream;

static void open_pipe(int ends[2])
{
    CHECK(!pipe(ends));
}

static void open_socket(int ends[2])
{
    CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
}

static void open_terminal(int ends[2])
{
    struct termios raw = {0};
    cfmakeraw(&raw);
    CHECK(!openpty(&ends[0], &ends[1], NULL, &raw, NULL));
}

static ssize_t by_write(int fd, size_t from)
{
    return write(fd, (char *)numbers + from, SIZE - from);
}

static ssize_t by_writev(int fd, size_t from)
{
    return writev(fd, &(struct iovec){(char *)numbers + from, SIZE - from}, 1);
}

static ssize_t by_send(int fd, size_t from)
{
    return send(fd, (char *)numbers + from, SIZE - from, 0);
}

static ssize_t by_sendfile(int fd, size_t from)
{
    return sendfile(fd, numbers_file, &(off_t){(off_t)from}, SIZE - from);
}

static ssize_t by_splice(int fd, size_t from)
{
    return splice(numbers_file, &(off_t){(off_t)from}, fd, NULL, SIZE - from, 0);
}

static void *send_all(void *data)
{
    Stream *stream = data;
    for (size_t sent = 0; sent < SIZE;) {
        ssize_t count = stream->send(stream->ends[1], sent);
        CHECK(count > 0);
        sent += count;
        calls_returned += stream->send != by_splice; /* which is short whenever the pipe is full */
    }
    return NULL;
}

static void *receive_all(void *data)
{
    Stream *stream = data;
    char *copy = malloc(SIZE);
    for (size_t got = 0; got < SIZE;) {
        ssize_t count = stream->open == open_socket
                            ? recv(stream->ends[0], copy + got, SIZE - got, MSG_WAITALL)
                            : read(stream->ends[0], copy + got, SIZE - got);
        CHECK(count > 0);
        got += count;
        calls_returned++;
    }
    CHECK(!memcmp(copy, numbers, SIZE));
    free(copy);
    return NULL;
}

static Stream streams[] = {
    {"pipe", open_pipe, by_write, {0}},          {"writev", open_pipe, by_writev, {0}},
    {"socket", open_socket, by_send, {0}},       {"terminal", open_terminal, by_write, {0}},
    {"sendfile", open_socket, by_sendfile, {0}}, {"splice", open_pipe, by_splice, {0}},
};
enum {
    STREAMS = sizeof streams / sizeof *streams
};

static void stay_blocked(void)
{
    static Stream half_fed = {"waitall", open_socket, by_send, {0}};
    half_fed.open(half_fed.ends);
    CHECK(write(half_fed.ends[1], numbers, 100) == 100);
    start_thread(half_fed.name, receive_all, &half_fed);
    for (int i = 0; i < STREAMS; i++)
        start_thread(streams[i].name, send_all, &streams[i]);
    say_ready();
    getchar();
    CHECK(calls_returned == 0);
}

int main(int argc, char **argv)
{
    (void)argv;
    for (size_t i = 0; i < SIZE / sizeof *numbers; i++)
        numbers[i] = i;
    numbers_file = memfd_create("numbers", 0);
    CHECK(write(numbers_file, numbers, SIZE) == SIZE);
    for (int i = 0; i < STREAMS; i++)
        streams[i].open(streams[i].ends);
    if (argc > 1) {
        stay_blocked();
        return 0;
    }
    for (double end = now() + 0.5; now() < end;) {
        for (int i = 0; i < STREAMS; i++) {
            pthread_t sender = start_thread(streams[i].name, send_all, &streams[i]);
            receive_all(&streams[i]);
            pthread_join(sender, NULL);
        }
    }
}
