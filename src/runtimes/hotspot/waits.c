#include "runtimes/hotspot/waits.h"

#include "runtimes/hotspot/stack_signs.h"

#include <sys/syscall.h>

#define CONCURRENT "java.util.concurrent."

static RuntimeWait wait_for(RuntimeWaitKind kind, const char *noun, const char *name)
{
    RuntimeWait wait = {.kind = kind, .noun = noun};
    g_strlcpy(wait.name, name, sizeof wait.name);
    return wait;
}

/* The JDK's locks park their waiters on an inner class, which people do not know by name. */
static VmName name_of(const Vm *vm, const Awaited *awaited)
{
    VmName name = vm_class_name(vm, awaited->klass);
    char *inner = strchr(name.text, '$');
    if (inner && awaited->kind == AWAITS_UNPARK && g_str_has_prefix(name.text, CONCURRENT))
        *inner = '\0';
    if (awaited->is_class)
        g_strlcat(name.text, ".class", sizeof name.text);
    return name;
}

static RuntimeWait monitor_wait(const Vm *vm, const Awaited *awaited, bool wants_holder)
{
    RuntimeWait wait = wait_for(RUNTIME_WAIT_LOCK, "monitor", name_of(vm, awaited).text);
    wait.address = awaited->monitor;
    if (wants_holder)
        wait.holder = thread_id(vm, monitor_owner(vm, awaited->monitor));
    return wait;
}

static RuntimeWait notify_wait(const Vm *vm, unsigned signs, const Awaited *awaited,
                               uint64_t thread)
{
    if (!(signs & SIGN_JOIN))
        return wait_for(RUNTIME_WAIT_CONDITION, "a notify on", name_of(vm, awaited).text);
    RuntimeWait wait = {.kind = RUNTIME_WAIT_JOIN};
    if (thread)
        wait.holder = thread_id(vm, thread_of_object(vm, awaited->object));
    return wait;
}

static RuntimeWait park_wait(const Vm *vm, unsigned signs, const Awaited *awaited, uint64_t thread)
{
    VmName name = name_of(vm, awaited);
    if (signs & SIGN_RESULT && !g_str_has_prefix(name.text, CONCURRENT "locks."))
        return wait_for(RUNTIME_WAIT_RESULT, NULL, name.text);
    bool can_be_owned = awaited_can_be_owned(vm, awaited);
    if (!can_be_owned && !g_str_equal(name.text, CONCURRENT "locks.StampedLock"))
        return (RuntimeWait){.kind = RUNTIME_WAIT_CONDITION};
    RuntimeWait wait = wait_for(RUNTIME_WAIT_LOCK, NULL, name.text);
    wait.address = awaited->object;
    if (thread && can_be_owned)
        wait.holder =
            thread_id(vm, synchronizer_owner(vm, awaited->object, &wait.holder_has_exited));
    /* A semaphore or a latch may be how a thread waits for work. */
    if (!wait.holder && !g_str_has_prefix(name.text, CONCURRENT "locks."))
        wait.kind = RUNTIME_WAIT_CONDITION;
    return wait;
}

static RuntimeWait program_wait(const Vm *vm, unsigned signs, const Awaited *awaited,
                                uint64_t thread)
{
    if (awaited->kind == AWAITS_NOTIFY)
        return notify_wait(vm, signs, awaited, thread);
    if (signs & SIGN_PARK)
        return park_wait(vm, signs, awaited, thread);
    return (RuntimeWait){.kind = signs & SIGN_SLEEP ? RUNTIME_WAIT_SLEEP : RUNTIME_WAIT_UNKNOWN};
}

/* Any other call, such as a write to the collector's log, is the thread's work. */
static bool is_idle_call(const Syscall *call)
{
    return call->number == SYS_futex || call->number == SYS_accept ||
           call->number == SYS_clock_nanosleep || call->number == SYS_nanosleep;
}

RuntimeWait java_wait(const Vm *vm, unsigned signs, const WaitCopy *copy, const Syscall *call,
                      uint64_t thread)
{
    const Awaited *awaited = &copy->awaited;
    const RuntimeWait idle_service = {.kind = RUNTIME_WAIT_WORK, .is_service = true};
    if (!is_idle_call(call) && call->number != SYS_restart_syscall)
        return (RuntimeWait){0};
    if (signs & (SIGN_SAFEPOINT | SIGN_OPERATION | SIGN_COLLECTION))
        return wait_for(RUNTIME_WAIT_PAUSE, NULL,
                        signs & SIGN_COLLECTION || copy->is_collecting ? "garbage collection"
                                                                       : "safepoint");
    if (!(signs & SIGN_JAVA))
        return signs & (SIGN_VM | SIGN_LAUNCHER) ? idle_service : (RuntimeWait){0};
    if (!(signs & SIGN_VM))
        return (RuntimeWait){0};
    if (awaited->kind == AWAITS_MONITOR ||
        (awaited->kind == AWAITS_NOTIFY && thread && thread_was_notified(vm, thread)))
        return monitor_wait(vm, awaited, thread);
    RuntimeWait wait = program_wait(vm, signs, awaited, thread);
    if (signs & SIGN_NO_WORK && wait.kind != RUNTIME_WAIT_LOCK)
        wait = (RuntimeWait){.kind = RUNTIME_WAIT_WORK, .is_service = signs & SIGN_SERVICE};
    wait.timed = call->args[3] != 0;
    return wait;
}
