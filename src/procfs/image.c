#include "procfs/image.h"

#include "procfs/proc.h"
#include "procfs/shared_root.h"

/* NStgid lists the id in each nested namespace, the innermost last. */
static pid_t inner_pid(const char *status, pid_t pid)
{
    const char *field = proc_field(status, "NStgid");
    g_autoptr(GArray) ids = proc_parse_ids(field ? field : "");
    return ids->len ? g_array_index(ids, pid_t, ids->len - 1) : pid;
}

Image *image_open(pid_t pid, pid_t tid, uint64_t code_start)
{
    g_autofree char *status = proc_read(pid, tid, "status", NULL);
    Image *image = g_atomic_rc_box_new(Image);
    *image = (Image){
        .pid = pid,
        .inner_pid = inner_pid(status, pid),
        .uid = (uid_t)proc_field_number(status, "Uid", 10),
        .root_fd = shared_root_open(pid, tid),
        .code_start = code_start,
    };
    return image;
}

Image *image_inherit(const Image *ancestor, pid_t pid, uint64_t code_start)
{
    Image *image = g_atomic_rc_box_new(Image);
    *image = *ancestor;
    g_autofree char *status =
        ancestor->inner_pid != ancestor->pid ? proc_read(pid, pid, "status", NULL) : NULL;
    image->pid = pid;
    image->inner_pid = inner_pid(status, pid);
    image->root_fd = shared_root_keep(ancestor->root_fd);
    image->code_start = code_start;
    return image;
}

Image *image_ref(Image *image)
{
    return g_atomic_rc_box_acquire(image);
}

static void image_clear(void *image)
{
    shared_root_close(((Image *)image)->root_fd);
}

void image_unref(Image *image)
{
    g_atomic_rc_box_release_full(image, image_clear);
}
