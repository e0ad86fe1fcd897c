/* A child queues numbered signals to its spinning parent, which must get each once and in order:
 * COUNT of them, or with 0, until standard input ends. Meanwhile the parent makes the calls that
 * wcprof has to repair, and checks their data. */
#include "target.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum {
    MOST_IN_FLIGHT = 2000
};
static volatile struct {
    int sent, received;
    bool over;
} * shared;

static void on_signal(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)context;
    if (info->si_code != SI_QUEUE || info->si_value.sival_int != shared->received++)
        abort();
}

static bool input_has_ended(void)
{
    return poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0) > 0;
}

static void send_signals(pid_t parent, int count)
{
    while (count ? shared->sent < count : !input_has_ended()) {
        if (shared->sent - shared->received < MOST_IN_FLIGHT)
            CHECK(!sigqueue(parent, SIGRTMIN, (union sigval){.sival_int = shared->sent++}));
        else
            usleep(100);
        /* Leave the parent's reads some peace. */
        if (!count && shared->sent % 16 == 0)
            usleep(200);
    }
    shared->over = true;
}

static void read_zeros(int zero)
{
    static char buffer[1 << 20];
    for (size_t at = 0; at < sizeof buffer; at += 4096)
        buffer[at] = 1;
    ssize_t got = read(zero, buffer, sizeof buffer);
    CHECK(got > 0);
    for (ssize_t at = 0; at < got; at += 4096)
        CHECK(buffer[at] == 0);
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    int count = (int)strtol(argv[1], NULL, 10), zero = open("/dev/zero", O_RDONLY);
    shared = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    sigaction(SIGRTMIN,
              &(struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART},
              NULL);
    pid_t parent = getpid();
    if (!fork()) {
        send_signals(parent, count);
        return 0;
    }
    say_ready();
    while (!shared->over)
        read_zeros(zero);
    int status;
    CHECK(wait(&status) > 0 && status == 0);
    CHECK(shared->received == shared->sent && shared->sent > 0);
}
