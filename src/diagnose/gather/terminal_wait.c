#include "diagnose/gather/terminal_wait.h"

#include "base/fd.h"
#include "isolate/child_job.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

/* Newer than the headers of Linux 4.18, and the same on every CPU. */
enum {
    CALL_PIDFD_OPEN = 434,
    CALL_PIDFD_GETFD = 438,
};

typedef struct {
    bool known;
    int bytes;
} UnreadOutput;

bool path_is_terminal(const char *path)
{
    return g_str_has_prefix(path, "/dev/pts/") || g_str_has_prefix(path, "/dev/tty") ||
           g_str_equal(path, "/dev/console");
}

/* Opening its link would make a new terminal, so this borrows the descriptor. Needs Linux 5.6. */
static void count_unread(const void *input, void *results)
{
    const OpenFile *master = input;
    UnreadOutput *unread = results;
    g_auto(Fd) process = (Fd)syscall(CALL_PIDFD_OPEN, master->pid, 0);
    g_auto(Fd) borrowed = (Fd)syscall(CALL_PIDFD_GETFD, process, master->descriptor, 0);
    unread->known = !ioctl(borrowed, FIONREAD, &unread->bytes);
}

/* Each container numbers its own terminals, so only the waiter's mount namespace counts. */
static GArray *find_masters(const Inquiry *inquiry, int index)
{
    g_autofree char *own = process_namespace(inquiry->cache, "mnt");
    GArray *files = open_files_find(lookups_open_files(inquiry->lookups), "/dev/ptmx");
    for (unsigned i = files->len; i-- > 0;) {
        const OpenFile *file = &g_array_index(files, OpenFile, i);
        g_autofree char *info = read_fdinfo(file->pid, file->tid, file->descriptor);
        g_autofree char *theirs =
            process_namespace(lookups_process(inquiry->lookups, file->pid, file->tid), "mnt");
        if (proc_field_number(info, "tty-index", 10) != index || !g_str_equal(own, theirs))
            g_array_remove_index(files, i);
    }
    return files;
}

/* Linux does not show that output is stopped. But a terminal that is merely full has output that
 * waits to be read, and one that is stopped soon has none. */
void describe_terminal_write(const Inquiry *inquiry, const char *path, Wait *wait)
{
    int index;
    g_autoptr(GArray) masters =
        sscanf(path, "/dev/pts/%d", &index) == 1 ? find_masters(inquiry, index) : NULL;
    g_auto(ChildJob) job = {0};
    if (masters && masters->len)
        job = child_job_run(count_unread, masters->data, sizeof(UnreadOutput), PEEK_PATIENCE_MS);
    const UnreadOutput *unread = job.results;

    wait->kind = WAIT_TERMINAL;
    wait->noun = "terminal";
    if (!unread || !unread->known) {
        wait->remark = g_strdup("whose output is stopped, as by Ctrl-S, or is not being read");
    } else if (!unread->bytes) {
        wait->remark = g_strdup("whose output is stopped, as by Ctrl-S; Ctrl-Q lets it go on");
    } else {
        wait->relation = "whose output is not being read by";
        for (unsigned i = 0; i < masters->len; i++)
            inquiry_add_party(inquiry, wait, g_array_index(masters, OpenFile, i).pid, 0);
    }
}
