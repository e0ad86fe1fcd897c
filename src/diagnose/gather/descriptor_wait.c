#include "diagnose/gather/descriptor_wait.h"

#include "base/text.h"
#include "diagnose/gather/terminal_wait.h"
#include "diagnose/splice.h"
#include "procfs/mounts.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

static bool has_end(const OpenFile *file, int64_t inode, bool writing)
{
    g_autofree char *info = read_fdinfo(file->pid, file->tid, file->descriptor);
    int64_t flags = proc_field_number(info, "flags", 8);
    return info && !(flags & O_PATH) && (flags & O_ACCMODE) != (writing ? O_RDONLY : O_WRONLY) &&
           (inode < 0 || inode == proc_field_number(info, "ino", 10));
}

/* Adds the processes that can read, or write, what `link` names. `inode` is -1 if the link
 * alone identifies it. */
static void add_holders(const Inquiry *inquiry, Wait *wait, const char *link, int64_t inode,
                        bool writing)
{
    Lookups *lookups = inquiry->lookups;
    g_autofree char *key = g_strdup_printf("ends %d %jd %s", writing, (intmax_t)inode, link);
    GArray *files = g_hash_table_lookup(lookups->arrays, key);
    if (!files) {
        files = open_files_find(lookups_open_files(lookups), link);
        for (unsigned i = files->len; i-- > 0;)
            if (!has_end(&g_array_index(files, OpenFile, i), inode, writing))
                g_array_remove_index(files, i);
        g_hash_table_insert(lookups->arrays, g_steal_pointer(&key), files);
    }
    bool has_both_ends = false;
    for (unsigned i = 0; i < files->len; i++) {
        inquiry_add_party(inquiry, wait, g_array_index(files, OpenFile, i).pid, 0);
        has_both_ends |= g_array_index(files, OpenFile, i).pid == inquiry->pid;
    }

    /* A signal handler wakes an event loop through a pipe of which the process holds both ends.
     * Its children may have inherited them too. */
    bool polls = inquiry->form == FORM_POLL || inquiry->form == FORM_SELECT;
    bool to_itself = has_both_ends && (polls || wait_party_count(wait) == 1);
    wait->relation = "whose other end is in";
    wait->conclusive = wait->parties && open_files_are_complete(lookups_open_files(lookups)) &&
                       !(to_itself && writing);
    wait->takes_input = writing && !to_itself;
    if (wait->concern == CONCERN_NONE && wait->parties && !to_itself)
        wait->concern = CONCERN_DEFERS;
    else if (wait->concern == CONCERN_NONE && to_itself && !polls)
        wait->concern = CONCERN_PARKED;
}

static void name_socket(const SocketTable *table, const Socket *socket, Wait *wait)
{
    if (socket->kind == SOCKET_UNIX) {
        const char *path = socket_table_path(table, socket);
        wait->noun = !path ? "a Unix socket" : socket->listening ? "Unix listener" : "Unix socket";
        if (path)
            wait_set_object(wait, "%s", path);
        return;
    }
    static const char *const nouns[][3] = {
        [SOCKET_TCP] = {"TCP listener", "TCP client", "TCP peer"},
        [SOCKET_UDP] = {"UDP socket", "UDP peer", "UDP peer"},
    };
    g_autofree char *local = endpoint_text(&socket->local);
    g_autofree char *remote = endpoint_text(&socket->remote);
    wait->noun = nouns[socket->kind][!socket->remote.port ? 0 : socket->incoming ? 1 : 2];
    if (socket->incoming)
        wait_set_object(wait, "%s of %s", remote, local);
    else
        wait_set_object(wait, "%s", socket->remote.port ? remote : local);
}

const Socket *inquiry_socket(const Inquiry *inquiry, const char *link)
{
    uint64_t inode = socket_inode(link);
    return inode ? socket_table_find(lookups_sockets(inquiry->lookups, inquiry->cache), inode)
                 : NULL;
}

/* A client has no name, so without its peer it cannot be told from one end of a pair. */
static void note_unknown_peer(const Inquiry *inquiry, Wait *wait)
{
    wait->remark = g_strdup("whose other end is unknown");
    wait->concern = MAX(wait->concern, CONCERN_UNKNOWN);
    wait->takes_input = false;
    evidence_note(inquiry->lookups->evidence,
                  "The other ends of Unix sockets cannot be found. That takes the kernel's "
                  "unix_diag module (modprobe unix_diag), and root for a process in another "
                  "network namespace.");
}

static void describe_socket(const Inquiry *inquiry, uint64_t inode, Wait *wait)
{
    const SocketTable *table = lookups_sockets(inquiry->lookups, inquiry->cache);
    const Socket *socket = socket_table_find(table, inode);
    wait->kind = WAIT_SOCKET;
    wait->noun = "a socket";
    if (wait->timeout == TIMEOUT_NONE)
        wait->timeout = TIMEOUT_UNKNOWN; /* /proc does not show SO_RCVTIMEO */
    if (!socket)
        return;
    name_socket(table, socket, wait);
    if (socket->kind == SOCKET_UNIX && !socket->listening &&
        !socket_table_knows_unix_peers(table)) {
        if (!socket->incoming || wait->concern != CONCERN_NONE)
            note_unknown_peer(inquiry, wait);
        return;
    }
    if (socket->peer_inode) {
        g_autofree char *link = g_strdup_printf("socket:[%ju]", (uintmax_t)socket->peer_inode);
        add_holders(inquiry, wait, link, -1, wait->concern == CONCERN_NONE);
    }
    /* A server waits for work; one who called a server is taken to want its answer. */
    bool calls = socket->kind == SOCKET_UNIX ? !socket->path && socket_table_path(table, socket)
                                             : socket->kind == SOCKET_TCP && socket->remote.port;
    if (socket->incoming && wait->concern < CONCERN_HELD_UP)
        wait->concern = CONCERN_NONE;
    else if (!socket->incoming && calls)
        wait->concern = CONCERN_HELD_UP;
}

static const Mount *mount_of(const Inquiry *inquiry, const char *fdinfo)
{
    return mounts_find_id(process_mounts(inquiry->cache), proc_field_number(fdinfo, "mnt_id", 10));
}

static bool is_fifo(const Inquiry *inquiry, int descriptor)
{
    mode_t mode;
    dev_t device;
    return proc_descriptor_type(inquiry->pid, inquiry->tid, descriptor, &mode, &device) &&
           S_ISFIFO(mode);
}

static void describe_file(const Inquiry *inquiry, int descriptor, const char *path, bool writing,
                          Wait *wait)
{
    g_autofree char *info = read_fdinfo(inquiry->pid, inquiry->tid, descriptor);
    const Mount *mount = mount_of(inquiry, info);
    bool device = g_str_has_prefix(path, "/dev/") && !g_str_has_prefix(path, "/dev/shm/");
    bool served = mount && mount_is_served(mount);
    wait->kind = WAIT_FILE;
    wait_set_object(wait, "%s", path);
    /* An old kernel may ask a dead server for the file's type. */
    if (served ? inquiry_waits_in(inquiry, "pipe_(read|write|wait)")
               : is_fifo(inquiry, descriptor)) {
        wait->kind = WAIT_PIPE;
        wait->noun = "FIFO";
        add_holders(inquiry, wait, path, proc_field_number(info, "ino", 10), !writing);
        wait->conclusive = false; /* anyone may yet open it */
    } else if (writing && path_is_terminal(path)) {
        describe_terminal_write(inquiry, path, wait);
    } else if (mount && !device) {
        wait->filesystem = text_printable(mount->type);
    }
}

void describe_descriptor(const Inquiry *inquiry, int descriptor, const char *link, bool writing,
                         Wait *wait)
{
    wait->takes_input = !writing;
    if (socket_inode(link)) {
        describe_socket(inquiry, socket_inode(link), wait);
    } else if (link[0] == '/') {
        describe_file(inquiry, descriptor, link, writing, wait);
    } else if (g_str_has_prefix(link, "pipe:[")) {
        wait->kind = WAIT_PIPE;
        wait_set_object(wait, "%s", link);
        add_holders(inquiry, wait, link, -1, !writing);
    } else {
        g_autofree char *name = link[0] ? descriptor_class(link) : NULL;
        wait->kind = WAIT_OTHER;
        wait->takes_input = false;
        wait_set_object(wait, "%s", name ?: "a closed descriptor");
    }
}

static void examine_awaited(const Inquiry *inquiry, int descriptor, const char *link, bool writing,
                            Wait *wait)
{
    describe_descriptor(inquiry, descriptor, link, writing, wait);
    if (wait->kind != WAIT_FILE)
        return;
    g_autofree char *info = read_fdinfo(inquiry->pid, inquiry->tid, descriptor);
    const Mount *mount = mount_of(inquiry, info);
    if (inquiry_waits_for_storage(inquiry, mount && mount_is_served(mount)))
        wait->concern = CONCERN_STUCK;
}

void examine_descriptor(const Inquiry *inquiry, Wait *wait)
{
    examine_awaited(inquiry, (int)inquiry->call.args[0], inquiry->thread->descriptor,
                    inquiry->form == FORM_WRITE, wait);
    if (inquiry->form != FORM_READ && inquiry->form != FORM_WRITE) {
        wait_forget_parties(wait);
        wait->verb = wait->verb ?: "wait on";
    }
    /* An ioctl, say, may well wait for a device's next event. */
    if (inquiry->form == FORM_OTHER && wait->concern != CONCERN_STUCK) {
        wait->concern = CONCERN_PARKED;
        wait->takes_input = false;
    }
}

void examine_splice(const Inquiry *inquiry, Wait *wait)
{
    SpliceEnd end = splice_awaited_end(inquiry->pid, inquiry->tid, &inquiry->call);
    char link[PATH_MAX];
    proc_read_descriptor(inquiry->pid, inquiry->tid, end.descriptor, link, sizeof link);
    wait->verb = end.writing ? "write to" : "read from";
    wait->concern = end.writing ? CONCERN_HELD_UP : CONCERN_NONE;
    examine_awaited(inquiry, end.descriptor, link, end.writing, wait);
}
