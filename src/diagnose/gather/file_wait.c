#include "diagnose/gather/file_wait.h"

#include "base/text.h"
#include "diagnose/gather/descriptor_wait.h"
#include "procfs/file_locks.h"
#include "procfs/mounts.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/file.h>

enum {
    MOST_MAPPED_FILES = 3
};

void request_path(Inquiry *inquiry, Peeks *peeks)
{
    uint64_t address = inquiry->call.args[inquiry->form == FORM_PATH_AT];
    inquiry->peeks[0] = inquiry_request(inquiry, peeks, address, PATH_MAX);
}

static char *absolute_path(const Inquiry *inquiry, const char *path)
{
    if (path[0] == '/')
        return g_strdup(path);
    int directory = inquiry->form == FORM_PATH_AT ? (int)inquiry->call.args[0] : AT_FDCWD;
    g_autofree char *name =
        directory == AT_FDCWD ? g_strdup("cwd") : g_strdup_printf("fd/%d", directory);
    g_autofree char *link =
        g_strdup_printf("/proc/%d/task/%d/%s", inquiry->pid, inquiry->tid, name);
    g_autofree char *base = g_file_read_link(link, NULL);
    return g_build_filename(base ?: "", path, NULL);
}

void examine_path(const Inquiry *inquiry, Wait *wait)
{
    const Mount *mount = NULL;
    wait->noun = arch_syscall_name(inquiry->call.number);
    if (!inquiry->peeks[0] || inquiry_peeked(inquiry, 0)) {
        g_autofree char *path = absolute_path(inquiry, inquiry_peeked(inquiry, 0) ?: "");
        wait_set_object(wait, "%s", path);
        /* A symbolic link may lead off the mount, but not before its server has answered. */
        mount = mounts_find_path(process_mounts(inquiry->cache), path);
    }
    if (mount && mount_is_served(mount))
        wait->filesystem = text_printable(mount->type);
    if (inquiry_waits_in(inquiry, "wait_for_partner|fifo_open"))
        wait->remark = g_strdup("a FIFO whose other end nobody has open");
    else if (inquiry_waits_for_storage(inquiry, wait->filesystem))
        wait->concern = CONCERN_STUCK;
}

/* Linux does not show the address of a fault. The likely files are those that a server provides,
 * or else those that are mapped for their data. */
static GPtrArray *likely_mappings(const Inquiry *inquiry, bool served)
{
    const Maps *maps = address_space_maps(inquiry->thread->space);
    g_autoptr(GHashTable) passed = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; !served && i < maps->count; i++)
        if (maps->mappings[i].executable)
            g_hash_table_add(passed, (char *)maps->mappings[i].path);
    GPtrArray *found = g_ptr_array_new();
    for (size_t i = 0; i < maps->count; i++) {
        Mapping *mapping = &maps->mappings[i];
        if (!mapping->inode || !g_hash_table_add(passed, (char *)mapping->path))
            continue;
        const Mount *mount = mounts_find_device(process_mounts(inquiry->cache), mapping->device);
        if (mount && mount_is_served(mount) == served && !strstr(mapping->path, "/locale/") &&
            !strstr(mapping->path, "/gconv/"))
            g_ptr_array_add(found, mapping);
    }
    return found;
}

void examine_page_fault(const Inquiry *inquiry, Wait *wait)
{
    *wait = (Wait){WAIT_PAGE_FAULT, CONCERN_STUCK, .verb = "wait in", .noun = "a page fault"};
    if (!inquiry->thread->space || !inquiry_waits_for_storage(inquiry, true))
        return;
    g_autoptr(GPtrArray) served = likely_mappings(inquiry, true);
    g_autoptr(GPtrArray) local = likely_mappings(inquiry, false);
    GPtrArray *likely = served->len ? served : local;
    if (!likely->len || likely->len > MOST_MAPPED_FILES)
        return;
    g_autoptr(GString) text = g_string_new("probably on");
    for (unsigned i = 0; i < likely->len; i++) {
        const Mapping *mapping = likely->pdata[i];
        g_string_append_printf(
            text, "%s %s (%s)", i ? " or" : "", mapping->path,
            mounts_find_device(process_mounts(inquiry->cache), mapping->device)->type);
    }
    wait->remark = text_printable(text->str);
}

static bool waits_for_lock(const Inquiry *inquiry)
{
    int command = (int)inquiry->call.args[1];
    return inquiry->form == FORM_FLOCK || command == F_SETLKW || command == F_OFD_SETLKW;
}

void request_file_lock(Inquiry *inquiry, Peeks *peeks)
{
    if (waits_for_lock(inquiry))
        inquiry->peeks[0] =
            inquiry_request(inquiry, peeks, inquiry->call.args[2], sizeof(struct flock));
}

/* False if the range is unknown, as when it counts from the file's end. */
static bool wanted_lock(const Inquiry *inquiry, const char *info, FileLock *lock)
{
    const Mount *mount =
        mounts_find_id(process_mounts(inquiry->cache), proc_field_number(info, "mnt_id", 10));
    *lock = (FileLock){FILE_LOCK_FLOCK,
                       inquiry->call.args[1] & LOCK_EX,
                       inquiry->pid,
                       mount ? mount->device : 0,
                       proc_field_number(info, "ino", 10),
                       0,
                       INT64_MAX};
    const struct flock *range = inquiry_peeked(inquiry, 0);
    if (inquiry->form == FORM_FLOCK || !range)
        return inquiry->form == FORM_FLOCK;
    lock->kind = (int)inquiry->call.args[1] == F_SETLKW ? FILE_LOCK_POSIX : FILE_LOCK_OFD;
    lock->exclusive = range->l_type == F_WRLCK;
    int64_t from = range->l_whence == SEEK_CUR ? proc_field_number(info, "pos", 10) : 0, to;
    if (range->l_whence == SEEK_END || __builtin_add_overflow(from, range->l_start, &from) ||
        __builtin_add_overflow(from, range->l_len, &to) || MIN(from, to) < 0)
        return false;
    lock->first = MIN(from, to);
    lock->last = range->l_len ? MAX(from, to) - 1 : INT64_MAX;
    return true;
}

static bool stands_in_the_way(const FileLock *held, const FileLock *wanted, bool same_path)
{
    bool inode_known = wanted->inode != UINT64_MAX; /* from Linux 5.14 */
    return (inode_known ? held->inode == wanted->inode : same_path) &&
           (!wanted->device || held->device == wanted->device) && file_locks_conflict(held, wanted);
}

/* A flock belongs to an open file, which fork shares. The process that took it may be long gone. */
static void add_lock_holders(const Inquiry *inquiry, Wait *wait, const FileLock *wanted,
                             const char *own_info)
{
    const char *path = inquiry->thread->descriptor;
    g_autoptr(GArray) files = open_files_find(lookups_open_files(inquiry->lookups), path);
    for (unsigned i = 0; i < files->len; i++) {
        const OpenFile *file = &g_array_index(files, OpenFile, i);
        g_autofree char *info = read_fdinfo(file->pid, file->tid, file->descriptor);
        if (wanted->kind != FILE_LOCK_POSIX && !g_strcmp0(info, own_info))
            continue; /* the waiter's own open file */
        char link[PATH_MAX];
        proc_read_descriptor(file->pid, file->tid, file->descriptor, link, sizeof link);
        g_autoptr(GArray) locks = file_locks_parse(info);
        for (unsigned j = 0; j < locks->len; j++)
            if (stands_in_the_way(&g_array_index(locks, FileLock, j), wanted,
                                  g_str_equal(link, path)))
                inquiry_add_party(inquiry, wait, file->pid, 0);
    }
    wait->conclusive =
        wait->parties && open_files_are_complete(lookups_open_files(inquiry->lookups));
}

/* For holders that the user may not inspect. Reading /proc/locks briefly holds up all locking. */
static void add_lock_takers(const Inquiry *inquiry, Wait *wait, const FileLock *wanted)
{
    GArray *locks = g_hash_table_lookup(inquiry->lookups->arrays, "locks");
    if (!locks) {
        g_autofree char *text = NULL;
        g_file_get_contents("/proc/locks", &text, NULL, NULL);
        locks = file_locks_parse(text);
        g_hash_table_insert(inquiry->lookups->arrays, g_strdup("locks"), locks);
    }
    wait->relation = "taken by";
    for (unsigned i = 0; i < locks->len; i++) {
        const FileLock *held = &g_array_index(locks, FileLock, i);
        if (held->pid > 0 && held->pid != inquiry->pid && stands_in_the_way(held, wanted, false))
            inquiry_add_party(inquiry, wait, held->pid, 0);
    }
}

void examine_file_lock(const Inquiry *inquiry, Wait *wait)
{
    int descriptor = (int)inquiry->call.args[0];
    if (!waits_for_lock(inquiry) || inquiry->thread->descriptor[0] != '/') {
        examine_descriptor(inquiry, wait);
        return;
    }
    describe_descriptor(inquiry, descriptor, inquiry->thread->descriptor, false, wait);
    wait_forget_parties(wait);
    wait->kind = WAIT_FILE_LOCK;
    wait->verb = "wait for";
    wait->noun = inquiry->form == FORM_FLOCK ? "a flock on" : "an fcntl lock on";
    wait->relation = "held by";

    g_autofree char *info = read_fdinfo(inquiry->pid, inquiry->tid, descriptor);
    FileLock wanted;
    if (!info || !wanted_lock(inquiry, info, &wanted))
        return;
    add_lock_holders(inquiry, wait, &wanted, info);
    if (!wait->parties)
        add_lock_takers(inquiry, wait, &wanted);
}
