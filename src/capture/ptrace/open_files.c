#include "capture/ptrace/open_files.h"

#include "procfs/proc.h"

#include <fcntl.h>
#include <unistd.h>

enum {
    SPARE_DESCRIPTORS = 8 /* a repair needs a few */
};

void open_files_close(OpenFiles *files, pid_t id, OpenKind kind)
{
    __auto_type slot = &files->slots[kind][id % OPEN_SLOTS];
    if (id && slot->id == id) {
        close(slot->fd);
        slot->id = 0;
    }
}

static void close_all(OpenFiles *files)
{
    for (OpenKind kind = 0; kind < OPEN_KINDS; kind++)
        for (size_t i = 0; i < OPEN_SLOTS; i++)
            open_files_close(files, files->slots[kind][i].id, kind);
}

int open_files_get(OpenFiles *files, pid_t pid, pid_t tid, OpenKind kind)
{
    static const char *const names[OPEN_KINDS] = {"mem", "syscall", "schedstat"};
    pid_t id = kind == OPEN_MEMORY ? pid : tid;
    __auto_type slot = &files->slots[kind][id % OPEN_SLOTS];
    if (slot->id == id)
        return slot->fd;
    open_files_close(files, slot->id, kind);
    int fd = proc_open(pid, tid, names[kind], O_RDONLY);
    if (fd < 0)
        return -1;
    if (fd + SPARE_DESCRIPTORS >= getdtablesize())
        close_all(files);
    slot->id = id;
    return slot->fd = fd;
}

const char *open_files_read(OpenFiles *files, pid_t pid, pid_t tid, OpenKind kind)
{
    /* The first may belong to a thread that had this id before. */
    for (int attempt = 0; attempt < 2; attempt++) {
        ssize_t length =
            pread(open_files_get(files, pid, tid, kind), files->text, sizeof files->text - 1, 0);
        if (length > 0) {
            files->text[length] = '\0';
            return files->text;
        }
        open_files_close(files, tid, kind);
    }
    return NULL;
}
