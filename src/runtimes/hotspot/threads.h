/* A JVM's threads, what each waits for, and who holds that. Nothing here allocates, so the sampler
 * can use it too. A thread is the address of its JavaThread. */
#pragma once

#include "capture/snapshot.h"
#include "runtimes/hotspot/vm.h"

#include <sys/types.h>

/* Start with zeros. */
typedef struct {
    uint64_t thread, array;
    size_t index, count;
} ThreadCursor;

bool threads_next(const Vm *vm, ThreadCursor *cursor);

/* The thread whose stack this is, if it runs Java code and the copy reaches its first call. */
uint64_t thread_of_stack(const Vm *vm, const MemoryCopy *stack);
/* In the JVM's PID namespace. */
pid_t thread_id(const Vm *vm, uint64_t thread);
VmName thread_name(const Vm *vm, uint64_t thread, const char *kernel_name);

/* One that still runs Java code, or 0. While the VM stops all threads, that holds it up. */
uint64_t threads_find_running(const Vm *vm);

typedef enum {
    AWAITS_NOTHING,
    AWAITS_MONITOR, /* to enter `synchronized` */
    AWAITS_NOTIFY,  /* in Object.wait, perhaps only to get its monitor back */
    AWAITS_UNPARK,  /* as all of java.util.concurrent does */
} AwaitedKind;

typedef struct {
    AwaitedKind kind;
    uint64_t monitor; /* unless it is parked */
    uint64_t object, klass;
    bool is_class; /* the object is `klass` itself, as for a static synchronized method */
} Awaited;

Awaited thread_awaited(const Vm *vm, uint64_t thread);

/* Whether a thread in Object.wait has been notified, and now needs the monitor. It is slow. */
bool thread_was_notified(const Vm *vm, uint64_t thread);

/* Whether it is a lock of java.util.concurrent, or a class derived from their base. */
bool awaited_can_be_owned(const Vm *vm, const Awaited *awaited);
/* Each returns a thread, or 0 if nobody is known to hold the lock. */
uint64_t monitor_owner(const Vm *vm, uint64_t monitor);
uint64_t synchronizer_owner(const Vm *vm, uint64_t object, bool *has_exited);
/* The thread that a java.lang.Thread stands for, while it runs. */
uint64_t thread_of_object(const Vm *vm, uint64_t object);
