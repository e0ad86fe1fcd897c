#include "procfs/socket_sources.h"

#include "base/clock.h"
#include "base/fd.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <linux/unix_diag.h>
#include <sched.h>
#include <stdio.h>
#include <sys/stat.h>

/* netinet/tcp.h has these, but not all of tcp_info, and it clashes with linux/tcp.h. */
enum {
    TCP_SYN_SENT = 2,
    TCP_TIME_WAIT = 6,
    TCP_LISTEN = 10,
    TCP_CLOSING = 11,
};

static Endpoint endpoint_from(int family, const uint32_t *words, unsigned port)
{
    Endpoint endpoint = {.port = port};
    if (family == AF_INET6) {
        memcpy(&endpoint.address, words, sizeof endpoint.address);
    } else {
        endpoint.address.s6_addr32[2] = htonl(0xffff);
        endpoint.address.s6_addr32[3] = words[0];
    }
    return endpoint;
}

static void *open_diag_inside(void *namespace)
{
    if (namespace && setns(*(Fd *)namespace, CLONE_NEWNET))
        return GINT_TO_POINTER(-1);
    return GINT_TO_POINTER(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
}

/* A socket stays in the namespace where it was made, so only a passing thread has to enter it. */
static Fd open_diag(pid_t pid, pid_t tid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/ns/net", pid, tid);
    g_auto(Fd) namespace = open(path, O_RDONLY | O_CLOEXEC);
    struct stat theirs, ours;
    if (fstat(namespace, &theirs) || stat("/proc/self/ns/net", &ours))
        return -1;
    if (theirs.st_ino == ours.st_ino)
        return GPOINTER_TO_INT(open_diag_inside(NULL));
    GThread *visitor = g_thread_try_new("wcprof-netns", open_diag_inside, &namespace, NULL);
    return visitor ? GPOINTER_TO_INT(g_thread_join(visitor)) : -1;
}

/* Both times start when the connection is made, and count in ticks of up to 10 ms. */
static void decode_last_speaker(const struct rtattr *attribute, Socket *socket)
{
    struct tcp_info info = {0};
    memcpy(&info, RTA_DATA(attribute), MIN(RTA_PAYLOAD(attribute), sizeof info));
    uint32_t sent_ms = info.tcpi_data_segs_out ? info.tcpi_last_data_sent : UINT32_MAX;
    uint32_t received_ms = info.tcpi_data_segs_in ? info.tcpi_last_data_recv : UINT32_MAX;
    if (sent_ms == received_ms)
        return;
    socket->last_speaker = sent_ms < received_ms ? SPEAKER_LOCAL : SPEAKER_REMOTE;
    socket->silent_ms = MIN(sent_ms, received_ms);
}

static Socket decode_inet(const struct nlmsghdr *message, SocketKind kind)
{
    const struct inet_diag_msg *row = NLMSG_DATA(message);
    Socket socket = {
        .inode = row->idiag_inode,
        .kind = kind,
        .listening = row->idiag_state == TCP_LISTEN,
        .connecting = row->idiag_state == TCP_SYN_SENT,
        .unread = row->idiag_rqueue,
        .local = endpoint_from(row->idiag_family, row->id.idiag_src, ntohs(row->id.idiag_sport)),
        .remote = endpoint_from(row->idiag_family, row->id.idiag_dst, ntohs(row->id.idiag_dport)),
    };
    int left = message->nlmsg_len - NLMSG_LENGTH(sizeof *row);
    for (const struct rtattr *at = (const void *)(row + 1); RTA_OK(at, left);
         at = RTA_NEXT(at, left))
        if (at->rta_type == INET_DIAG_INFO)
            decode_last_speaker(at, &socket);
    return socket;
}

static Socket decode_unix(const struct nlmsghdr *message)
{
    const struct unix_diag_msg *row = NLMSG_DATA(message);
    Socket socket = {
        .inode = row->udiag_ino, .kind = SOCKET_UNIX, .listening = row->udiag_state == TCP_LISTEN};
    int left = message->nlmsg_len - NLMSG_LENGTH(sizeof *row);
    for (const struct rtattr *at = (const void *)(row + 1); RTA_OK(at, left);
         at = RTA_NEXT(at, left)) {
        if (at->rta_type == UNIX_DIAG_PEER)
            socket.peer_inode = *(const uint32_t *)RTA_DATA(at);
        if (at->rta_type == UNIX_DIAG_NAME && RTA_PAYLOAD(at) > 0) {
            g_autofree char *name = g_memdup2(RTA_DATA(at), RTA_PAYLOAD(at));
            name[0] = name[0] ?: '@';
            socket.path = g_strndup(name, RTA_PAYLOAD(at));
        }
    }
    return socket;
}

static bool request_dump(Fd diag, int family, SocketKind kind)
{
    struct {
        struct nlmsghdr header;
        union {
            struct inet_diag_req_v2 inet;
            struct unix_diag_req local;
        };
    } request = {.header = {sizeof request, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | NLM_F_DUMP, 0, 0}};
    if (kind == SOCKET_UNIX)
        request.local = (struct unix_diag_req){.sdiag_family = AF_UNIX,
                                               .udiag_states = ~0U,
                                               .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER};
    else
        request.inet = (struct inet_diag_req_v2){
            .sdiag_family = family,
            .sdiag_protocol = kind == SOCKET_TCP ? IPPROTO_TCP : IPPROTO_UDP,
            .idiag_ext = kind == SOCKET_TCP ? 1 << (INET_DIAG_INFO - 1) : 0,
            .idiag_states = ((2U << TCP_CLOSING) - 1) & ~(1U << TCP_TIME_WAIT)};
    return send(diag, &request, sizeof request, 0) > 0;
}

static bool dump_family(Fd diag, int family, SocketKind kind, int64_t deadline_ns, GArray *sockets)
{
    if (!request_dump(diag, family, kind))
        return false;
    _Alignas(struct nlmsghdr) char reply[32768];
    ssize_t left;
    while (clock_now_ns() < deadline_ns &&
           (left = recv(diag, reply, sizeof reply, MSG_DONTWAIT)) > 0) {
        for (struct nlmsghdr *at = (void *)reply; NLMSG_OK(at, left); at = NLMSG_NEXT(at, left)) {
            if (at->nlmsg_type != SOCK_DIAG_BY_FAMILY)
                return *(const int *)NLMSG_DATA(at) == 0; /* the end, or an error */
            Socket socket = kind == SOCKET_UNIX ? decode_unix(at) : decode_inet(at, kind);
            g_array_append_val(sockets, socket);
        }
    }
    return false;
}

bool sockets_from_diag(pid_t pid, pid_t tid, SocketKind kind, int64_t deadline_ns, GArray *sockets)
{
    g_auto(Fd) diag = open_diag(pid, tid);
    if (kind == SOCKET_UNIX)
        return dump_family(diag, AF_UNIX, kind, deadline_ns, sockets);
    if (!dump_family(diag, AF_INET, kind, deadline_ns, sockets))
        return false;
    dump_family(diag, AF_INET6, kind, deadline_ns, sockets); /* there may be no IPv6 */
    return true;
}

static Endpoint parse_endpoint(const char *hex, unsigned port)
{
    uint32_t words[4] = {0};
    int count = sscanf(hex, "%8x%8x%8x%8x", &words[0], &words[1], &words[2], &words[3]);
    return endpoint_from(count == 4 ? AF_INET6 : AF_INET, words, port);
}

static bool parse_unix_line(const char *line, Socket *socket)
{
    const unsigned accepts_connections = 1 << 16;
    unsigned flags;
    int end = 0;
    if (sscanf(line, "%*x: %*x %*x %x %*x %*x %" SCNu64 " %n", &flags, &socket->inode, &end) != 2)
        return false;
    socket->listening = flags & accepts_connections;
    if (line[end])
        socket->path = g_strndup(line + end, strcspn(line + end, "\n"));
    return true;
}

bool socket_parse_line(const char *line, SocketKind kind, Socket *socket)
{
    *socket = (Socket){.kind = kind};
    if (kind == SOCKET_UNIX)
        return parse_unix_line(line, socket);
    char local[33], remote[33];
    unsigned local_port, remote_port, state;
    if (sscanf(line, "%*d: %32[0-9A-F]:%x %32[0-9A-F]:%x %x %*x:%x %*s %*s %*s %*s %" SCNu64, local,
               &local_port, remote, &remote_port, &state, &socket->unread, &socket->inode) != 7)
        return false;
    socket->listening = state == TCP_LISTEN;
    socket->connecting = state == TCP_SYN_SENT;
    socket->local = parse_endpoint(local, local_port);
    socket->remote = parse_endpoint(remote, remote_port);
    return true;
}

void sockets_from_proc(pid_t pid, pid_t tid, SocketKind kind, int64_t deadline_ns, GArray *sockets)
{
    static const char *const names[][3] = {
        [SOCKET_TCP] = {"tcp", "tcp6"}, [SOCKET_UDP] = {"udp", "udp6"}, [SOCKET_UNIX] = {"unix"}};
    for (const char *const *name = names[kind]; *name; name++) {
        g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/net/%s", pid, tid, *name);
        FILE *file = fopen(path, "re");
        if (!file)
            continue;
        char line[512];
        Socket socket;
        while (clock_now_ns() < deadline_ns && fgets(line, sizeof line, file))
            if (socket_parse_line(line, kind, &socket))
                g_array_append_val(sockets, socket);
        fclose(file);
    }
}
