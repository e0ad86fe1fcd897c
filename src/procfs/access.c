#include "procfs/access.h"

#include "base/error.h"
#include "base/fd.h"
#include "base/text.h"
#include "procfs/listing.h"
#include "procfs/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum {
    LEAST_DESCRIPTORS = 64
};

#define AS_ROOT "Run wcprof with sudo"

static const char *why_unreadable(const AccessFacts *facts)
{
    if (facts->yama_scope >= 3)
        return "kernel.yama.ptrace_scope is 3, which forbids ptrace to everyone. Set it lower in "
               "/etc/sysctl.d and reboot";
    if (facts->we_have_capability && facts->files_are_closed)
        return "its files in /proc are another user's. Give wcprof CAP_DAC_READ_SEARCH as well "
               "as CAP_SYS_PTRACE";
    if (facts->we_have_capability)
        return "a security policy (SELinux, AppArmor or a user namespace) denies ptrace. Run "
               "wcprof as root on the host, or allow ptrace in that policy";
    if (facts->we_are_root)
        return "wcprof lacks CAP_SYS_PTRACE, as root in a container does. Start the container with "
               "--cap-add=SYS_PTRACE, or run wcprof on the host";
    if (!facts->has_our_ids)
        return "it belongs to another user or group, or is setuid. " AS_ROOT;
    if (!facts->is_dumpable)
        return "it is not dumpable, having changed its ids or asked for that. " AS_ROOT;
    if (facts->has_more_capabilities)
        return "it has capabilities that wcprof lacks. " AS_ROOT;
    if (facts->yama_scope == 2)
        return "kernel.yama.ptrace_scope is 2, which demands CAP_SYS_PTRACE. " AS_ROOT;
    if (facts->yama_scope == 1)
        return "kernel.yama.ptrace_scope is 1, which allows only a process's ancestors. " AS_ROOT
               ", or launch the program with 'wcprof -- PROGRAM'";
    return "a security policy (SELinux, AppArmor or a user namespace) denies ptrace. " AS_ROOT;
}

static const char *why_refused(const AccessFacts *facts)
{
    if (facts->is_wcprof)
        return "it is this very wcprof. Give -p the id of another process";
    if (facts->is_kernel_thread)
        return "it is a kernel thread, with no user stack. Read its /proc/PID/stack, or use perf";
    if (facts->is_zombie)
        return "it has exited, and is a zombie until its parent waits for it. Profile the parent "
               "to see why that has not happened";
    if (!facts->readable)
        return why_unreadable(facts);
    if (facts->is_32_bit)
        return "it is a 32-bit program, and wcprof reads only 64-bit ones. Use a 64-bit build, or "
               "perf";
    return NULL;
}

bool access_judge(const AccessFacts *facts, GError **error)
{
    if (facts->is_hidden)
        return fail(error,
                    "cannot profile process %d: /proc is mounted with hidepid, which hides the "
                    "processes that wcprof may not trace. " AS_ROOT,
                    facts->pid);
    if (!facts->exists)
        return fail(error,
                    "there is no process %d. Find its id with ps or pgrep, in the container "
                    "where wcprof runs",
                    facts->pid);
    const char *cause = why_refused(facts);
    return !cause ||
           fail(error, "cannot profile process %d (%s): %s", facts->pid, facts->name, cause);
}

/* The field lists the real, effective, saved and filesystem id. */
static bool ids_are(const char *status, const char *key, unsigned id)
{
    g_autofree char *expected = g_strdup_printf("%u\t%u\t%u\t", id, id, id);
    const char *field = proc_field(status, key);
    return field && g_str_has_prefix(field, expected);
}

static int yama_scope(void)
{
    g_autofree char *text = NULL;
    g_file_get_contents("/proc/sys/kernel/yama/ptrace_scope", &text, NULL, NULL);
    return text ? g_ascii_digit_value(text[0]) : 0;
}

/* A leader that has exited shows nothing, so ask a thread that lives. */
static pid_t live_thread(pid_t pid, ThreadStat *stat)
{
    g_autoptr(GArray) tids = stat->dead ? proc_list_later_threads(pid, 1) : NULL;
    for (size_t i = 0; tids && i < tids->len; i++)
        if (proc_read_stat(pid, g_array_index(tids, pid_t, i), stat) && !stat->dead)
            return g_array_index(tids, pid_t, i);
    return pid;
}

static void gather_rights(AccessFacts *facts, pid_t tid)
{
    g_autofree char *theirs = proc_read(facts->pid, tid, "status", NULL);
    g_autofree char *ours = proc_read(getpid(), getpid(), "status", NULL);
    if (!theirs || !ours)
        return;
    int64_t our_capabilities = proc_field_number(ours, "CapEff", 16);
    facts->has_our_ids = ids_are(theirs, "Uid", getuid()) && ids_are(theirs, "Gid", getgid());
    facts->has_more_capabilities = proc_field_number(theirs, "CapPrm", 16) & ~our_capabilities;
    facts->we_are_root = !geteuid();
    facts->we_have_capability = our_capabilities >> CAP_SYS_PTRACE & 1;
    facts->yama_scope = yama_scope();

    /* The files of a process that is not dumpable belong to root. */
    g_auto(Fd) fd = proc_open(facts->pid, tid, "stat", O_RDONLY);
    struct stat file;
    facts->is_dumpable = !fstat(fd, &file) && file.st_uid == getuid();
    facts->files_are_closed =
        !facts->is_dumpable &&
        !(our_capabilities & (1 << CAP_DAC_READ_SEARCH | 1 << CAP_DAC_OVERRIDE));
}

/* This file takes the same permission as attaching does, and disturbs nothing. */
static bool is_readable(pid_t pid, pid_t tid)
{
    g_autofree char *probe = proc_read(pid, tid, "syscall", NULL);
    return probe || (errno != EPERM && errno != EACCES);
}

static bool read_leader(pid_t *pid, ThreadStat *stat)
{
    if (!proc_read_stat(*pid, *pid, stat))
        return false;
    if (!proc_is_other_thread(stat))
        return true;
    g_autofree char *status = proc_read(*pid, *pid, "status", NULL);
    if (status)
        *pid = (pid_t)proc_field_number(status, "Tgid", 10);
    return status && proc_read_stat(*pid, *pid, stat);
}

bool access_check(pid_t *pid, GError **error)
{
    ThreadStat stat = {0};
    bool exists = read_leader(pid, &stat);
    Absence absence = exists ? ABSENCE_GONE : proc_absence(*pid, *pid);
    if (absence == ABSENCE_UNKNOWN)
        return fail_errno(error, "cannot read /proc/%d", *pid);
    g_autofree char *name = text_printable(stat.name);
    AccessFacts facts = {*pid, name, exists, .is_hidden = absence == ABSENCE_HIDDEN};
    if (exists) {
        pid_t tid = live_thread(*pid, &stat);
        facts.readable = is_readable(*pid, tid);
        if (!facts.readable && error)
            gather_rights(&facts, tid);
        facts.is_wcprof = *pid == getpid();
        facts.is_kernel_thread = stat.flags & THREAD_OF_KERNEL;
        facts.is_zombie = stat.dead;
        facts.is_32_bit = stat.stack_start && stat.stack_start <= UINT32_MAX;
    }
    return access_judge(&facts, error);
}

bool access_check_proc(GError **error)
{
    struct rlimit limit;
    if (!getrlimit(RLIMIT_NOFILE, &limit) && limit.rlim_max < LEAST_DESCRIPTORS)
        return fail(error,
                    "wcprof needs %d descriptors, and may open only %d. Raise that with ulimit -n",
                    LEAST_DESCRIPTORS, (int)limit.rlim_max);
    g_autofree char *status = NULL;
    g_autoptr(GError) cause = NULL;
    if (!g_file_get_contents("/proc/self/status", &status, NULL, &cause) &&
        cause->code != G_FILE_ERROR_NOENT)
        return fail(error, "%s", cause->message);
    /* It lists our id in each namespace from that of /proc inwards. */
    g_autoptr(GArray) ids = proc_parse_ids(proc_field(status ?: "", "NSpid") ?: "");
    if (status && ids->len <= 1)
        return true;
    return fail(error,
                "/proc is missing or from another PID namespace, so its ids are not wcprof's. "
                "Mount this namespace's own, as 'unshare --mount-proc' and 'nsenter --mount' "
                "do, or with 'mount -t proc proc /proc'");
}

bool access_is_limited_by_hidepid(void)
{
    ThreadStat first;
    return !proc_read_stat(1, 1, &first) && proc_absence(1, 1) == ABSENCE_HIDDEN;
}
