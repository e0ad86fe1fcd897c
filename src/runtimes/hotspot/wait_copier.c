#include "runtimes/hotspot/wait_copier.h"

#include <linux/futex.h>
#include <unistd.h>

enum {
    HINT_THREAD,
    HINT_LOCK_CLASS,
};

/* Some owners are found only by asking each thread, and the JVM says how many there are. */
enum {
    MOST_READS = 4096
};

typedef struct {
    int fd, reads;
} DirectMemory;

static bool read_directly(void *source, uint64_t address, void *buffer, size_t size)
{
    DirectMemory *memory = source;
    return memory->reads++ < MOST_READS &&
           pread(memory->fd, buffer, size, (off_t)address) == (ssize_t)size;
}

WaitCopy wait_copy_read(const Vm *vm, uint64_t thread)
{
    uint64_t operation = vm_word(vm, vm->layout->statics.operation);
    return (WaitCopy){thread_awaited(vm, thread), vm_word(vm, operation)};
}

static bool is_in_futex_wait(const Snapshot *snapshot)
{
    uint32_t operation =
        snapshot->registers.value[REGISTER_SECOND_ARGUMENT] & ~FUTEX_CLOCK_REALTIME;
    return snapshot->in_syscall &&
           (operation == FUTEX_WAIT_PRIVATE || operation == FUTEX_WAIT_BITSET_PRIVATE);
}

static size_t copy_wait(const void *layout, const CopySource *source, uint8_t *out)
{
    if (!is_in_futex_wait(source->snapshot))
        return 0;
    Vm vm = {layout, read_directly, &(DirectMemory){source->memory_fd, 0}};
    source->hint->words[HINT_THREAD] = thread_of_stack(&vm, &source->snapshot->parts[0]);
    WaitCopy copy = wait_copy_read(&vm, source->hint->words[HINT_THREAD]);
    source->hint->words[HINT_LOCK_CLASS] = copy.awaited.klass;
    memcpy(out, &copy, sizeof copy);
    return sizeof copy;
}

static uint64_t awaited_lock(const void *layout, const CopySource *source, const Syscall *call)
{
    (void)call;
    Vm vm = {layout, read_directly, &(DirectMemory){source->memory_fd, 0}};
    WaitCopy copy;
    if (!wait_copy_of(source->snapshot, &copy))
        return 0;
    if (copy.awaited.kind == AWAITS_MONITOR)
        return copy.awaited.monitor;
    return awaited_can_be_owned(&vm, &copy.awaited) ? copy.awaited.object : 0;
}

/* A collector may have moved the lock, so it is found anew through its waiter. */
static pid_t lock_holder(const void *layout, int memory_fd, uint64_t lock, const RuntimeHint *hint)
{
    Vm vm = {layout, read_directly, &(DirectMemory){memory_fd, 0}};
    Awaited now = thread_awaited(&vm, hint->words[HINT_THREAD]);
    bool has_exited;
    if (now.kind == AWAITS_MONITOR)
        return now.monitor == lock ? thread_id(&vm, monitor_owner(&vm, lock)) : 0;
    if (now.kind == AWAITS_UNPARK && now.klass == hint->words[HINT_LOCK_CLASS])
        return thread_id(&vm, synchronizer_owner(&vm, now.object, &has_exited));
    return 0;
}

bool wait_copy_of(const Snapshot *snapshot, WaitCopy *copy)
{
    *copy = (WaitCopy){0};
    if (snapshot->runtime.size == sizeof *copy)
        memcpy(copy, snapshot->runtime.bytes, sizeof *copy);
    return snapshot->runtime.size == sizeof *copy;
}

RuntimeCopier wait_copier(const Layout *layout)
{
    RuntimeCopier copier = {
        .copy = copy_wait,
        .awaited_lock = awaited_lock,
        .lock_holder = lock_holder,
        .reads_live = true,
        .has_no_signal_stack = true,
    };
    G_STATIC_ASSERT(sizeof *layout <= sizeof copier.layout);
    memcpy(copier.layout, layout, sizeof *layout);
    return copier;
}
