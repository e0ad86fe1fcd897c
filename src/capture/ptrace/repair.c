#include "capture/ptrace/repair.h"

#include "arch/syscalls.h"
#include "capture/ptrace/tracee.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

/* Results that the kernel turns into a restart on the way back to the program. */
enum {
    RESTART_ALWAYS = -513,         /* ERESTARTNOINTR: after the handler, if a signal has one */
    RESTART_UNLESS_HANDLER = -514, /* ERESTARTNOHAND: a handler makes it EINTR, as it should */
};

/* No transfer moves more at once. */
static const uint64_t MAX_TRANSFER = 0x7ffff000;

static uint64_t vector_size(const Memory *memory, uint64_t address, uint64_t count)
{
    struct iovec vector[IOV_MAX];
    uint64_t size = 0;
    if (count <= IOV_MAX && memory_read(memory, address, vector, count * sizeof *vector))
        for (size_t i = 0; i < count; i++)
            size += vector[i].iov_len;
    return size;
}

static uint64_t requested_size(const Memory *memory, const Syscall *call)
{
    const SyscallInfo *info = syscall_info(call->number);
    const uint64_t *argument = &call->args[info->size_argument];
    struct msghdr message;
    switch (info->size_form) {
    case SIZE_OF_BUFFER:
    case SIZE_OF_COPY:
        return *argument;
    case SIZE_OF_VECTOR:
        return vector_size(memory, argument[-1], *argument);
    case SIZE_IN_MESSAGE:
        if (memory_read(memory, *argument, &message, sizeof message))
            return vector_size(memory, (uint64_t)message.msg_iov, message.msg_iovlen);
        return 0;
    default:
        return 0;
    }
}

static bool reads_endless_device(const WatchedThread *thread, int descriptor)
{
    enum {
        MEMORY_DEVICES = 1,
        ZERO = 5,
        FULL = 7,
        RANDOM = 8,
        URANDOM = 9
    };
    /* The name comes first, so that no other filesystem is asked while the thread is held. */
    char link[PATH_MAX];
    proc_read_descriptor(thread->process->pid, thread->tid, descriptor, link, sizeof link);
    mode_t mode;
    dev_t device;
    if (!(g_str_has_suffix(link, "/zero") || g_str_has_suffix(link, "/full") ||
          g_str_has_suffix(link, "random")) ||
        !proc_descriptor_type(thread->process->pid, thread->tid, descriptor, &mode, &device))
        return false;
    unsigned number = minor(device);
    return S_ISCHR(mode) && major(device) == MEMORY_DEVICES &&
           (number == ZERO || number == FULL || number == RANDOM || number == URANDOM);
}

static void restart(const WatchedThread *thread, RawRegisters registers, int how)
{
    arch_set_syscall_result(&registers, how);
    tracee_set_registers(thread->tid, &registers);
}

static bool waits_for_all(const Syscall *call)
{
    return syscall_has(call, CALL_ON_SOCKET) &&
           call->args[syscall_info(call->number)->size_argument + 1] & MSG_WAITALL;
}

RepairResult repair_call(const WatchedThread *thread, const RawRegisters *registers)
{
    Syscall call = arch_syscall(registers);
    int64_t result = arch_syscall_result(registers);
    if (call.number == NO_SYSCALL)
        return CALL_UNHARMED;
    if (result == -EINTR && !syscall_has(&call, CALL_NEVER_RESTART))
        restart(thread, *registers, RESTART_UNLESS_HANDLER);

    bool may_repeat = syscall_has(&call, CALL_SURVIVES_ON_PIPE) || call.number == SYS_getrandom;
    bool may_be_cut = syscall_info(call.number)->form == FORM_WRITE || waits_for_all(&call);
    if (result <= 0 || !(may_repeat || may_be_cut) || (uint64_t)result >= MAX_TRANSFER ||
        (uint64_t)result >= requested_size(&thread->process->memory, &call))
        return CALL_UNHARMED;
    if (may_be_cut)
        return CALL_SHORT;
    if (syscall_has(&call, CALL_ON_DESCRIPTOR) && !reads_endless_device(thread, (int)call.args[0]))
        return CALL_UNHARMED;
    restart(thread, *registers, RESTART_ALWAYS);
    return CALL_RESTARTED;
}

bool repair_was_cut_by_stop(const WatchedThread *thread, const Syscall *call)
{
    char name[32];
    snprintf(name, sizeof name, "fdinfo/%d", (int)call->args[0]);
    g_autofree char *info = proc_read(thread->process->pid, thread->tid, name, NULL);
    return info && !(proc_field_number(info, "flags", 8) & O_NONBLOCK);
}
