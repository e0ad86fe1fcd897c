/* Processes that wait on pipes, sockets, files and children. */
#include "scenario.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <net/if.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>

static char buffer[1 << 20] = "top secret";
static const char *argument;

static bool in_child(const char *name)
{
    return fork() == 0 && prctl(PR_SET_NAME, name) == 0;
}

static void *read_from(void *fd)
{
    CHECK(read((int)(intptr_t)fd, buffer, 1) >= 0);
    return NULL;
}

static void start_reader(const char *name, int fd)
{
    start_thread(name, read_from, (void *)(intptr_t)fd);
}

static void start_flood(void)
{
    int ends[2];
    CHECK(pipe(ends) == 0);
    if (in_child("flooder")) {
        close(ends[0]);
        CHECK(write(ends[1], buffer, sizeof buffer) > 0);
    }
    close(ends[1]);
}

static void full_pipe(void)
{
    start_flood();
    wait(NULL);
}

/* The other thread could still read the pipe. */
static void full_pipe_with_helper(void)
{
    start_flood();
    start_thread("helper", rest, NULL);
    wait(NULL);
}

static void on_alarm(int number)
{
    _exit(number);
}

static void full_pipe_with_alarm(void)
{
    signal(SIGALRM, on_alarm);
    alarm(3600);
    full_pipe();
}

static void own_pipe(void)
{
    int ends[2];
    CHECK(pipe(ends) == 0);
    read_from((void *)(intptr_t)ends[0]);
}

static void fifo(void)
{
    CHECK(mkfifo("queue", 0600) == 0);
    if (in_child("producer") && open("queue", O_WRONLY) >= 0)
        return;
    read_from((void *)(intptr_t)open("queue", O_RDONLY));
}

static void *accept_on(void *fd)
{
    for (;;)
        start_reader("handler", accept((int)(intptr_t)fd, NULL, NULL));
    return NULL;
}

/* In a network namespace of its own, the loopback device starts out down. */
static int bind_to_loopback(int type, struct sockaddr_in *address)
{
    int fd = socket(AF_INET, type, 0);
    struct ifreq device = {.ifr_name = "lo"};
    CHECK(ioctl(fd, SIOCGIFFLAGS, &device) == 0);
    if (!(device.ifr_flags & IFF_UP)) {
        device.ifr_flags |= IFF_UP;
        CHECK(ioctl(fd, SIOCSIFFLAGS, &device) == 0);
    }
    *address = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    CHECK(!bind(fd, (void *)address, sizeof *address) &&
          !getsockname(fd, (void *)address, &(socklen_t){sizeof *address}));
    printf("%d\n", ntohs(address->sin_port));
    fflush(stdout);
    return fd;
}

static int connect_to(int family, int type, const void *address, socklen_t size)
{
    int fd = socket(family, type, 0);
    CHECK(connect(fd, address, size) == 0);
    return fd;
}

/* Prints the TCP port, then the UDP port. */
static void sockets(void)
{
    struct sockaddr_in tcp_address, udp_address;
    struct sockaddr_un path = {AF_UNIX, "control.sock"};
    int tcp = bind_to_loopback(SOCK_STREAM, &tcp_address), local = socket(AF_UNIX, SOCK_STREAM, 0);
    int udp = bind_to_loopback(SOCK_DGRAM, &udp_address);
    CHECK(!bind(local, (void *)&path, sizeof path) && !listen(local, 1) && !listen(tcp, 1));
    if (in_child("client")) {
        CHECK(!close(tcp) && !close(udp) && !close(local));
        start_reader("tcp", connect_to(AF_INET, SOCK_STREAM, &tcp_address, sizeof tcp_address));
        start_reader("udp", connect_to(AF_INET, SOCK_DGRAM, &udp_address, sizeof udp_address));
        start_reader("unix", connect_to(AF_UNIX, SOCK_STREAM, &path, sizeof path));
        return;
    }
    start_thread("tcp-server", accept_on, (void *)(intptr_t)tcp);
    start_thread("unix-server", accept_on, (void *)(intptr_t)local);
}

static void both_read(void)
{
    int ends[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    int own = in_child("peer");
    close(ends[!own]);
    read_from((void *)(intptr_t)ends[own]);
}

static void *talk_to_itself(void *unused)
{
    int ends[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    while (send(ends[0], buffer, 1 << 16, 0) > 0 && recv(ends[1], buffer, 1 << 16, 0) > 0)
        continue;
    return unused;
}

static void *copy_zeros(void *unused)
{
    for (int fd = open("/dev/zero", O_RDONLY); read(fd, buffer, 1) == 1;)
        continue;
    return unused;
}

/* Neither ever blocks. */
static void busy_with_sockets(void)
{
    start_thread("spinner", talk_to_itself, NULL);
}

static void busy_with_files(void)
{
    start_thread("spinner", copy_zeros, NULL);
}

static int watched[2];

static void *in_poll(void *unused)
{
    poll((struct pollfd[]){{watched[0], POLLIN, 0}, {-1, POLLIN, 0}, {watched[1], POLLIN, 0}}, 3,
         3600000);
    return unused;
}

static void *in_select(void *unused)
{
    fd_set set = {0};
    FD_SET(watched[0], &set);
    FD_SET(watched[1], &set);
    select(watched[1] + 1, &set, NULL, NULL, NULL);
    return unused;
}

static void *in_epoll(void *unused)
{
    struct epoll_event event = {.events = EPOLLIN};
    int set = epoll_create1(0);
    epoll_ctl(set, EPOLL_CTL_ADD, watched[0], &event);
    epoll_ctl(set, EPOLL_CTL_ADD, watched[1], &event);
    while (epoll_wait(set, &event, 1, -1) < 0)
        continue;
    return unused;
}

static void *in_sleep(void *unused)
{
    nanosleep(&(struct timespec){.tv_sec = 1800}, NULL);
    return unused;
}

static void polls(void)
{
    watched[0] = bind_to_loopback(SOCK_STREAM, &(struct sockaddr_in){0});
    watched[1] = eventfd(0, 0);
    CHECK(listen(watched[0], 1) == 0);
    start_thread("poll", in_poll, NULL);
    start_thread("select", in_select, NULL);
    start_thread("epoll", in_epoll, NULL);
    start_thread("sleep", in_sleep, NULL);
}

static void *poll_for_answer(void *fd)
{
    poll(&(struct pollfd){(int)(intptr_t)fd, POLLIN, 0}, 1, 3600000);
    return NULL;
}

/* Nobody accepts the connection. */
static void polls_for_answer(void)
{
    struct sockaddr_in address;
    CHECK(listen(bind_to_loopback(SOCK_STREAM, &address), 1) == 0);
    watched[0] = connect_to(AF_INET, SOCK_STREAM, &address, sizeof address);
    watched[1] = eventfd(0, 0);
    start_thread("alone", poll_for_answer, (void *)(intptr_t)watched[0]);
    start_thread("poll", in_poll, NULL);
    start_thread("select", in_select, NULL);
    start_thread("epoll", in_epoll, NULL);
}

static void flock_of_parent(void)
{
    int fd = open("state.lock", O_RDWR | O_CREAT, 0600);
    CHECK(flock(fd, LOCK_EX) == 0);
    if (in_child("locker") && !close(fd))
        flock(open("state.lock", O_RDWR), LOCK_SH);
    wait(NULL);
}

static void lock_range(int fd, int command, off_t start)
{
    struct flock range = {.l_type = F_WRLCK, .l_start = start, .l_len = 10};
    CHECK(fcntl(fd, command, &range) == 0);
}

/* The process that took the first range is not in the way. */
static void lock_ranges(int command)
{
    atomic_int *arrived =
        mmap(NULL, sizeof *arrived, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    off_t start = in_child("bystander") ? 0 : in_child("holder") ? 10 : 15;
    int fd = open("table.db", O_RDWR | O_CREAT, 0600);
    if (start < 15)
        lock_range(fd, command, start);
    meet(arrived, 3);
    lock_range(fd, command, start);
}

static void posix_lock(void)
{
    lock_ranges(F_SETLKW);
}

static void ofd_lock(void)
{
    lock_ranges(F_OFD_SETLKW);
}

static int rest_in_child(void *unused)
{
    return rest(unused) != NULL;
}

FRAME void held_by_vfork(void)
{
    clone(rest_in_child, buffer + sizeof buffer, CLONE_VFORK | SIGCHLD, NULL);
}

/* The rest want a file whose filesystem stops answering between "opened" and a line of input. */
static int open_before_stall(void)
{
    int fd = open(argument, O_RDONLY);
    CHECK(fd >= 0 && write(STDOUT_FILENO, "opened\n", 7) == 7);
    read_from((void *)STDIN_FILENO);
    return fd;
}

static char *map_before_stall(void)
{
    char *bytes = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, open_before_stall(), 0);
    CHECK(bytes != MAP_FAILED);
    return bytes;
}

static void read_file(void)
{
    read_from((void *)(intptr_t)open_before_stall());
}

static void open_file(void)
{
    open_before_stall();
    CHECK(open(argument, O_RDONLY) >= 0);
}

static void touch_mapped_file(void)
{
    buffer[0] = *(volatile char *)map_before_stall();
}

int main(int argc, char **argv)
{
    static const Scenario scenarios[] = {
        SCENARIO(full_pipe),
        SCENARIO(full_pipe_with_helper),
        SCENARIO(full_pipe_with_alarm),
        SCENARIO(own_pipe),
        SCENARIO(fifo),
        SCENARIO(sockets),
        SCENARIO(both_read),
        SCENARIO(busy_with_sockets),
        SCENARIO(busy_with_files),
        SCENARIO(polls),
        SCENARIO(polls_for_answer),
        SCENARIO(flock_of_parent),
        SCENARIO(posix_lock),
        SCENARIO(ofd_lock),
        SCENARIO(held_by_vfork),
        SCENARIO(read_file),
        SCENARIO(open_file),
        SCENARIO(touch_mapped_file),
        {NULL, NULL},
    };
    argument = argv[argc - 1];
    return play(scenarios, argv[1]);
}
