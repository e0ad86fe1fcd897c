/* Moves numbered bytes in large blocking calls of every kind. It has no signal handlers, and
 * trusts each call to move all that it was asked to. The argument says for how long:
 *   timed     each kind for 15 ms of CPU time
 *   finished  each kind until a tracer has been seen to finish one of its calls
 *   blocked   says "ready" with every call blocked, and lets them end once standard input does
 *   endless   a few kinds until standard input ends. After a line there, the next call that is
 *             being finished is stalled; it says "stalled", and goes on after another line. */
#include "safety/thread_time.h"
#include "target.h"

#include <err.h>
#include <fcntl.h>
#include <pty.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>

enum {
    SIZE = 1 << 20,
    PIECE = 32 << 10,
    MESSAGES = SIZE / PIECE,
};
static char numbers[SIZE];
static int numbers_file;
static const char *mode;
static atomic_bool over, wants_stall;
static sem_t go_on;

static bool is_mode(const char *name)
{
    return !strcmp(mode, name);
}

typedef struct Stream Stream;

typedef struct {
    const char *name;
    void (*open)(Stream *);
    void (*call)(Stream *);
    int size_argument; /* differs from the program's own in a call for the rest */
    bool receives;
} Kind;

/* A caller thread makes the large call, while its partner moves the same bytes in pieces. */
struct Stream {
    Kind kind;
    int own_end, other_end, spare[2], where;
    atomic_ulong size;
    atomic_int finished;
    atomic_long rounds;
    sem_t began;
    char copy[SIZE];
};

static void open_pipe(Stream *stream)
{
    CHECK(!pipe(stream->spare));
    stream->own_end = stream->spare[1], stream->other_end = stream->spare[0];
}

static void open_pair(Stream *stream, int type)
{
    CHECK(!socketpair(AF_UNIX, type, 0, stream->spare));
    stream->own_end = stream->spare[0], stream->other_end = stream->spare[1];
}

static void open_socket(Stream *stream)
{
    open_pair(stream, SOCK_STREAM);
}

static void open_packets(Stream *stream)
{
    open_pair(stream, SOCK_SEQPACKET);
}

static void open_socket_and_pipe(Stream *stream)
{
    open_socket(stream);
    CHECK(!pipe(stream->spare) && fcntl(stream->spare[0], F_SETPIPE_SZ, SIZE) == SIZE);
}

static void open_terminal(Stream *stream)
{
    struct termios raw = {0};
    cfmakeraw(&raw);
    CHECK(!openpty(&stream->other_end, &stream->own_end, NULL, &raw, NULL));
}

static void open_file(Stream *stream)
{
    stream->own_end = memfd_create("copy", 0), stream->other_end = -1;
}

/* Also checks that the registers come back as they went in. */
FRAME void move(Stream *stream, long expected, long number, const long args[static 6])
{
    stream->size = args[stream->kind.size_argument];
#ifdef __x86_64__
    long result = number, rdi = args[0], rsi = args[1], rdx = args[2];
    register long r10 __asm__("r10") = args[3], r8 __asm__("r8") = args[4],
                      r9 __asm__("r9") = args[5];
    __asm__ volatile("syscall"
                     : "+a"(result), "+D"(rdi), "+S"(rsi), "+d"(rdx), "+r"(r10), "+r"(r8), "+r"(r9)
                     :
                     : "rcx", "r11", "memory");
    const long after[] = {rdi, rsi, rdx, r10, r8, r9};
#else
    register long x0 __asm__("x0") = args[0], x1 __asm__("x1") = args[1],
                     x2 __asm__("x2") = args[2], x3 __asm__("x3") = args[3],
                     x4 __asm__("x4") = args[4], x5 __asm__("x5") = args[5],
                     x8 __asm__("x8") = number;
    __asm__ volatile("svc 0"
                     : "+r"(x0), "+r"(x1), "+r"(x2), "+r"(x3), "+r"(x4), "+r"(x5), "+r"(x8)
                     :
                     : "memory");
    const long result = x0, after[] = {x8 == number ? args[0] : -1, x1, x2, x3, x4, x5};
#endif
    if (result != expected)
        errx(1, "%s: %ld of %ld", stream->kind.name, result, expected);
    CHECK(!memcmp(after, args, sizeof after));
}
#define MOVE(expected, call, ...) move(stream, expected, SYS_##call, (const long[6]){__VA_ARGS__})

static void split(char *bytes, struct iovec vector[static 4])
{
    const size_t edges[] = {0, 300001, 300001, 700000, SIZE};
    for (int i = 0; i < 4; i++)
        vector[i] = (struct iovec){bytes + edges[i], edges[i + 1] - edges[i]};
}

static void by_write(Stream *stream)
{
    MOVE(SIZE, write, stream->own_end, (long)numbers, SIZE);
}

static void by_writev(Stream *stream)
{
    struct iovec vector[4];
    split(numbers, vector);
    MOVE(SIZE, writev, stream->own_end, (long)vector, 4);
}

static void by_send(Stream *stream)
{
    MOVE(SIZE, sendto, stream->own_end, (long)numbers, SIZE);
}

static void by_recv(Stream *stream)
{
    MOVE(SIZE, recvfrom, stream->own_end, (long)stream->copy, SIZE, MSG_WAITALL);
}

static void by_message(Stream *stream)
{
    struct iovec vector[4];
    split(stream->kind.receives ? stream->copy : numbers, vector);
    struct msghdr message = {.msg_iov = vector, .msg_iovlen = 4};
    if (stream->kind.receives)
        MOVE(SIZE, recvmsg, stream->own_end, (long)&message, MSG_WAITALL);
    else
        MOVE(SIZE, sendmsg, stream->own_end, (long)&message);
}

static void by_messages(Stream *stream)
{
    struct iovec pieces[MESSAGES];
    struct mmsghdr messages[MESSAGES];
    for (size_t i = 0; i < MESSAGES; i++) {
        pieces[i] =
            (struct iovec){(stream->kind.receives ? stream->copy : numbers) + i * PIECE, PIECE};
        messages[i] = (struct mmsghdr){.msg_hdr = {.msg_iov = &pieces[i], .msg_iovlen = 1}};
    }
    if (stream->kind.receives)
        MOVE(MESSAGES, recvmmsg, stream->own_end, (long)messages, MESSAGES);
    else
        MOVE(MESSAGES, sendmmsg, stream->own_end, (long)messages, MESSAGES);
}

static void by_sendfile(Stream *stream)
{
    off_t from = 0;
    MOVE(SIZE, sendfile, stream->own_end, numbers_file, (long)&from, SIZE);
    CHECK(from == SIZE);
}

static void by_splice(Stream *stream)
{
    CHECK(write(stream->spare[1], numbers, SIZE) == SIZE);
    MOVE(SIZE, splice, stream->spare[0], 0, stream->own_end, 0, SIZE);
}

static void check_copy(Stream *stream)
{
    CHECK(!memcmp(stream->copy, numbers, SIZE));
    memset(stream->copy, 0, SIZE);
}

static long count_writes(void)
{
    char text[300] = "";
    int fd = open("/proc/thread-self/io", O_RDONLY);
    CHECK(read(fd, text, sizeof text - 1) > 0 && !close(fd));
    return strtol(strstr(text, "syscw:") + strlen("syscw:"), NULL, 10);
}

static void by_file_copy(Stream *stream)
{
    off_t from = 0, to = 0;
    CHECK(!ftruncate(stream->own_end, 0));
    long before = count_writes();
    MOVE(SIZE, copy_file_range, numbers_file, (long)&from, stream->own_end, (long)&to, SIZE);
    stream->finished += count_writes() - before > 1;
    CHECK(pread(stream->own_end, stream->copy, SIZE, 0) == SIZE && to == SIZE);
    check_copy(stream);
}

static bool is_being_finished(const Stream *stream)
{
    char text[200] = "", *rest;
    long number = pread(stream->where, text, sizeof text - 1, 0) > 0 ? strtol(text, &rest, 10) : -1;
    unsigned long size = 0;
    for (int i = 0; number > 0 && i <= stream->kind.size_argument; i++)
        size = strtoul(rest, &rest, 16);
    return number > 0 && number != SYS_futex && size != stream->size &&
           (number != SYS_write || stream->kind.call == by_write);
}

static void move_pieces(Stream *stream)
{
    for (size_t at = 0; at < SIZE;) {
        size_t size = SIZE - at < PIECE ? SIZE - at : PIECE;
        ssize_t count = stream->kind.receives ? write(stream->other_end, numbers + at, size)
                                              : read(stream->other_end, stream->copy + at, size);
        CHECK(count > 0);
        at += count;
        /* Later on, the call may have ended. */
        if (at > SIZE / 2 || !is_being_finished(stream))
            continue;
        stream->finished++;
        if (atomic_exchange(&wants_stall, false)) {
            CHECK(puts("stalled") > 0 && !fflush(stdout));
            sem_wait(&go_on);
        }
    }
}

static void *be_partner(void *data)
{
    Stream *stream = data;
    if (is_mode("blocked"))
        sem_wait(&go_on);
    for (long round = 0; !sem_wait(&stream->began) && round < stream->rounds; round++) {
        move_pieces(stream);
        if (!stream->kind.receives)
            check_copy(stream);
    }
    return NULL;
}

static bool has_done_enough(const Stream *stream)
{
    if (is_mode("timed"))
        return thread_seconds() > 0.015;
    if (!is_mode("finished"))
        return over;
    if (thread_seconds() > 10)
        errx(1, "%s: no call was finished", stream->kind.name);
    return stream->finished;
}

static void *be_caller(void *data)
{
    Stream *stream = data;
    stream->kind.open(stream);
    stream->where = open("/proc/thread-self/syscall", O_RDONLY);
    bool has_partner = stream->other_end >= 0;
    pthread_t partner = has_partner ? start_thread("partner", be_partner, stream) : pthread_self();
    do {
        stream->rounds++;
        sem_post(&stream->began);
        stream->kind.call(stream);
        if (stream->kind.receives)
            check_copy(stream);
    } while (!has_done_enough(stream));
    sem_post(&stream->began);
    CHECK(!has_partner || !pthread_join(partner, NULL));
    return NULL;
}

static const Kind kinds[] = {
    {"write", open_pipe, by_write, 2, false},
    {"sendmsg", open_socket, by_message, 1, false},
    {"writev", open_pipe, by_writev, 1, false},
    {"send", open_socket, by_send, 2, false},
    {"sendmmsg", open_packets, by_messages, 2, false},
    {"terminal", open_terminal, by_write, 2, false},
    {"sendfile", open_socket, by_sendfile, 3, false},
    {"splice", open_socket_and_pipe, by_splice, 4, false},
    {"recv", open_socket, by_recv, 2, true},
    {"recvmsg", open_socket, by_message, 1, true},
    {"recvmmsg", open_packets, by_messages, 2, true},
    {"copy_file_range", open_file, by_file_copy, 4, false},
};
enum {
    KINDS = sizeof kinds / sizeof *kinds
};

static pthread_t start_caller(const Kind *kind)
{
    static Stream streams[KINDS];
    Stream *stream = &streams[kind - kinds];
    stream->kind = *kind;
    sem_init(&stream->began, 0, 0);
    return start_thread(kind->name, be_caller, stream);
}

static void run_until_input_ends(size_t count)
{
    pthread_t callers[KINDS];
    for (size_t i = 0; i < count; i++)
        callers[i] = start_caller(&kinds[i]);
    say_ready();
    while (getchar() != EOF) {
        wants_stall = true;
        getchar();
        sem_post(&go_on);
    }
    over = true;
    for (size_t i = 0; i < count; i++)
        sem_post(&go_on);
    for (size_t i = 0; i < count; i++)
        pthread_join(callers[i], NULL);
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    mode = argv[1];
    for (uint32_t i = 0; i < SIZE; i += sizeof i)
        memcpy(numbers + i, &i, sizeof i);
    numbers_file = memfd_create("numbers", 0);
    CHECK(write(numbers_file, numbers, SIZE) == SIZE);
    sem_init(&go_on, 0, 0);
    if (is_mode("blocked") || is_mode("endless"))
        run_until_input_ends(is_mode("blocked") ? KINDS - 1 : 2);
    else
        for (size_t i = 0; i < KINDS; i++)
            pthread_join(start_caller(&kinds[i]), NULL);
}
