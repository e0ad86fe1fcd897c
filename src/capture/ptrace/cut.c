#include "capture/ptrace/cut.h"

#include "capture/ptrace/tracee.h"
#include "procfs/proc.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

enum {
    PAGE = 4096,
    ENTER_GETEVENTS = 1,
};

typedef struct {
    mode_t mode; /* 0 if it has been closed */
    dev_t device;
} FileType;

static FileType type_of(const Transfer *transfer, int argument)
{
    FileType type;
    bool is_open = proc_descriptor_type(
        transfer->pid, transfer->tid, (int)transfer->call.args[argument], &type.mode, &type.device);
    return is_open ? type : (FileType){0};
}

static bool blocks(const Transfer *transfer)
{
    char name[32];
    snprintf(name, sizeof name, "fdinfo/%d", (int)transfer->call.args[0]);
    g_autofree char *info = proc_read(transfer->pid, transfer->tid, name, NULL);
    return info && !(proc_field_number(info, "flags", 8) & O_NONBLOCK);
}

static Cut finishable_if(bool condition)
{
    return condition ? CUT_FINISHABLE : CUT_NOT;
}

/* /dev/zero, /dev/full, /dev/random and /dev/urandom. */
static bool is_endless(FileType type)
{
    unsigned number = minor(type.device);
    return S_ISCHR(type.mode) && major(type.device) == 1 &&
           (number == 5 || (number >= 7 && number <= 9));
}

static Cut judge_read(const Transfer *transfer)
{
    FileType type = type_of(transfer, 0);
    if (is_endless(type))
        return CUT_REPEATABLE;
    /* FUSE gives up between two requests. Files of the kernel's own yield a page at a time. */
    return finishable_if(S_ISREG(type.mode) && transfer->done > PAGE && transfer->done % PAGE == 0);
}

static Cut judge_write(const Transfer *transfer)
{
    mode_t mode = type_of(transfer, 0).mode;
    if (S_ISFIFO(mode) || S_ISSOCK(mode))
        return finishable_if(blocks(transfer));
    /* A terminal is cut even if it does not block. */
    return finishable_if(S_ISCHR(mode) || (S_ISREG(mode) && transfer->done > PAGE));
}

/* Before Linux 5.15, the kinds of local socket have one name. A line of the list ends in the type,
 * the state, the inode and the path. */
static bool is_local_stream(const Transfer *transfer, const char *path)
{
    struct stat socket;
    g_autofree char *list = proc_read(transfer->pid, transfer->tid, "net/unix", NULL);
    if (stat(path, &socket))
        return false;
    for (char *rest = list, *line; (line = strsep(&rest, "\n"));) {
        char type[5], inode[21];
        if (sscanf(line, "%*s %*s %*s %*s %4s %*s %20s", type, inode) == 2 &&
            strtoull(inode, NULL, 10) == socket.st_ino)
            return strtol(type, NULL, 16) == SOCK_STREAM;
    }
    return false;
}

static bool is_stream(const Transfer *transfer)
{
    char path[64], protocol[32] = "";
    snprintf(path, sizeof path, "/proc/%d/task/%d/fd/%d", transfer->pid, transfer->tid,
             (int)transfer->call.args[0]);
    if (!S_ISSOCK(type_of(transfer, 0).mode))
        return false;
    getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1);
    return strstr(protocol, "TCP") || strstr(protocol, "STREAM") ||
           (!strcmp(protocol, "UNIX") && is_local_stream(transfer, path));
}

static Cut judge_receive(const Transfer *transfer, uint64_t flags)
{
    if (!(flags & MSG_WAITALL) || flags & (MSG_OOB | MSG_ERRQUEUE) || !blocks(transfer) ||
        !is_stream(transfer))
        return CUT_NOT;
    /* The kernel has overwritten how much room there is for descriptors that might follow. */
    struct msghdr message = {0};
    if (transfer->call.number == SYS_recvmsg)
        tracee_read(transfer->tid, transfer->call.args[1], &message, sizeof message);
    if (message.msg_control)
        return CUT_FOR_GOOD;
    return flags & MSG_PEEK ? CUT_REPEATABLE : CUT_FINISHABLE;
}

static Cut judge_received_messages(const Transfer *transfer, uint64_t flags)
{
    struct timespec left = {1, 0};
    if (transfer->call.args[4])
        tracee_read(transfer->tid, transfer->call.args[4], &left, sizeof left);
    return finishable_if(!(flags & MSG_WAITFORONE) && (left.tv_sec || left.tv_nsec) &&
                         blocks(transfer));
}

static bool is_last_message_whole(const Transfer *transfer)
{
    struct mmsghdr last;
    return tracee_read(transfer->tid, transfer->call.args[1] + (transfer->done - 1) * sizeof last,
                       &last, sizeof last) &&
           last.msg_len == transfer_vector_size(transfer->tid, (uint64_t)last.msg_hdr.msg_iov,
                                                last.msg_hdr.msg_iovlen);
}

static Cut judge_socket_call(const Transfer *transfer, const SyscallInfo *info)
{
    uint64_t flags = transfer->call.args[info->size_argument + 1];
    bool has_messages = info->size_form == SIZE_OF_MESSAGES;
    if (flags & MSG_DONTWAIT)
        return CUT_NOT;
    if (info->form == FORM_READ)
        return (has_messages ? judge_received_messages : judge_receive)(transfer, flags);
    if (!blocks(transfer))
        return CUT_NOT;
    /* The program counts its calls to know when a buffer that was not copied is free again.
     * A call that connects as well cannot be made twice. */
    if (has_messages ? !is_last_message_whole(transfer) : flags & (MSG_ZEROCOPY | MSG_FASTOPEN))
        return CUT_FOR_GOOD;
    return CUT_FINISHABLE;
}

static Cut judge_splice_from_pipe(const Transfer *transfer)
{
    int held = transfer_pipe_bytes(transfer);
    return held < 0 ? CUT_FOR_GOOD : finishable_if(held);
}

Cut cut_judge(const Transfer *transfer)
{
    const Syscall *call = &transfer->call;
    const SyscallInfo *info = syscall_info(call->number);
    switch (call->number) {
    case SYS_getrandom:
        return CUT_REPEATABLE;
    case SYS_copy_file_range:
    case SYS_getdents64:
        return CUT_FINISHABLE;
    /* Into a pipe, these two move only what fits. */
    case SYS_sendfile:
        return finishable_if(!S_ISFIFO(type_of(transfer, 0).mode));
    case SYS_splice:
        return S_ISFIFO(type_of(transfer, 2).mode) ? CUT_NOT : judge_splice_from_pipe(transfer);
    case SYS_io_uring_enter:
        return finishable_if(call->args[3] & ENTER_GETEVENTS && (uint32_t)call->args[2]);
    default:
        if (info->traits & CALL_ON_SOCKET)
            return judge_socket_call(transfer, info);
        return info->form == FORM_READ ? judge_read(transfer) : judge_write(transfer);
    }
}
