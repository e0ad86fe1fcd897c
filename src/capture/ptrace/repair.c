#include "capture/ptrace/repair.h"

#include "arch/restart.h"
#include "capture/ptrace/cut.h"
#include "procfs/proc.h"

#include <errno.h>

enum {
    BPF_PROG_LOAD = 5,
    /* recvmmsg saves the error of our stop for its next call, which thus fails with no signal. */
    MAX_IDLE_ATTEMPTS = 3,
};

/* Sets have bit 0 for signal 1. */
typedef struct {
    uint64_t pending, caught; /* the first leaves out those that it blocks */
    uint64_t queued;          /* for this thread alone, blocked or not */
    bool has_filter;
} ThreadStatus;

static ThreadStatus read_status(const Transfer *transfer)
{
    g_autofree char *text = proc_read(transfer->pid, transfer->tid, "status", NULL);
    if (!text)
        return (ThreadStatus){.has_filter = true};
    int64_t pending = proc_field_number(text, "SigPnd", 16) | proc_field_number(text, "ShdPnd", 16);
    return (ThreadStatus){
        .pending = pending & ~proc_field_number(text, "SigBlk", 16),
        .queued = proc_field_number(text, "SigPnd", 16),
        .caught = proc_field_number(text, "SigCgt", 16),
        .has_filter = proc_field_number(text, "Seccomp", 10) > 0,
    };
}

static bool has_signal(uint64_t set, int signal)
{
    return set >> (signal - 1) & 1;
}

/* Whether this stop would have ended the call without us too. A signal that is not caught either
 * kills, or is seen only because the thread is traced, or leads to TRACEE_SUSPENDED. */
static bool is_programs_own(const Repair *repair, const TraceeNews *stop)
{
    return stop->kind == TRACEE_SUSPENDED ||
           (stop->signal && has_signal(read_status(&repair->transfer).caught, stop->signal));
}

static bool is_native_call(const Repair *repair)
{
    return tracee_is_native_call(repair->transfer.tid, &repair->registers);
}

static void plan_restart(Repair *repair, int64_t how)
{
    arch_set_syscall_result(&repair->registers, how);
    bool follows = how == RESTART_ALWAYS && repair->transfer.done;
    follows |= !syscall_has(&repair->transfer.call, CALL_LOSES_NO_WORK);
    repair->kind = follows ? REPAIR_FOLLOW : REPAIR_RESTART;
}

/* A filter that allows the call itself may still kill for restart_syscall. */
static void plan_own_restart(Repair *repair)
{
    plan_restart(repair, RESTART_UNLESS_HANDLER);
    repair->renames_call = arch_forgets_calls;
    if (repair->renames_call)
        repair->kind = REPAIR_FOLLOW;
}

static bool has_handler_to_run(const Repair *repair, const TraceeNews *stop)
{
    ThreadStatus status = read_status(&repair->transfer);
    return status.pending & status.caught || is_programs_own(repair, stop);
}

static void plan_failed_call(Repair *repair, const TraceeNews *stop, int64_t result)
{
    if (result == -EINTR && arch_forgets_calls && has_handler_to_run(repair, stop))
        return;
    const Syscall *call = &repair->transfer.call;
    if (result == -EINTR && syscall_has(call, CALL_NEVER_RESTART) && is_native_call(repair))
        repair->is_impossible = true;
    else if (result == -EINTR)
        plan_restart(repair, RESTART_UNLESS_HANDLER);
    else if (result == -EAGAIN && call->number == SYS_bpf && (int)call->args[0] == BPF_PROG_LOAD)
        plan_restart(repair, RESTART_ALWAYS);
    else if (result == RESTART_AS_OTHER && read_status(&repair->transfer).has_filter)
        plan_own_restart(repair);
    else if (is_restart(result))
        plan_restart(repair, result);
}

static void plan_short_call(Repair *repair, const TraceeNews *stop)
{
    if (!transfer_is_short(&repair->transfer) || !is_native_call(repair))
        return;
    Cut cut = cut_judge(&repair->transfer);
    if (cut == CUT_REPEATABLE)
        plan_restart(repair, RESTART_ALWAYS);
    if (cut < CUT_FINISHABLE || is_programs_own(repair, stop))
        return;
    if (cut == CUT_FINISHABLE && transfer_prepare_rest(&repair->transfer, &repair->rest))
        repair->kind = REPAIR_FINISH;
    else
        repair->is_impossible = true;
}

void repair_plan(Repair *repair, pid_t pid, const TraceeNews *stop, const RawRegisters *registers)
{
    Syscall call = arch_syscall(registers);
    int64_t result = arch_syscall_result(registers);
    *repair = (Repair){
        .registers = *registers,
        .transfer = {pid, stop->tid, call, MAX(result, 0),
                     arch_registers(registers).value[REGISTER_SP]},
    };
    if (call.number != NO_SYSCALL && result < 0)
        plan_failed_call(repair, stop, result);
    else if (call.number != NO_SYSCALL && result > 0)
        plan_short_call(repair, stop);
}

/* A thread that cannot be let go is being killed, and stays traced until that is news. */
static bool release(const TraceeNews *stop)
{
    return !tracee_release(stop);
}

static bool run_on(Repair *repair, const TraceeNews *stop, RepairPhase phase)
{
    repair->phase = phase;
    tracee_run_to_syscall(stop);
    return true;
}

static bool call_for_rest(Repair *repair, const TraceeNews *stop)
{
    RawRegisters registers = repair->registers;
    arch_call_again(&registers, &repair->rest.call);
    tracee_set_registers(stop->tid, &registers);
    return run_on(repair, stop, PHASE_BEFORE_CALL);
}

bool repair_begin(Repair *repair, const TraceeNews *stop)
{
    if (repair->kind == REPAIR_FINISH &&
        syscall_info(repair->transfer.call.number)->form == FORM_WRITE)
        repair->queued_before = read_status(&repair->transfer).queued;
    if (repair->kind == REPAIR_FINISH)
        return call_for_rest(repair, stop);
    if (repair->kind != REPAIR_NONE)
        tracee_set_registers(stop->tid, &repair->registers);
    if (repair->kind == REPAIR_FOLLOW && !is_programs_own(repair, stop))
        return run_on(repair, stop, PHASE_BEFORE_CALL);
    return release(stop);
}

static bool is_connection_error(int64_t result)
{
    return result == -ECONNRESET || result == -ECONNABORTED || result == -ETIMEDOUT ||
           result == -EHOSTUNREACH || result == -ENETUNREACH;
}

/* One whole call would have moved some bytes, and so raised no signal; except into a pipe. */
static int find_added_signal(const Repair *repair, int64_t result)
{
    const Transfer *transfer = &repair->transfer;
    int signal = result == -EPIPE ? SIGPIPE : result == -EFBIG ? SIGXFSZ : 0;
    if (!signal || syscall_info(transfer->call.number)->size_form == SIZE_OF_COPY)
        return 0;
    char link[8];
    proc_read_descriptor(transfer->pid, transfer->tid, (int)transfer->call.args[0], link,
                         sizeof link);
    bool is_added = signal == SIGXFSZ || !strcmp(link, "socket:");
    return is_added && has_signal(read_status(transfer).queued & ~repair->queued_before, signal)
               ? signal
               : 0;
}

/* `last` is the result of the last call for the rest, or 0. */
static bool end_transfer(Repair *repair, const TraceeNews *stop, int64_t last)
{
    const SyscallInfo *info = syscall_info(repair->transfer.call.number);
    /* A socket tells of an error only once, so the program must get it now. */
    bool fails = is_connection_error(last) && info->form == FORM_WRITE &&
                 info->size_form != SIZE_OF_COPY && info->size_form != SIZE_OF_MESSAGES;
    arch_set_syscall_result(&repair->registers, fails ? last : (int64_t)repair->transfer.done);
    tracee_set_registers(stop->tid, &repair->registers);
    repair->added_signal = find_added_signal(repair, last);
    if (!repair->added_signal)
        return release(stop);
    /* It is taken away as it is delivered, so for that moment it is the only one not blocked. */
    repair->blocked = tracee_swap_blocked(stop->tid, ~(UINT64_C(1) << (repair->added_signal - 1)));
    tracee_interrupt_again(stop->tid);
    return run_on(repair, stop, PHASE_BEFORE_SIGNAL);
}

static bool should_go_on(Repair *repair, int64_t result)
{
    bool interrupted = result == -EINTR || is_restart(result);
    if ((result <= 0 && !interrupted) || !transfer_is_short(&repair->transfer))
        return false;
    if ((uint64_t)result == repair->rest.size ||
        (interrupted && repair->idle_attempts++ < MAX_IDLE_ATTEMPTS))
        return true;
    /* If a signal has cut it again, the stop for that signal decides. A mere wait must not have its
     * timeout begun anew for ever. */
    return syscall_info(repair->transfer.call.number)->size_form != SIZE_OF_REQUESTS &&
           read_status(&repair->transfer).pending;
}

static bool continue_transfer(Repair *repair, const TraceeNews *stop, int64_t result)
{
    if (repair->phase == PHASE_BEFORE_SIGNAL) {
        if (stop->kind == TRACEE_TRAPPED)
            return run_on(repair, stop, repair->phase);
        tracee_swap_blocked(stop->tid, repair->blocked);
        return release(stop->signal == repair->added_signal ? &(TraceeNews){.tid = stop->tid}
                                                            : stop);
    }
    if (stop->kind != TRACEE_AT_SYSCALL)
        return is_programs_own(repair, stop) ? end_transfer(repair, stop, 0)
                                             : run_on(repair, stop, repair->phase);
    if (repair->phase == PHASE_BEFORE_CALL)
        return run_on(repair, stop, PHASE_IN_CALL);
    repair->transfer.done += MAX(result, 0);
    if (should_go_on(repair, result) && transfer_prepare_rest(&repair->transfer, &repair->rest))
        return call_for_rest(repair, stop);
    return end_transfer(repair, stop, result);
}

static bool continue_following(Repair *repair, const TraceeNews *stop,
                               const RawRegisters *registers)
{
    if (repair->phase == PHASE_BEFORE_TRAP) {
        repair_plan(repair, repair->transfer.pid, stop, registers);
        /* Such signals may come more often than the call lasts. */
        repair->was_disturbed = repair->kind == REPAIR_FOLLOW && !repair->renames_call;
        if (repair->was_disturbed)
            repair->kind = REPAIR_RESTART;
        return repair_begin(repair, stop);
    }
    if (stop->kind != TRACEE_AT_SYSCALL)
        return is_programs_own(repair, stop) ? release(stop) : run_on(repair, stop, repair->phase);
    if (repair->phase == PHASE_BEFORE_CALL && repair->renames_call) {
        RawRegisters renamed = *registers;
        arch_set_syscall_number(&renamed, repair->transfer.call.number);
        tracee_set_registers(stop->tid, &renamed);
    }
    if (repair->phase == PHASE_BEFORE_CALL)
        return run_on(repair, stop, PHASE_IN_CALL);
    /* Even a signal that it ignores wakes a traced thread. A restart can be asked for only where
     * signals are delivered, and the stop for this one comes next. */
    ThreadStatus status = read_status(&repair->transfer);
    if (status.pending & ~status.caught) {
        tracee_interrupt_again(stop->tid);
        return run_on(repair, stop, PHASE_BEFORE_TRAP);
    }
    return release(stop);
}

bool repair_continue(Repair *repair, const TraceeNews *stop, const RawRegisters *registers)
{
    /* After an exec, another thread has this id. */
    if (repair->phase != PHASE_BEFORE_SIGNAL &&
        arch_registers(registers).value[REGISTER_SP] != repair->transfer.sp)
        return release(stop);
    if (repair->kind == REPAIR_FINISH)
        return continue_transfer(repair, stop, arch_syscall_result(registers));
    return continue_following(repair, stop, registers);
}
