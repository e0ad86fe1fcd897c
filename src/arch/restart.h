/* A stopped thread's registers as a repair needs them, alike on every CPU: one that is returning
 * from a call has its PC past the call's instruction, and all its arguments. */
#pragma once

#include "arch/arch.h"

#include <sys/types.h>

/* Results with which a thread makes its call again instead of returning. */
enum {
    RESTART_IF_ALLOWED = -512,     /* ERESTARTSYS */
    RESTART_ALWAYS = -513,         /* ERESTARTNOINTR: after the handler, if a signal has one */
    RESTART_UNLESS_HANDLER = -514, /* ERESTARTNOHAND: a handler makes it EINTR, as it should */
    RESTART_AS_OTHER = -516,       /* ERESTART_RESTARTBLOCK: the same, through restart_syscall */
};

static inline bool is_restart(int64_t result)
{
    return result <= RESTART_IF_ALLOWED && result >= RESTART_AS_OTHER;
}

/* Whether Linux has settled a call's restart, and forgotten the call, by the time of a stop. A new
 * result is then too late to change how it resumes, or to defer to a signal's handler. And a return
 * from a handler on an alternate stack cannot be told from the end of a call. */
extern const bool arch_forgets_calls;

/* The means to reach a stopped thread, which only the tracer has. */
typedef struct {
    pid_t tid;
    bool (*request)(pid_t tid, int request, uintptr_t address, void *data); /* of ptrace */
    bool (*read)(pid_t tid, uint64_t address, void *words, size_t size);
    bool (*find_call)(pid_t tid, Syscall *call); /* as /proc shows it */
} StoppedThread;

bool arch_get_registers(const StoppedThread *thread, RawRegisters *raw);
void arch_set_registers(const StoppedThread *thread, const RawRegisters *raw);

/* False if the call came through the entry for 32-bit code, whose numbers are others. */
bool arch_is_native_call(const StoppedThread *thread, const RawRegisters *raw);

/* `raw` is of a thread that is returning from a call. It goes back to make `call` there instead. */
void arch_call_again(RawRegisters *raw, const Syscall *call);
/* `raw` is of a thread that is entering a call. */
void arch_set_syscall_number(RawRegisters *raw, int number);
