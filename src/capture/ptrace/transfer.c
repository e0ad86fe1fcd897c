#include "capture/ptrace/transfer.h"

#include "base/fd.h"
#include "capture/ptrace/tracee.h"
#include "procfs/proc.h"

#include <fcntl.h>
#include <glib.h>
#include <limits.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

/* No transfer moves more at once. */
static const uint64_t MAX_TRANSFER = 0x7ffff000;

typedef struct {
    uint64_t address, count;
} Vector;

/* What is written below the stack. */
typedef struct {
    struct iovec element;
    struct msghdr message;
} Scratch;

static bool read_element(pid_t tid, uint64_t address, struct iovec *element)
{
    return tracee_read(tid, address, element, sizeof *element);
}

uint64_t transfer_vector_size(pid_t tid, uint64_t vector, uint64_t count)
{
    uint64_t size = 0;
    struct iovec element;
    for (uint64_t i = 0; i < MIN(count, IOV_MAX); i++, size += element.iov_len)
        if (!read_element(tid, vector + i * sizeof element, &element))
            return 0;
    return size;
}

int transfer_pipe_bytes(const Transfer *transfer)
{
    /* Opened only once it is known to be a pipe. One more reader changes nothing for it. */
    char path[32];
    snprintf(path, sizeof path, "fd/%d", (int)transfer->call.args[0]);
    g_auto(Fd) found = proc_open(transfer->pid, transfer->tid, path, O_PATH);
    struct statx type;
    if (statx(found, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE, &type) ||
        !S_ISFIFO(type.stx_mode))
        return -1;
    snprintf(path, sizeof path, "/proc/self/fd/%d", found);
    g_auto(Fd) reader = open(path, O_RDONLY | O_NONBLOCK);
    int held;
    return ioctl(reader, FIONREAD, &held) ? -1 : held;
}

/* Drops the elements that are done. `first` is what is left of the next, and is cut if the result
 * is not 0. An empty vector means that nothing is left. */
static uint64_t skip_done(const Transfer *transfer, Vector *vector, struct iovec *first)
{
    uint64_t done = transfer->done;
    for (; vector->count && read_element(transfer->tid, vector->address, first); vector->count--) {
        if (done < first->iov_len) {
            *first = (struct iovec){(char *)first->iov_base + done, first->iov_len - done};
            return done;
        }
        done -= first->iov_len;
        vector->address += sizeof *first;
    }
    vector->count = 0;
    return 0;
}

static Vector find_vector(const Transfer *transfer, struct msghdr *message)
{
    const SyscallInfo *info = syscall_info(transfer->call.number);
    const uint64_t *size = &transfer->call.args[info->size_argument];
    if (info->size_form == SIZE_OF_VECTOR)
        return (Vector){size[-1], MIN((uint32_t)*size, IOV_MAX)};
    if (!tracee_read(transfer->tid, *size, message, sizeof *message))
        return (Vector){0};
    return (Vector){(uint64_t)message->msg_iov, MIN(message->msg_iovlen, IOV_MAX)};
}

/* For the forms whose argument is a count. The upper half of a 32-bit one may hold anything. */
static uint64_t whole_size(const Syscall *call)
{
    const SyscallInfo *info = syscall_info(call->number);
    uint64_t size = call->args[info->size_argument];
    if (info->size_form == SIZE_OF_MESSAGES)
        return MIN((uint32_t)size, IOV_MAX);
    if (info->size_form == SIZE_OF_REQUESTS || call->number == SYS_getdents64)
        size = (uint32_t)size;
    return MIN(size, MAX_TRANSFER);
}

bool transfer_is_short(const Transfer *transfer)
{
    switch (syscall_info(transfer->call.number)->size_form) {
    case SIZE_OF_BUFFER:
    case SIZE_OF_COPY:
    case SIZE_OF_MESSAGES:
        return transfer->done < whole_size(&transfer->call);
    case SIZE_OF_VECTOR:
    case SIZE_IN_MESSAGE: {
        Vector vector = find_vector(transfer, &(struct msghdr){0});
        skip_done(transfer, &vector, &(struct iovec){0});
        return vector.count && transfer->done < MAX_TRANSFER;
    }
    case SIZE_OF_REQUESTS: /* its result does not tell whether it has waited */
        return transfer->done == whole_size(&transfer->call);
    default:
        return false;
    }
}

static bool prepare_vector(const Transfer *transfer, TransferRest *rest)
{
    const SyscallInfo *info = syscall_info(transfer->call.number);
    uint64_t *size = &rest->call.args[info->size_argument];
    uint64_t address = (transfer->sp - RED_ZONE_SIZE - sizeof(Scratch)) & ~UINT64_C(15);
    Scratch scratch = {0};
    Vector vector = find_vector(transfer, &scratch.message);
    if (skip_done(transfer, &vector, &scratch.element)) {
        vector = (Vector){address, 1};
        rest->size = scratch.element.iov_len;
    }
    if (info->size_form == SIZE_OF_VECTOR) {
        size[-1] = vector.address;
        *size = vector.count;
        return vector.address != address ||
               tracee_write(transfer->tid, address, &scratch.element, sizeof scratch.element);
    }
    /* Only a stream is cut. It needs no address, and descriptors go with its first byte. */
    scratch.message = (struct msghdr){.msg_iovlen = vector.count};
    memcpy(&scratch.message.msg_iov, &vector.address, sizeof vector.address);
    *size = address + offsetof(Scratch, message);
    return tracee_write(transfer->tid, address, &scratch, sizeof scratch);
}

bool transfer_prepare_rest(const Transfer *transfer, TransferRest *rest)
{
    *rest = (TransferRest){transfer->call, UINT64_MAX};
    const SyscallInfo *info = syscall_info(transfer->call.number);
    uint64_t *args = rest->call.args, *size = &args[info->size_argument], done = transfer->done;
    if (info->traits & CALL_AT_OFFSET && args[3] != UINT64_MAX)
        args[3] += done;
    if (transfer->call.number == SYS_recvfrom)
        args[4] = args[5] = 0; /* it has the peer's address, whose size may exceed the room */

    if (info->size_form == SIZE_OF_VECTOR || info->size_form == SIZE_IN_MESSAGE)
        return prepare_vector(transfer, rest);
    if (info->size_form == SIZE_OF_BUFFER)
        size[-1] += done;
    if (info->size_form == SIZE_OF_MESSAGES)
        size[-1] += done * sizeof(struct mmsghdr);
    *size = whole_size(&transfer->call) - done;
    if (transfer->call.number != SYS_splice)
        return true;
    /* It must not wait for more than the pipe holds now. */
    int held = transfer_pipe_bytes(transfer);
    *size = MIN(*size, (uint64_t)held);
    return held > 0;
}
