#include "capture/ptrace/tracer.h"

#include "base/fd.h"
#include "capture/ptrace/tracer_loop.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum {
    MAILBOX_ROOM = 4096,
    SHARED_SIZE = MAILBOX_ROOM + 2 * RING_ROOM,
    EXIT_PATIENCE_MS = 200,
};

static void mailbox_free(Mailbox *mailbox)
{
    for (int end = 0; end < 2; end++) {
        fd_close(&mailbox->requests.bell[end]);
        fd_close(&mailbox->reports.bell[end]);
    }
    munmap(mailbox, SHARED_SIZE);
}

static Mailbox *mailbox_new(void)
{
    Mailbox *mailbox = mmap(NULL, SHARED_SIZE, PROT_READ | PROT_WRITE,
                            MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mailbox == MAP_FAILED)
        return NULL;
    char *rings = (char *)mailbox + MAILBOX_ROOM;
    *mailbox = (Mailbox){
        .requests = {ring_at(rings), {-1, -1}},
        .reports = {ring_at(rings + RING_ROOM), {-1, -1}},
        .program_status = -1,
    };
    if (!pipe2(mailbox->requests.bell, O_CLOEXEC) &&
        !pipe2(mailbox->reports.bell, O_CLOEXEC | O_NONBLOCK))
        return mailbox;
    mailbox_free(mailbox);
    return NULL;
}

/* `pkill -9 wcprof` must miss the one process that has to survive it, and so must `pkill -f`. */
static void take_own_name(void)
{
    const char name[] = "wcp-tracer";
    size_t length;
    g_autofree char *command = proc_read(getpid(), getpid(), "cmdline", &length);
    if (command && !strcmp(command, program_invocation_name)) {
        memset(program_invocation_name, 0, length);
        g_strlcpy(program_invocation_name, name, length);
    }
    prctl(PR_SET_NAME, name);
}

static void close_all_but(int one, int other)
{
    for (int fd = 0; fd < MAX(one, other); fd++)
        if (fd != MIN(one, other))
            close(fd);
    closefrom(MAX(one, other) + 1);
}

static void part_from_wcprof(const Mailbox *mailbox)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    setsid();
    close_all_but(mailbox->requests.bell[0], mailbox->reports.bell[1]);
    G_GNUC_UNUSED int ignored = chdir("/");
    take_own_name();
}

static _Noreturn void serve(Mailbox *mailbox)
{
    tracer_loop_run(mailbox);
    _exit(0);
}

/* Returns in both processes. */
static Tracer *split(void)
{
    Mailbox *mailbox = mailbox_new();
    if (!mailbox)
        return NULL;
    pid_t pid = (pid_t)syscall(SYS_clone, 0, NULL, NULL, NULL, NULL);
    if (pid < 0) {
        mailbox_free(mailbox);
        return NULL;
    }
    /* Who can write to the mailbox commands the tracer, so no other child may have it. */
    madvise(mailbox, SHARED_SIZE, MADV_DONTFORK);
    if (pid) {
        close(mailbox->requests.bell[0]);
        close(mailbox->reports.bell[1]);
    }
    return g_memdup2(&(Tracer){pid, mailbox, -1}, sizeof(Tracer));
}

Tracer *tracer_start(void)
{
    Tracer *tracer = split();
    if (!tracer || tracer->pid)
        return tracer;
    part_from_wcprof(tracer->mailbox);
    serve(tracer->mailbox);
}

void tracer_end(Tracer *tracer)
{
    Mailbox *mailbox = tracer->mailbox;
    close(mailbox->requests.bell[1]);
    struct pollfd hang_up = {mailbox->reports.bell[0], 0, 0};
    if (poll(&hang_up, 1, EXIT_PATIENCE_MS) > 0)
        waitpid(tracer->pid, NULL, __WALL);
    close(mailbox->reports.bell[0]);
    munmap(mailbox, SHARED_SIZE);
    g_free(tracer);
}

/* The caller's CPU is awake and warm, and it is not the one that the target needs. */
static void bind_to_own_cpu(Tracer *tracer)
{
    int cpu = sched_getcpu();
    if (cpu == tracer->cpu)
        return;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    sched_setaffinity(tracer->pid, sizeof one, &one);
    tracer->cpu = cpu;
}

void tracer_wake(Tracer *tracer)
{
    Inbox *requests = &tracer->mailbox->requests;
    if (requests->wants_bell) {
        bind_to_own_cpu(tracer);
        inbox_ring(requests);
    }
}

bool tracer_must_be_ancestor(void)
{
    g_autofree char *scope = NULL, *status = NULL;
    return g_file_get_contents("/proc/sys/kernel/yama/ptrace_scope", &scope, NULL, NULL) &&
           scope[0] == '1' && (status = proc_read(getpid(), getpid(), "status", NULL)) &&
           !(proc_field_number(status, "CapEff", 16) >> CAP_SYS_PTRACE & 1);
}

pid_t tracer_fork(Tracer **tracer)
{
    *tracer = split();
    if (!*tracer)
        return -1;
    Mailbox *mailbox = (*tracer)->mailbox;
    if ((*tracer)->pid) {
        struct pollfd forked = {mailbox->reports.bell[0], POLLIN, 0};
        TEMP_FAILURE_RETRY(poll(&forked, 1, -1));
        errno = EAGAIN;
        return mailbox->program ? mailbox->program : -1;
    }
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t program = fork();
    if (!program)
        return 0;
    /* The program runs once wcprof has heard of it, and may at once signal its group. */
    part_from_wcprof(mailbox);
    mailbox->program = program;
    inbox_ring(&mailbox->reports);
    serve(mailbox);
}

bool tracer_program_has_exited(const Tracer *tracer, int *wait_status)
{
    int status = tracer->mailbox->program_status;
    *wait_status = MAX(status, 0);
    return status >= 0;
}

int tracer_program_stop_signal(const Tracer *tracer)
{
    /* The tracer may not have heard yet that the program has been continued. */
    pid_t pid = tracer->mailbox->program;
    int signal = tracer->mailbox->program_stop_signal;
    ThreadStat stat;
    return signal && proc_read_stat(pid, pid, &stat) && stat.letter == 'T' ? signal : 0;
}
