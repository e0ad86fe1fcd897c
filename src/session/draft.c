#include "session/draft.h"

#include "base/fd.h"

#include <errno.h>
#include <fcntl.h>

static char *hidden_name(void)
{
    return g_strdup_printf(".wcprof-%08x%08x", g_random_int(), g_random_int());
}

bool draft_open(Draft *draft, int directory, mode_t mode)
{
    *draft = (Draft){.directory = directory};
    Fd fd = openat(directory, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
    /* NFS, FAT and most of FUSE have no nameless files, and some sandboxes lack the flag. */
    if (fd < 0 && (errno == EOPNOTSUPP || errno == EISDIR)) {
        draft->name = hidden_name();
        fd = openat(directory, draft->name, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
    }
    draft->file = fd < 0 ? NULL : fdopen(fd, "w+");
    return draft->file;
}

void draft_clear(Draft *draft)
{
    if (draft->file)
        fclose(draft->file);
    if (draft->name)
        unlinkat(draft->directory, draft->name, 0);
    g_free(draft->name);
}

static bool flush(const Draft *draft)
{
    return !fflush(draft->file) && !ferror(draft->file);
}

static bool link_as(const Draft *draft, const char *name)
{
    g_autofree char *self = g_strdup_printf("/proc/self/fd/%d", fileno(draft->file));
    return !linkat(AT_FDCWD, self, draft->directory, name, AT_SYMLINK_FOLLOW);
}

bool draft_publish(Draft *draft, const char *name)
{
    if (!draft->name && draft_publish_new(draft, name))
        return true;
    /* Some file systems tell of a full disk only now, and the old file must outlast that. */
    if (!flush(draft) || fdatasync(fileno(draft->file)))
        return false;
    if (!draft->name && !link_as(draft, draft->name = hidden_name()))
        return false;
    if (fclose(g_steal_pointer(&draft->file)) ||
        renameat(draft->directory, draft->name, draft->directory, name))
        return false;
    g_clear_pointer(&draft->name, g_free);
    return true;
}

bool draft_publish_new(Draft *draft, const char *name)
{
    if (!flush(draft))
        return false;
    if (!draft->name)
        return link_as(draft, name);
    /* Such file systems may have no links either, so an empty file claims the name. */
    g_auto(Fd) claim =
        openat(draft->directory, name, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600);
    if (claim < 0 || draft_publish(draft, name))
        return claim >= 0;
    int cause = errno;
    unlinkat(draft->directory, name, 0);
    errno = cause;
    return false;
}
