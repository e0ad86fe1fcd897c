#include "diagnose/splice.h"

#include "procfs/proc.h"
#include "procfs/sockets.h"

#include <sys/syscall.h>

bool splice_waits_to_write(const KernelPlace *place, const char *source, const char *sink)
{
    if (kernel_place_has(place, "^(wait_for_space|opipe_prep|pipe_wait_writable|"
                                "sk_stream_wait_memory|sock_alloc_send)|splice_write"))
        return true;
    if (kernel_place_has(place, "^(ipipe_prep|pipe_wait_readable|splice_from_pipe_next)|"
                                "splice_read|data_wait|wait_data"))
        return false;
    /* Without root, a socket's wait may have no name that tells. The other end is then a pipe,
     * whose wait would have one, or a file, whose wait is for storage. */
    if (socket_inode(source))
        return false;
    if (kernel_place_has(place, "^(request_wait_answer|_*folio_|wait_on_page|rpc_wait)"))
        return source[0] != '/';
    return source[0] == '/' || socket_inode(sink);
}

SpliceEnd splice_awaited_end(pid_t pid, pid_t tid, const Syscall *call)
{
    bool sink_first = call->number == SYS_sendfile;
    int source = (int)call->args[sink_first];
    int sink = (int)call->args[sink_first ? 0 : call->number == SYS_splice ? 2 : 1];
    char source_link[32], sink_link[32];
    proc_read_descriptor(pid, tid, source, source_link, sizeof source_link);
    proc_read_descriptor(pid, tid, sink, sink_link, sizeof sink_link);
    g_autoptr(KernelPlace) place = kernel_place_read(pid, tid);
    bool writing = splice_waits_to_write(place, source_link, sink_link);
    return (SpliceEnd){writing ? sink : source, writing};
}
