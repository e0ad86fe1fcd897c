#include "diagnose/examine.h"

#include "base/text.h"
#include "procfs/mounts.h"

#include <fcntl.h>

static bool has_end(const OpenFile *file, int64_t inode, bool writing)
{
    g_autofree char *info = read_fdinfo(file->pid, file->tid, file->descriptor);
    int64_t flags = proc_field_number(info, "flags", 8);
    return info && !(flags & O_PATH) && (flags & O_ACCMODE) != (writing ? O_RDONLY : O_WRONLY) &&
           (inode < 0 || inode == proc_field_number(info, "ino", 10));
}

/* Adds the processes that can read, or write, what `link` names. `inode` is -1 if it says all. */
static void add_holders(const Inquiry *inquiry, Wait *wait, const char *link, int64_t inode,
                        bool writing)
{
    Scene *scene = inquiry->scene;
    g_autofree char *key = g_strdup_printf("ends %d %jd %s", writing, (intmax_t)inode, link);
    GArray *files = g_hash_table_lookup(scene->arrays, key);
    if (!files) {
        files = open_files_find(scene_open_files(scene), link);
        for (unsigned i = files->len; i-- > 0;)
            if (!has_end(&g_array_index(files, OpenFile, i), inode, writing))
                g_array_remove_index(files, i);
        g_hash_table_insert(scene->arrays, g_steal_pointer(&key), files);
    }
    for (unsigned i = 0; i < files->len; i++)
        scene_add_party(scene, wait, g_array_index(files, OpenFile, i).pid, 0);

    /* A process that reads what it alone can write is usually waiting for a signal handler. */
    bool to_itself =
        wait_party_count(wait) == 1 && g_array_index(wait->parties, Party, 0).pid == inquiry->pid;
    wait->relation = "whose other end is in";
    wait->conclusive = wait->parties && open_files_are_complete(scene_open_files(scene)) &&
                       !(to_itself && writing);
    if (wait->concern == CONCERN_NONE && wait->parties && !to_itself)
        wait->concern = CONCERN_DEFERS;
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

static void describe_socket(const Inquiry *inquiry, uint64_t inode, Wait *wait)
{
    const SocketTable *table = scene_sockets(inquiry->scene, inquiry->process);
    const Socket *socket = socket_table_find(table, inode);
    wait->kind = WAIT_SOCKET;
    wait->noun = "a socket";
    if (wait->timeout == TIMEOUT_NONE)
        wait->timeout = TIMEOUT_UNKNOWN; /* /proc does not show SO_RCVTIMEO */
    if (!socket)
        return;
    name_socket(table, socket, wait);
    if (socket->peer_inode) {
        g_autofree char *link = g_strdup_printf("socket:[%ju]", (uintmax_t)socket->peer_inode);
        add_holders(inquiry, wait, link, -1, wait->concern == CONCERN_NONE);
    }
    /* A server waits for work; one who called a server is taken to want its answer. */
    bool calls = socket->kind == SOCKET_UNIX ? !socket->path && socket_table_path(table, socket)
                                             : socket->kind == SOCKET_TCP && socket->remote.port;
    if (socket->incoming && wait->concern == CONCERN_DEFERS)
        wait->concern = CONCERN_NONE;
    else if (!socket->incoming && calls)
        wait->concern = CONCERN_HELD_UP;
}

static void describe_file(const Inquiry *inquiry, int descriptor, const char *path, bool writing,
                          Wait *wait)
{
    g_autofree char *info = read_fdinfo(inquiry->pid, inquiry->tid, descriptor);
    const Mount *mount =
        mounts_find_id(process_mounts(inquiry->process), proc_field_number(info, "mnt_id", 10));
    /* The file's type would take a stat, which a dead mount never answers. */
    bool transfers = inquiry->form == FORM_READ || inquiry->form == FORM_WRITE;
    bool device = g_str_has_prefix(path, "/dev/") && !g_str_has_prefix(path, "/dev/shm/");
    wait->kind = WAIT_FILE;
    wait_set_object(wait, "%s", path);
    if (transfers && waits_in(inquiry, "pipe_(read|write|wait)")) {
        wait->kind = WAIT_PIPE;
        wait->noun = "FIFO";
        add_holders(inquiry, wait, path, proc_field_number(info, "ino", 10), !writing);
        wait->conclusive = false; /* anyone may yet open it */
    } else if (mount && !device) {
        wait->filesystem = text_printable(mount->type);
    }
}

void describe_descriptor(const Inquiry *inquiry, int descriptor, const char *link, bool writing,
                         Wait *wait)
{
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
        wait_set_object(wait, "%s", name ?: "a closed descriptor");
    }
}

/* These filesystems wait for their server interruptibly, so the state alone does not tell. */
bool waits_for_storage(const Inquiry *inquiry)
{
    return waits_in(inquiry, "^(request_wait_answer|_*fuse_(?!dev)|rpc_wait|nfs|p9_|"
                             "wait_for_response|_*folio_(wait|lock)|wait_on_page)");
}

void examine_descriptor(const Inquiry *inquiry, Wait *wait)
{
    int descriptor = (int)inquiry->call.args[0];
    const char *link = inquiry->thread->descriptor;
    if (inquiry->form == FORM_READ || inquiry->form == FORM_WRITE || link[0] == '/' ||
        socket_inode(link))
        describe_descriptor(inquiry, descriptor, link, inquiry->form == FORM_WRITE, wait);
    else
        *wait = (Wait){WAIT_OTHER, .object = text_printable(link)}; /* such as splice */

    if (inquiry->form != FORM_READ && inquiry->form != FORM_WRITE) {
        wait_forget_parties(wait);
        wait->verb = wait->verb ?: "wait on";
    }
    if (wait->kind == WAIT_FILE && waits_for_storage(inquiry))
        wait->concern = CONCERN_STUCK;
    else if (inquiry->form == FORM_OTHER)
        wait->concern = CONCERN_NONE;
}
