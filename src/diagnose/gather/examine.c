#include "diagnose/gather/examine.h"

#include "diagnose/gather/child_wait.h"
#include "diagnose/gather/descriptor_wait.h"
#include "diagnose/gather/file_wait.h"
#include "diagnose/gather/futex_wait.h"
#include "diagnose/gather/poll_wait.h"
#include "diagnose/gather/runtime_wait.h"
#include "diagnose/gather/semaphore_wait.h"
#include "diagnose/gather/sleep_wait.h"
#include "diagnose/stack_clues.h"

#include <signal.h>
#include <sys/syscall.h>

static void examine_events(const Inquiry *inquiry, Wait *wait)
{
    examine_other(inquiry, wait);
    wait->takes_input = true;
}

/* A form's Wait starts as `usual`, and its examiner refines it. */
static const struct {
    Wait usual;
    Examiner *examine;
    Requester *request;
} forms[FORM_COUNT] = {
    [FORM_OTHER] = {{.concern = CONCERN_HELD_UP}, examine_other, NULL},
    [FORM_EVENTS] = {{0}, examine_events, NULL},
    [FORM_READ] = {{.verb = "read from"}, examine_descriptor, NULL},
    [FORM_ACCEPT] = {{.verb = "accept on"}, examine_descriptor, NULL},
    [FORM_WRITE] = {{.concern = CONCERN_HELD_UP, .verb = "write to"}, examine_descriptor, NULL},
    [FORM_CONNECT] = {{.concern = CONCERN_HELD_UP, .verb = "connect to"}, examine_descriptor, NULL},
    [FORM_SPLICE] = {{0}, examine_splice, NULL},
    [FORM_SYNC] = {{.concern = CONCERN_HELD_UP, .verb = "sync"}, examine_descriptor, NULL},
    [FORM_PATH] = {{WAIT_FILE, CONCERN_HELD_UP, .verb = "wait in"}, examine_path, request_path},
    [FORM_PATH_AT] = {{WAIT_FILE, CONCERN_HELD_UP, .verb = "wait in"}, examine_path, request_path},
    [FORM_POLL] = {{WAIT_POLL, .verb = "poll"}, examine_poll, request_poll},
    [FORM_SELECT] = {{WAIT_POLL, .verb = "poll"}, examine_select, request_select},
    [FORM_EPOLL] = {{WAIT_POLL, .verb = "poll"}, examine_epoll, request_epoll},
    [FORM_FUTEX] = {{WAIT_FUTEX, .verb = "wait for"}, examine_futex, request_futex},
    [FORM_FUTEX2] = {{WAIT_FUTEX, .verb = "wait for"}, examine_futex, request_futex},
    [FORM_FUTEX_VECTOR] = {{WAIT_FUTEX, CONCERN_PARKED, .verb = "wait for"},
                           examine_futex_vector,
                           request_futex_vector},
    [FORM_SEMOP] = {{WAIT_SEMAPHORE, CONCERN_HELD_UP, .verb = "wait for"},
                    examine_semop,
                    request_semop},
    [FORM_FLOCK] = {{.concern = CONCERN_HELD_UP}, examine_file_lock, NULL},
    [FORM_FCNTL] = {{.concern = CONCERN_HELD_UP}, examine_file_lock, request_file_lock},
    [FORM_WAIT4] = {{WAIT_CHILD, CONCERN_DEFERS, .verb = "wait for"}, examine_wait4, NULL},
    [FORM_WAITID] = {{WAIT_CHILD, CONCERN_DEFERS, .verb = "wait for"}, examine_waitid, NULL},
    [FORM_VFORK] = {{WAIT_CHILD, CONCERN_HELD_UP, .verb = "wait for"}, examine_vfork, NULL},
    [FORM_SLEEP] = {{WAIT_SLEEP, CONCERN_PARKED, .verb = "sleep"}, examine_sleep, request_sleep},
    [FORM_SIGNAL] = {{WAIT_SIGNAL, .verb = "wait for", .noun = "a signal"}, NULL, NULL},
};

static bool is_in_a_call(const Inquiry *inquiry)
{
    ThreadState state = inquiry->thread->labels.state;
    return state != STATE_RUNNING && state != STATE_STOPPED && !inquiry->process->freezer;
}

/* After a stop or a signal, a futex wait, a poll or a sleep goes on as restart_syscall, with its
 * arguments as they were. The kernel's stack leaves out the functions of a sleep. */
static int call_before_restart(const Inquiry *inquiry)
{
    g_autoptr(KernelPlace) place = kernel_place_read(inquiry->pid, inquiry->tid);
    const CallPath *path = inquiry->thread->path;
    if (place->lines[0] ? kernel_place_has(place, "poll") : stack_mentions(path, "poll"))
        return POLL_CALL;
    if (place->lines[0] ? kernel_place_has(place, "futex") : !stack_mentions(path, "sleep"))
        return SYS_futex;
    /* The first argument is a clock's id, or a pointer. */
    return (int64_t)inquiry->call.args[0] < 4096 ? SYS_clock_nanosleep : SYS_nanosleep;
}

Inquiry inquiry_begin(Lookups *lookups, const ThreadEvidence *thread, Peeks *peeks)
{
    const TrackedThread *sampled = thread->sampled;
    pid_t pid = sampled->labels.pid, tid = sampled->labels.tid;
    Inquiry inquiry = {lookups,
                       lookups_process(lookups, pid, tid),
                       thread->process,
                       sampled,
                       pid,
                       tid,
                       .call = sampled->call,
                       .activity = &thread->activity};
    if (inquiry.call.number == SYS_restart_syscall)
        inquiry.call.number = call_before_restart(&inquiry);
    inquiry.form = syscall_info(inquiry.call.number)->form;
    if (is_in_a_call(&inquiry) && forms[inquiry.form].request)
        forms[inquiry.form].request(&inquiry, peeks);
    return inquiry;
}

static Wait halted_wait(const Inquiry *inquiry)
{
    if (inquiry->process->freezer) {
        Wait wait = {WAIT_FROZEN, .verb = "are frozen in", .noun = "cgroup"};
        wait_set_object(&wait, "%s", inquiry->process->freezer);
        return wait;
    }
    if (inquiry->thread->labels.state == STATE_RUNNING)
        return (Wait){WAIT_NONE, .verb = "run"};
    g_autofree char *status = proc_read(inquiry->pid, inquiry->tid, "status", NULL);
    pid_t tracer = (pid_t)proc_field_number(status, "TracerPid", 10);
    Wait wait = {WAIT_STOPPED, .verb = "are stopped by",
                 .noun = tracer > 0 ? "tracer" : "a signal"};
    if (tracer > 0)
        inquiry_add_party(inquiry, &wait, tracer, 0);
    return wait;
}

static Wait blocked_wait(const Inquiry *inquiry)
{
    const TrackedThread *thread = inquiry->thread;
    Wait wait = forms[inquiry->form].usual;
    wait.timeout = call_has_timeout(&inquiry->call) ? TIMEOUT_SET : TIMEOUT_NONE;
    if (!thread->pc) { /* a worker of the kernel's, as for io_uring; or it was never caught */
        wait.concern = CONCERN_PARKED;
        examine_other(inquiry, &wait);
    } else if (inquiry->call.number == NO_SYSCALL) {
        examine_page_fault(inquiry, &wait);
    } else if (inquiry->form == FORM_OTHER && thread->descriptor[0]) {
        examine_descriptor(inquiry, &wait);
    } else if (forms[inquiry->form].examine) {
        forms[inquiry->form].examine(inquiry, &wait);
    }

    const char *database_lock = stack_database_wait(thread->path);
    if (database_lock) {
        Timeout timeout = wait.timeout;
        wait_clear(&wait);
        wait = (Wait){WAIT_LOCK, CONCERN_HELD_UP, timeout, "wait for", .noun = database_lock};
    }
    if (thread->labels.state == STATE_UNINTERRUPTIBLE) {
        wait.concern = CONCERN_STUCK;
        wait.conclusive &= inquiry->form == FORM_VFORK;
    } else if (inquiry->process->stat.caught_signals & SIGNAL_BIT(SIGALRM) && !wait.address &&
               wait.timeout == TIMEOUT_NONE) {
        wait.timeout = TIMEOUT_UNKNOWN; /* a lock is tried again after a signal; these fail */
    }
    return wait;
}

Wait inquiry_conclude(const Inquiry *inquiry)
{
    Wait wait = is_in_a_call(inquiry) ? blocked_wait(inquiry) : halted_wait(inquiry);
    if (wait.kind != WAIT_FROZEN && wait.concern != CONCERN_STUCK)
        examine_runtime(inquiry, &wait);
    return wait;
}
