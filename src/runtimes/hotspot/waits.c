#include "runtimes/hotspot/waits.h"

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
    wait.polls = awaited->kind == AWAITS_MONITOR;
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
        return wait_for(RUNTIME_WAIT_RESULT, "a result from", name.text);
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

static bool is_collection(const char *operation)
{
    static const char *const collectors[] = {"G1",     "Z",   "X",   "Shenandoah", "Parallel",
                                             "Serial", "Gen", "CMS", "CGC",        "Collect"};
    for (size_t i = 0; i < G_N_ELEMENTS(collectors); i++)
        if (g_str_has_prefix(operation, collectors[i]))
            return true;
    return false;
}

static RuntimeWait pause_wait(const Vm *vm, unsigned signs, const char *operation,
                              bool wants_holder)
{
    RuntimeWait wait = wait_for(RUNTIME_WAIT_PAUSE, NULL, "safepoint");
    if (signs & SIGN_COLLECTION || (operation && is_collection(operation)))
        wait = wait_for(RUNTIME_WAIT_PAUSE, NULL, "garbage collection");
    else if (operation)
        g_snprintf(wait.name, sizeof wait.name, "safepoint (%s)", operation);
    if (wants_holder && operation)
        wait.holder = thread_id(vm, threads_find_running(vm));
    return wait;
}

/* Only one thread runs a class's static initialiser, and all others that need the class wait. */
static RuntimeWait class_wait(const Vm *vm, const GArray *words, uint64_t thread)
{
    if (!thread)
        return wait_for(RUNTIME_WAIT_LOCK, NULL, "class initialisation");
    RuntimeWait wait = {0};
    for (unsigned i = 0; words && i < words->len; i++) {
        uint64_t klass = g_array_index(words, uint64_t, i);
        uint64_t owner =
            vm_is_class(vm, klass) ? vm_get(vm, klass, vm->layout->klass.initialiser) : 0;
        if (!owner || owner == thread || klass == wait.address)
            continue;
        if (wait.address) /* one of the two is a leftover */
            return wait_for(RUNTIME_WAIT_LOCK, wait.noun, "a class");
        wait = wait_for(RUNTIME_WAIT_LOCK, "the initialisation of", vm_class_name(vm, klass).text);
        wait.address = klass;
        wait.holder = thread_id(vm, owner);
    }
    return wait;
}

/* Any other call, such as a write to the collector's log, is the thread's work. */
static bool is_idle_call(const Syscall *call)
{
    return call->number == SYS_futex || call->number == SYS_accept ||
           call->number == SYS_clock_nanosleep || call->number == SYS_nanosleep ||
           call->number == SYS_restart_syscall;
}

RuntimeWait java_wait(const Vm *vm, const Libjvm *libjvm, const BlockedThread *blocked,
                      const Syscall *call, uint64_t thread)
{
    const Awaited *awaited = &blocked->copy.awaited;
    unsigned signs = blocked->signs;
    bool looks_at_monitor = call->number == NO_SYSCALL && awaited->kind == AWAITS_MONITOR;
    if (!(is_idle_call(call) || looks_at_monitor) || !(signs & (SIGN_VM | SIGN_LAUNCHER)))
        return (RuntimeWait){0};
    if (signs & SIGN_STOPPING)
        return wait_for(RUNTIME_WAIT_PAUSE, NULL, "safepoint");
    if (signs & (SIGN_PAUSED | SIGN_COLLECTION))
        return pause_wait(vm, signs, libjvm_operation(libjvm, blocked->copy.operation), thread);
    if (!(signs & SIGN_JAVA))
        return (RuntimeWait){.kind = RUNTIME_WAIT_WORK, .is_service = true};
    if (signs & SIGN_CLASS_INIT)
        return class_wait(vm, blocked->words, thread);
    if (awaited->kind == AWAITS_MONITOR ||
        (awaited->kind == AWAITS_NOTIFY && thread && thread_was_notified(vm, thread)))
        return monitor_wait(vm, awaited, thread);
    RuntimeWait wait = program_wait(vm, signs, awaited, thread);
    if (signs & SIGN_NO_WORK && wait.kind != RUNTIME_WAIT_LOCK)
        wait = (RuntimeWait){.kind = RUNTIME_WAIT_WORK, .is_service = signs & SIGN_SERVICE};
    wait.timed = call->args[3] != 0;
    return wait;
}
