#include "session/signal_relay.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/fd.h"
#include "procfs/proc.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

/* Without "wcprof" in it, or `pkill wcprof` would look like a signal to the group. */
#define WITNESS_NAME "witness"

enum {
    ANSWER_WAIT_MS = 5000
};

/* systemd signals a service's processes one after the other. */
static const int64_t LATE_SIGNAL_NS = 50 * NS_PER_MS;

typedef struct {
    unsigned serial;
    Signal signal;
} Question;

/* The witness sends one for each signal of that number that it finds from another sender, and
 * then a last one. */
typedef struct {
    unsigned serial;
    enum {
        SAW_ANOTHER,
        SAW_IT,
        SAW_NO_MORE
    } finding;
    pid_t sender;
} Answer;

static bool take_pending(int number, int64_t wait_ns, siginfo_t *info)
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    struct timespec timeout = timespec_from_ns(wait_ns);
    return sigtimedwait(&one, info, &timeout) == number;
}

static _Noreturn void run_witness(Fd fd, size_t own_words_size)
{
    prctl(PR_SET_NAME, WITNESS_NAME);
    /* The program's words stay, so that a `pkill -f` that finds it finds the witness too. */
    strncpy(program_invocation_name, WITNESS_NAME, own_words_size - 1);
    dup2(fd, 0);
    closefrom(1);
    for (Question question; read(0, &question, sizeof question) == sizeof question;) {
        const Signal *signal = &question.signal;
        int64_t wait_ns = signal->meaning == SIGNAL_TO_END ? LATE_SIGNAL_NS : 0;
        Answer answer = {.serial = question.serial};
        do {
            siginfo_t info = {0};
            bool found = take_pending(signal->number, wait_ns, &info);
            answer.sender = info.si_pid;
            answer.finding = !found                          ? SAW_NO_MORE
                             : info.si_pid == signal->sender ? SAW_IT
                                                             : SAW_ANOTHER;
            send(0, &answer, sizeof answer, MSG_NOSIGNAL);
        } while (answer.finding == SAW_ANOTHER);
    }
    _exit(0);
}

/* How much of wcprof's command line comes before the program's. */
static size_t measure_own_words(char **argv)
{
    size_t size = 0;
    g_free(proc_read(getpid(), getpid(), "cmdline", &size));
    for (; *argv; argv++)
        size -= MIN(size, strlen(*argv) + 1);
    return MAX(size, 1);
}

bool signal_relay_start(SignalRelay *relay, pid_t program, char **argv, GError **error)
{
    size_t own_words_size = measure_own_words(argv);
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
        return fail_errno(error, "cannot launch %s", argv[0]);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    /* A fork with no exit signal, which marks it as a helper and not an orphan of the program. */
    pid_t witness = (pid_t)syscall(SYS_clone, 0, 0, 0, 0, 0);
    if (!witness)
        run_witness(ends[1], own_words_size);
    bool started = witness > 0 || fail_errno(error, "cannot launch %s", argv[0]);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    close(ends[1]);
    if (started)
        *relay =
            (SignalRelay){program, witness, ends[0], 0, g_array_new(false, false, sizeof(Signal))};
    else
        close(ends[0]);
    return started;
}

void signal_relay_clear(SignalRelay *relay)
{
    if (!relay->witness)
        return;
    close(relay->fd);
    kill(relay->witness, SIGKILL);
    waitpid(relay->witness, NULL, __WALL);
    g_array_unref(relay->unmatched);
    *relay = (SignalRelay){0};
}

static bool ask_witness(SignalRelay *relay, const Signal *signal)
{
    /* SIGSTOP may have gone to the group, and SIGCONT to wcprof alone. */
    siginfo_t stop = {0};
    waitid(P_PID, relay->witness, &stop, WSTOPPED | WNOHANG | __WALL);
    if (stop.si_pid)
        kill(relay->witness, SIGCONT);

    Question question = {++relay->questions, *signal};
    send(relay->fd, &question, sizeof question, MSG_NOSIGNAL | MSG_DONTWAIT);
    Answer answer;
    while (TEMP_FAILURE_RETRY(poll(&(struct pollfd){relay->fd, POLLIN, 0}, 1, ANSWER_WAIT_MS)) >
               0 &&
           read(relay->fd, &answer, sizeof answer) == sizeof answer) {
        if (answer.serial != question.serial)
            continue;
        if (answer.finding != SAW_ANOTHER)
            return answer.finding == SAW_IT;
        Signal other = {.number = signal->number, .sender = answer.sender};
        g_array_append_val(relay->unmatched, other);
    }
    return false;
}

static bool take_unmatched(SignalRelay *relay, const Signal *signal)
{
    for (guint i = 0; i < relay->unmatched->len; i++) {
        const Signal *kept = &g_array_index(relay->unmatched, Signal, i);
        if (kept->number == signal->number && kept->sender == signal->sender) {
            g_array_remove_index(relay->unmatched, i);
            return true;
        }
    }
    return false;
}

/* wcprof's copy may have merged with another signal. If the witness's copy were kept, it would
 * hide that sender's next signal to wcprof alone. */
static void forget_unless_pending(SignalRelay *relay)
{
    sigset_t pending;
    sigpending(&pending);
    for (guint i = relay->unmatched->len; i-- > 0;)
        if (!sigismember(&pending, g_array_index(relay->unmatched, Signal, i).number))
            g_array_remove_index(relay->unmatched, i);
}

bool signal_relay_went_to_group(SignalRelay *relay, const Signal *signal)
{
    bool went_to_group = take_unmatched(relay, signal) || ask_witness(relay, signal);
    /* timeout(1) signals its child and then the group. In the program the two would have merged. */
    if (went_to_group && signal->number < SIGRTMIN)
        take_pending(signal->number, 0, NULL);
    forget_unless_pending(relay);
    return went_to_group;
}

void signal_relay_pass_on(const SignalRelay *relay, const Signal *signal, bool went_to_group)
{
    pid_t group = getpgid(relay->program);
    if (!went_to_group && signal->is_queued)
        sigqueue(relay->program, signal->number, signal->value);
    else if (!went_to_group)
        kill(relay->program, signal->number);
    /* The program has left our group for one of its own. Without wcprof it would have led ours, so
     * the signal would have reached it. */
    else if (group == relay->program && getpgrp() == getpid())
        killpg(group, signal->number);
}
