#include "diagnose/examine.h"

#include "base/clock.h"
#include "base/text.h"

#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum {
    WAITID_PIDFD = 3
};

bool waits_in(const Inquiry *inquiry, const char *pattern)
{
    g_autofree char *wchan = proc_read(inquiry->pid, inquiry->tid, "wchan", NULL);
    return wchan && g_regex_match_simple(pattern, wchan, 0, 0);
}

static void request_sleep(Inquiry *inquiry, Peeks *peeks)
{
    uint64_t address = inquiry->call.args[syscall_info(inquiry->call.number)->limit_argument];
    inquiry->peeks[0] = request_memory(inquiry, peeks, address, sizeof(struct timespec));
}

/* What a time namespace adds to a clock, in whole seconds. */
static int64_t clock_offset_ns(pid_t pid, clockid_t clock)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/timens_offsets", pid);
    g_autofree char *text = NULL;
    const char *name = clock == CLOCK_MONOTONIC ? "monotonic" : "boottime";
    if ((clock != CLOCK_MONOTONIC && clock != CLOCK_BOOTTIME) ||
        !g_file_get_contents(path, &text, NULL, NULL) || !strstr(text, name))
        return 0;
    return g_ascii_strtoll(strstr(text, name) + strlen(name), NULL, 10) * NS_PER_S;
}

static void examine_sleep(const Inquiry *inquiry, Wait *wait)
{
    const int64_t century_s = INT64_C(100) * 365 * 24 * 3600;
    const struct timespec *time = peeked(inquiry, 0);
    if (!time || time->tv_sec < 0 || time->tv_sec > century_s || time->tv_nsec < 0 ||
        time->tv_nsec >= NS_PER_S)
        return;
    wait->sleep_ns = time->tv_sec * NS_PER_S + time->tv_nsec;
    bool absolute =
        inquiry->call.number == SYS_clock_nanosleep && inquiry->call.args[1] & TIMER_ABSTIME;
    if (absolute) {
        clockid_t clock = (clockid_t)inquiry->call.args[0];
        if (clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID) {
            wait->sleep_ns = 0;
            return;
        }
        int64_t now_ns = clock_read_ns(clock) + clock_offset_ns(inquiry->pid, clock) -
                         clock_offset_ns(getpid(), clock);
        wait->sleep_ns = MAX(wait->sleep_ns - now_ns, 0);
    }
    wait_set_object(wait, "for %s%s", absolute ? "another " : "",
                    text_duration(wait->sleep_ns).text);
}

static void add_children(const Inquiry *inquiry, Wait *wait, pid_t only)
{
    const GArray *children = process_children(inquiry->process);
    for (unsigned i = 0; i < children->len; i++)
        if (!only || g_array_index(children, pid_t, i) == only)
            scene_add_party(inquiry->scene, wait, g_array_index(children, pid_t, i), 0);
    wait->conclusive = wait->parties != NULL;
    wait->noun = wait->parties ? "child" : "a child";
}

static void add_child_by_id(const Inquiry *inquiry, Wait *wait, pid_t inner_id)
{
    add_children(inquiry, wait, process_find_child(inquiry->process, inner_id) ?: -1);
}

/* A wait for a process group is taken as one for any child, which never proves too much. */
static void examine_wait4(const Inquiry *inquiry, Wait *wait)
{
    pid_t id = (pid_t)inquiry->call.args[0];
    if (id > 0)
        add_child_by_id(inquiry, wait, id);
    else
        add_children(inquiry, wait, 0);
}

static void examine_waitid(const Inquiry *inquiry, Wait *wait)
{
    int type = (int)inquiry->call.args[0], id = (int)inquiry->call.args[1];
    g_autofree char *pidfd =
        type == WAITID_PIDFD ? read_fdinfo(inquiry->pid, inquiry->tid, id) : NULL;
    if (type == P_PID)
        add_child_by_id(inquiry, wait, id);
    else
        add_children(inquiry, wait, pidfd ? proc_field_number(pidfd, "Pid", 10) : 0);
}

static void examine_other(const Inquiry *inquiry, Wait *wait)
{
    const char *name = inquiry->thread->labels.syscall;
    *wait = (Wait){WAIT_OTHER, wait->concern, wait->timeout, .verb = "wait in"};
    wait_set_object(wait, "%s", name[0] ? name : "the kernel");
}

/* The child that has yet to exec is the thread's newest. */
static void examine_vfork(const Inquiry *inquiry, Wait *wait)
{
    g_autofree char *text = proc_read(inquiry->pid, inquiry->tid, "children", NULL);
    g_autoptr(GArray) children = proc_parse_ids(text ?: "");
    pid_t child = children->len ? g_array_index(children, pid_t, children->len - 1) : 0;
    if (!child || !waits_in(inquiry, "vfork|kernel_clone|do_fork")) {
        examine_other(inquiry, wait);
        return;
    }
    add_children(inquiry, wait, child);
    wait->remark = g_strdup("to exec or exit after vfork");
}

/* A form's Wait starts as `usual`, and its examiner refines it. */
static const struct {
    Wait usual;
    Examiner *examine;
    Requester *request;
} forms[FORM_COUNT] = {
    [FORM_OTHER] = {{.concern = CONCERN_HELD_UP}, examine_other, NULL},
    [FORM_EVENTS] = {{0}, examine_other, NULL},
    [FORM_READ] = {{.verb = "read from"}, examine_descriptor, NULL},
    [FORM_ACCEPT] = {{.verb = "accept on"}, examine_descriptor, NULL},
    [FORM_WRITE] = {{.concern = CONCERN_HELD_UP, .verb = "write to"}, examine_descriptor, NULL},
    [FORM_CONNECT] = {{.concern = CONCERN_HELD_UP, .verb = "connect to"}, examine_descriptor, NULL},
    [FORM_SYNC] = {{.concern = CONCERN_HELD_UP, .verb = "sync"}, examine_descriptor, NULL},
    [FORM_PATH] = {{WAIT_FILE, CONCERN_HELD_UP, .verb = "wait in"}, examine_path, request_path},
    [FORM_PATH_AT] = {{WAIT_FILE, CONCERN_HELD_UP, .verb = "wait in"}, examine_path, request_path},
    [FORM_POLL] = {{WAIT_POLL, .verb = "poll"}, examine_poll, request_poll},
    [FORM_SELECT] = {{WAIT_POLL, .verb = "poll"}, examine_select, request_select},
    [FORM_EPOLL] = {{WAIT_POLL, .verb = "poll"}, examine_epoll, request_epoll},
    [FORM_FUTEX] = {{WAIT_FUTEX, .verb = "wait for"}, examine_futex, request_futex},
    [FORM_FLOCK] = {{.concern = CONCERN_HELD_UP}, examine_file_lock, NULL},
    [FORM_FCNTL] = {{.concern = CONCERN_HELD_UP}, examine_file_lock, request_file_lock},
    [FORM_WAIT4] = {{WAIT_CHILD, CONCERN_DEFERS, .verb = "wait for"}, examine_wait4, NULL},
    [FORM_WAITID] = {{WAIT_CHILD, CONCERN_DEFERS, .verb = "wait for"}, examine_waitid, NULL},
    [FORM_VFORK] = {{WAIT_CHILD, CONCERN_HELD_UP, .verb = "wait for"}, examine_vfork, NULL},
    [FORM_SLEEP] = {{WAIT_SLEEP, .verb = "sleep"}, examine_sleep, request_sleep},
    [FORM_SIGNAL] = {{WAIT_SIGNAL, .verb = "wait for", .noun = "a signal"}, NULL, NULL},
};

static bool is_in_a_call(const Inquiry *inquiry)
{
    ThreadState state = inquiry->thread->labels.state;
    return state != STATE_RUNNING && state != STATE_STOPPED && !inquiry->process->freezer;
}

Inquiry inquiry_begin(Scene *scene, const TrackedThread *thread, Peeks *peeks)
{
    pid_t pid = thread->labels.pid, tid = thread->labels.tid;
    Inquiry inquiry = {
        scene, scene_process(scene, pid, tid), thread, pid, tid, .call = thread->call};
    if (inquiry.call.number == SYS_restart_syscall) {
        g_autofree char *wchan = proc_read(pid, tid, "wchan", NULL);
        inquiry.call.number = call_before_restart(&inquiry.call, wchan ?: "");
    }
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
        scene_add_party(inquiry->scene, &wait, tracer, 0);
    return wait;
}

Wait inquiry_conclude(const Inquiry *inquiry)
{
    if (!is_in_a_call(inquiry))
        return halted_wait(inquiry);
    const TrackedThread *thread = inquiry->thread;
    Wait wait = forms[inquiry->form].usual;
    wait.timeout = call_has_timeout(&inquiry->call) ? TIMEOUT_SET : TIMEOUT_NONE;
    if (!thread->pc) { /* a worker of the kernel's, as for io_uring; or it was never caught */
        wait.concern = CONCERN_NONE;
        examine_other(inquiry, &wait);
    } else if (inquiry->call.number == NO_SYSCALL) {
        examine_page_fault(inquiry, &wait);
    } else if (inquiry->form == FORM_OTHER && thread->descriptor[0]) {
        examine_descriptor(inquiry, &wait);
    } else if (forms[inquiry->form].examine) {
        forms[inquiry->form].examine(inquiry, &wait);
    }

    if (thread->labels.state == STATE_UNINTERRUPTIBLE) {
        wait.concern = CONCERN_STUCK;
        wait.conclusive &= inquiry->form == FORM_VFORK;
    } else if (inquiry->process->stat.caught_signals & SIGNAL_BIT(SIGALRM) &&
               inquiry->form != FORM_FUTEX && wait.timeout == TIMEOUT_NONE) {
        wait.timeout = TIMEOUT_UNKNOWN; /* a lock is tried again after a signal; these fail */
    }
    return wait;
}
