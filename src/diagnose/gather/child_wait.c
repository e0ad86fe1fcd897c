#include "diagnose/gather/child_wait.h"

#include "diagnose/gather/inner_ids.h"

#include <sys/wait.h>
#include <unistd.h>

enum {
    WAITID_PIDFD = 3
};

static void add_children(const Inquiry *inquiry, Wait *wait, pid_t only)
{
    const GArray *children = process_children(inquiry->cache);
    for (unsigned i = 0; i < children->len; i++)
        if (!only || g_array_index(children, pid_t, i) == only)
            inquiry_add_party(inquiry, wait, g_array_index(children, pid_t, i), 0);
    wait->conclusive = wait->parties != NULL;
    wait->noun = wait->parties ? "child" : "a child";
    if (wait_party_count(wait) == 1 && wait_party(wait, 0)->pid == getpid())
        wait->concern = CONCERN_NONE; /* the shell or sudo that runs this dump */
}

static void add_child_by_id(const Inquiry *inquiry, Wait *wait, pid_t inner_id)
{
    add_children(inquiry, wait, process_find_child(inquiry->cache, inner_id) ?: -1);
}

/* A wait for a process group is taken as one for any child, which never proves too much. */
void examine_wait4(const Inquiry *inquiry, Wait *wait)
{
    pid_t id = (pid_t)inquiry->call.args[0];
    if (id > 0)
        add_child_by_id(inquiry, wait, id);
    else
        add_children(inquiry, wait, 0);
}

void examine_waitid(const Inquiry *inquiry, Wait *wait)
{
    int type = (int)inquiry->call.args[0], id = (int)inquiry->call.args[1];
    g_autofree char *pidfd =
        type == WAITID_PIDFD ? read_fdinfo(inquiry->pid, inquiry->tid, id) : NULL;
    if (type == P_PID)
        add_child_by_id(inquiry, wait, id);
    else
        add_children(inquiry, wait, pidfd ? proc_field_number(pidfd, "Pid", 10) : 0);
}

/* The child that has yet to exec is the thread's newest. */
void examine_vfork(const Inquiry *inquiry, Wait *wait)
{
    g_autoptr(GArray) children = proc_list_children(inquiry->pid, inquiry->tid);
    pid_t child = children->len ? g_array_index(children, pid_t, children->len - 1) : 0;
    ThreadStat stat;
    /* Outside vfork, the same calls block only further in, as for a lock on memory. */
    g_autoptr(KernelPlace) place = kernel_place_read(inquiry->pid, inquiry->tid);
    if (!child || !proc_read_stat(child, child, &stat) ||
        !(stat.flags & THREAD_FORKED_WITHOUT_EXEC) ||
        (place->lines[0] && !kernel_place_has(place, "\\A.*(vfork|kernel_clone|do_fork)"))) {
        examine_other(inquiry, wait);
        return;
    }
    add_children(inquiry, wait, child);
    wait->remark = g_strdup("to exec or exit after vfork");
}
