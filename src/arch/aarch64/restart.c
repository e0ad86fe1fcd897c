#include "arch/restart.h"

#include "arch/syscalls.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

enum {
    NUMBER_REGISTER = 8,
    SVC_SIZE = 4,
    PSTATE_32_BIT = 0x10,
    PAGE = 4096,
    SIGNAL_FRAME_PAGES = 5, /* with the widest vector registers */
};
static const uint32_t SVC = 0xd4000001;

const bool arch_forgets_calls = true;

/* False also for the shorter sets of 32-bit code. */
static bool move_set(const StoppedThread *thread, int request, int set, void *values, size_t size)
{
    struct iovec where = {values, size};
    return thread->request(thread->tid, request, set, &where) && where.iov_len == size;
}

/* NO_SYSCALL, except at the start or end of a call that is followed. */
static int get_number(const StoppedThread *thread)
{
    int number = NO_SYSCALL;
    move_set(thread, PTRACE_GETREGSET, NT_ARM_SYSTEM_CALL, &number, sizeof number);
    return number;
}

static bool set_number(const StoppedThread *thread, int number)
{
    return move_set(thread, PTRACE_SETREGSET, NT_ARM_SYSTEM_CALL, &number, sizeof number);
}

static bool is_svc(const StoppedThread *thread, uint64_t address)
{
    uint32_t pair[2];
    return thread->read(thread->tid, address & ~UINT64_C(7), pair, sizeof pair) &&
           pair[address / SVC_SIZE % 2] == SVC;
}

/* After a handler, the registers are those that the call ended with, but the kernel's copy of the
 * first argument is rt_sigreturn's. The handler's frame still holds them, below the stack. */
static bool may_return_from_handler(const StoppedThread *thread, const struct user_regs_struct *now)
{
    uint64_t pages[(SIGNAL_FRAME_PAGES + 1) * PAGE / sizeof(uint64_t)];
    char *end = (char *)pages + sizeof pages, *start = end;
    for (uint64_t page = now->sp & ~(uint64_t)(PAGE - 1); start > (char *)pages; page -= PAGE) {
        if (!thread->read(thread->tid, page, start - PAGE, PAGE))
            break;
        start -= PAGE;
    }
    return memmem(start, end - start, now, offsetof(struct user_regs_struct, pstate));
}

/* Linux 5.3 and later tell a call's arguments at a stop that is marked as one for seccomp. */
static bool ask_for_first_argument(const StoppedThread *thread, uint64_t *argument)
{
    siginfo_t cause;
    if (!thread->request(thread->tid, PTRACE_GETSIGINFO, 0, &cause))
        return false;
    siginfo_t marked = cause;
    marked.si_code = SIGTRAP | PTRACE_EVENT_SECCOMP << 8;
    struct __ptrace_syscall_info call = {0};
    thread->request(thread->tid, PTRACE_SETSIGINFO, 0, &marked);
    thread->request(thread->tid, PTRACE_GET_SYSCALL_INFO, sizeof call, &call);
    thread->request(thread->tid, PTRACE_SETSIGINFO, 0, &cause);
    *argument = call.seccomp.args[0];
    return call.op == PTRACE_SYSCALL_INFO_SECCOMP;
}

/* Older ones show them in /proc if the thread is put back in its call for a moment. On kernels
 * from 2026 on, that would overwrite the copy with the result. */
static bool look_up_first_argument(const StoppedThread *thread, const RawRegisters *raw,
                                   uint64_t *argument)
{
    Syscall shown = {0};
    if (!set_number(thread, raw->call.number))
        return false;
    bool found = thread->find_call(thread->tid, &shown) && shown.number == raw->call.number;
    set_number(thread, NO_SYSCALL);
    *argument = shown.args[0];
    return found;
}

/* The result has taken its register, but the kernel has a copy. */
static bool recover_first_argument(const StoppedThread *thread, RawRegisters *raw)
{
    uint64_t argument;
    if (!ask_for_first_argument(thread, &argument) &&
        !look_up_first_argument(thread, raw, &argument))
        return false;
    raw->call.args[0] = argument;
    return true;
}

static bool may_need_repair(const RawRegisters *raw)
{
    const SyscallInfo *info = syscall_info(raw->call.number);
    bool is_whole = info->size_form == SIZE_OF_BUFFER &&
                    (uint64_t)raw->result == raw->call.args[info->size_argument];
    return raw->result == -EINTR || (raw->result == -EAGAIN && raw->call.number == SYS_bpf) ||
           (raw->result > 0 && info->size_form && !is_whole);
}

/* The kernel has moved PC back to a call that it restarts. One that the thread has yet to make
 * looks the same, and can be treated the same. */
static void find_call(const StoppedThread *thread, RawRegisters *raw)
{
    raw->call.number = (int)raw->user.regs[NUMBER_REGISTER];
    if (is_svc(thread, raw->user.pc)) {
        raw->user.pc += SVC_SIZE;
        bool resumes =
            syscall_has(&raw->call, CALL_RESUMES_AS_OTHER) && call_has_timeout(&raw->call);
        raw->result = resumes ? RESTART_AS_OTHER : RESTART_IF_ALLOWED;
    } else if (!is_svc(thread, raw->user.pc - SVC_SIZE) || is_restart(raw->result) ||
               (may_need_repair(raw) && (may_return_from_handler(thread, &raw->user) ||
                                         !recover_first_argument(thread, raw)))) {
        raw->call.number = NO_SYSCALL;
    }
}

bool arch_get_registers(const StoppedThread *thread, RawRegisters *raw)
{
    *raw = (RawRegisters){.call.number = NO_SYSCALL};
    struct iovec where = {&raw->user, sizeof raw->user};
    if (!thread->request(thread->tid, PTRACE_GETREGSET, NT_PRSTATUS, &where))
        return false;
    if (where.iov_len != sizeof raw->user) {
        raw->user = (struct user_regs_struct){.pstate = PSTATE_32_BIT};
        return true;
    }
    move_set(thread, PTRACE_GETREGSET, NT_ARM_TLS, &raw->thread_pointer, sizeof(uint64_t));
    memcpy(raw->call.args, raw->user.regs, sizeof raw->call.args);
    raw->result = (int64_t)raw->user.regs[0];
    raw->call.number = get_number(thread);
    if (raw->call.number == NO_SYSCALL)
        find_call(thread, raw);
    return true;
}

/* A call such as epoll_pwait leaves its own mask in force for the handler. Were one to run now, the
 * restarted call would not hear of it. Reading the mask yields the thread's usual one. */
static void restore_signal_mask(const StoppedThread *thread)
{
    uint64_t mask;
    if (thread->request(thread->tid, PTRACE_GETSIGMASK, sizeof mask, &mask))
        thread->request(thread->tid, PTRACE_SETSIGMASK, sizeof mask, &mask);
}

void arch_set_registers(const StoppedThread *thread, const RawRegisters *raw)
{
    struct user_regs_struct now, user = raw->user;
    if (!move_set(thread, PTRACE_GETREGSET, NT_PRSTATUS, &now, sizeof now))
        return;
    user.regs[0] = (uint64_t)raw->result;
    user.regs[NUMBER_REGISTER] = raw->call.number;
    if (is_restart(raw->result)) {
        user.pc -= SVC_SIZE;
        memcpy(user.regs, raw->call.args, sizeof raw->call.args);
        if (now.pc != user.pc)
            restore_signal_mask(thread);
    }
    move_set(thread, PTRACE_SETREGSET, NT_PRSTATUS, &user, sizeof user);
    if (get_number(thread) != NO_SYSCALL)
        set_number(thread, raw->call.number);
}

bool arch_is_native_call(const StoppedThread *thread, const RawRegisters *raw)
{
    (void)thread;
    return arch_is_native(raw);
}

void arch_call_again(RawRegisters *raw, const Syscall *call)
{
    raw->call = *call;
    raw->result = RESTART_ALWAYS;
}

void arch_set_syscall_number(RawRegisters *raw, int number)
{
    raw->call.number = number;
}
