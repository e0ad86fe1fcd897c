#include "serve/peer.h"

#include "base/error.h"
#include "base/fd.h"

#include <errno.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>

typedef union {
    struct sockaddr any;
    struct sockaddr_in four;
    struct sockaddr_in6 six;
} Address;

static void describe_end(const Address *end, __be32 address[static 4], __be16 *port)
{
    bool is_six = end->any.sa_family == AF_INET6;
    *port = is_six ? end->six.sin6_port : end->four.sin_port;
    if (is_six)
        memcpy(address, &end->six.sin6_addr, sizeof end->six.sin6_addr);
    else
        address[0] = end->four.sin_addr.s_addr;
}

/* Asks for the one socket, since listing them all takes long on a busy server. Sets errno. */
static bool look_up(const Address *from, const Address *to, struct inet_diag_msg *found)
{
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } request = {
        {sizeof request, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST, 0, 0},
        {from->any.sa_family, IPPROTO_TCP,
         .id.idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}},
    };
    describe_end(from, request.body.id.idiag_src, &request.body.id.idiag_sport);
    describe_end(to, request.body.id.idiag_dst, &request.body.id.idiag_dport);

    g_auto(Fd) diag = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    struct {
        struct nlmsghdr header;
        union {
            struct inet_diag_msg socket;
            int error;
        };
    } reply;
    if (diag < 0 || send(diag, &request, sizeof request, 0) < 0 ||
        recv(diag, &reply, sizeof reply, MSG_DONTWAIT) < 0)
        return false;
    errno = -reply.error;
    *found = reply.socket;
    return reply.header.nlmsg_type == SOCK_DIAG_BY_FAMILY;
}

bool peer_find_owner(int fd, uid_t *owner, GError **error)
{
    Address theirs = {0}, ours = {0};
    struct inet_diag_msg found;
    if (getpeername(fd, &theirs.any, &(socklen_t){sizeof theirs}) ||
        getsockname(fd, &ours.any, &(socklen_t){sizeof ours}) || !look_up(&theirs, &ours, &found))
        return fail_errno(error, "the kernel's tcp_diag does not say who you are");
    *owner = found.idiag_uid;
    /* A socket that was closed shows as root's, and a listener stands in for one that is gone. */
    return (found.idiag_inode && found.idiag_state != TCP_LISTEN) ||
           fail(error, "your socket is closed");
}
