#include "runtimes/hotspot/threads.h"

#include "runtimes/hotspot/objects.h"

#include <glib.h>

enum {
    MOST_THREADS = 1 << 16,
    MOST_HELD_LOCKS = 16,
    ANONYMOUS_OWNER = 1,
    STATE_IN_JAVA = 8,
    KERNEL_NAME_LENGTH = 15,
};

bool threads_next(const Vm *vm, ThreadCursor *cursor)
{
    const Layout *layout = vm->layout;
    bool is_first = cursor->index++ == 0;
    if (layout->thread.next.size) {
        cursor->thread = is_first ? vm_word(vm, layout->statics.first_thread)
                                  : vm_get(vm, cursor->thread, layout->thread.next);
        return cursor->thread && cursor->index <= MOST_THREADS;
    }
    if (is_first) {
        uint64_t list = vm_word(vm, layout->statics.thread_list);
        cursor->array = vm_get(vm, list, layout->thread_list.threads);
        cursor->count = vm_get(vm, list, layout->thread_list.length);
    }
    return cursor->index <= MIN(cursor->count, MOST_THREADS) &&
           (cursor->thread = vm_word(vm, cursor->array + (cursor->index - 1) * sizeof(uint64_t)));
}

uint64_t threads_find_running(const Vm *vm)
{
    for (ThreadCursor each = {0}; threads_next(vm, &each);)
        if (vm_get(vm, each.thread, vm->layout->thread.state) == STATE_IN_JAVA)
            return each.thread;
    return 0;
}

static bool stack_holds(const Vm *vm, uint64_t thread, uint64_t address)
{
    uint64_t base = vm_get(vm, thread, vm->layout->thread.stack_base);
    return address < base && base - address <= vm_get(vm, thread, vm->layout->thread.stack_size);
}

/* The VM enters Java through its call stub, whose last argument is the thread. */
uint64_t thread_of_stack(const Vm *vm, const MemoryCopy *stack)
{
    enum {
        MOST_TRIES = 4
    };
    uint64_t stub = vm->layout->call_stub_return, word, fp, thread;
    int tries = 0;
    for (uint64_t slot = (stack->address + stack->size) / 8 * 8 - 8;
         stub && tries < MOST_TRIES && copy_read(stack, slot, &word); slot -= 8) {
        if (arch_code_address(word) != stub || !copy_read(stack, slot - 8, &fp) ||
            !copy_read(stack, fp + vm->layout->abi.thread_offset, &thread))
            continue;
        if (stack_holds(vm, thread, slot))
            return thread;
        tries++;
    }
    return 0;
}

pid_t thread_id(const Vm *vm, uint64_t thread)
{
    uint64_t os_thread = vm_get(vm, thread, vm->layout->thread.os_thread);
    return (pid_t)vm_get(vm, os_thread, vm->layout->thread.id);
}

/* Its java.lang.Thread. That points back, unless it has just been moved. */
static uint64_t object_of_thread(const Vm *vm, uint64_t thread, Freshness freshness)
{
    uint64_t object = object_of_root(vm, thread, vm->layout->thread.object, freshness);
    return vm_get(vm, object, vm->layout->java.vm_thread) == thread ? object : 0;
}

static bool is_thread_object(const Vm *vm, uint64_t object)
{
    return object && class_ancestor(vm, object_class(vm, object)) == vm->layout->java.thread_class;
}

uint64_t thread_of_object(const Vm *vm, uint64_t object)
{
    return is_thread_object(vm, object) ? vm_get(vm, object, vm->layout->java.vm_thread) : 0;
}

static VmName read_name(const Vm *vm, uint64_t thread, Freshness freshness)
{
    uint64_t object = object_of_thread(vm, thread, freshness);
    uint64_t string = object_of_field(vm, object, vm->layout->java.name, freshness);
    return object_string(vm, string, freshness);
}

VmName thread_name(const Vm *vm, uint64_t thread, const char *kernel_name)
{
    VmName name = read_name(vm, thread, REFERENCE_CURRENT);
    if (*name.text)
        return name;
    /* This may be any string. The JVM gives the kernel the start of each name but the first's. */
    name = read_name(vm, thread, REFERENCE_ANY);
    bool agrees = !strncmp(name.text, kernel_name, KERNEL_NAME_LENGTH);
    return agrees || g_str_equal(name.text, "main") ? name : (VmName){""};
}

Awaited thread_awaited(const Vm *vm, uint64_t thread)
{
    const Layout *layout = vm->layout;
    Awaited awaited = {AWAITS_MONITOR, vm_get(vm, thread, layout->thread.pending_monitor), 0, 0,
                       false};
    if (!awaited.monitor)
        awaited = (Awaited){AWAITS_NOTIFY, vm_get(vm, thread, layout->thread.waiting_monitor), 0, 0,
                            false};
    if (awaited.monitor) {
        awaited.object =
            object_of_root(vm, awaited.monitor, layout->monitor.object, REFERENCE_CURRENT);
    } else {
        uint64_t object = object_of_thread(vm, thread, REFERENCE_CURRENT);
        awaited.object = object_of_field(vm, object, layout->java.blocker, REFERENCE_CURRENT);
        awaited.kind = awaited.object ? AWAITS_UNPARK : AWAITS_NOTHING;
    }
    awaited.klass = object_class(vm, awaited.object);
    awaited.is_class = awaited.klass == layout->java.class_class;
    if (awaited.is_class)
        awaited.klass = vm_get(vm, awaited.object, layout->java.mirrored_class);
    return awaited;
}

bool thread_was_notified(const Vm *vm, uint64_t thread)
{
    enum {
        BLOCKED_ON_MONITOR_ENTER = 0x400 /* as JVMTI has it */
    };
    uint64_t object = object_of_thread(vm, thread, REFERENCE_CURRENT);
    uint64_t klass = vm->layout->java.thread_class;
    Field holder = class_field(vm, klass, "holder", 0); /* from JDK 19 on */
    if (holder.size) {
        object = object_of_field(vm, object, holder, REFERENCE_CURRENT);
        klass = object_class(vm, object);
    }
    Field status = class_field(vm, klass, "threadStatus", sizeof(int32_t));
    return vm_get(vm, object, status) & BLOCKED_ON_MONITOR_ENTER;
}

bool awaited_can_be_owned(const Vm *vm, const Awaited *awaited)
{
    if (awaited->kind != AWAITS_UNPARK)
        return false;
    VmName base = vm_class_name(vm, class_ancestor(vm, awaited->klass));
    return g_str_equal(base.text, "java.util.concurrent.locks.AbstractOwnableSynchronizer");
}

uint64_t synchronizer_owner(const Vm *vm, uint64_t object, bool *has_exited)
{
    uint64_t owner = object_of_field(vm, object, object_sole_field(vm->layout), REFERENCE_CURRENT);
    uint64_t thread = thread_of_object(vm, owner);
    /* A virtual thread never has a thread of the VM. */
    *has_exited =
        !thread && is_thread_object(vm, owner) &&
        !g_str_has_suffix(vm_class_name(vm, object_class(vm, owner)).text, "VirtualThread");
    return thread;
}

static bool lock_stack_holds(const Vm *vm, uint64_t thread, uint64_t object)
{
    const Layout *layout = vm->layout;
    uint64_t stack = thread + layout->thread.lock_stack.offset;
    uint64_t first = stack + layout->thread.locks.offset;
    uint64_t end = thread + vm_get(vm, stack, layout->thread.lock_top);
    for (uint64_t slot = first; slot < MIN(end, first + MOST_HELD_LOCKS * sizeof slot); slot += 8)
        if (vm_word(vm, slot) == object)
            return true;
    return false;
}

/* A monitor that was made for a lock already held does not know the holder. Depending on the
 * version and its flags, it has the place on the holder's stack where the lock was taken, or the
 * holder has the object in its list of locks. */
uint64_t monitor_owner(const Vm *vm, uint64_t monitor)
{
    const Layout *layout = vm->layout;
    uint64_t owner = vm_get(vm, monitor, layout->monitor.owner), object = 0;
    bool is_anonymous = owner == ANONYMOUS_OWNER;
    bool is_id = layout->thread.owner_id.size && !is_anonymous;
    if (is_anonymous && !(owner = vm_get(vm, monitor, layout->monitor.stack_locker)))
        object = object_of_root(vm, monitor, layout->monitor.object, REFERENCE_CURRENT);
    if (!owner && !object)
        return 0;
    if (!is_id && !is_anonymous && object_of_thread(vm, owner, REFERENCE_ANY))
        return owner;
    for (ThreadCursor each = {0}; threads_next(vm, &each);)
        if (object  ? lock_stack_holds(vm, each.thread, object)
            : is_id ? vm_get(vm, each.thread, layout->thread.owner_id) == owner
                    : each.thread == owner || stack_holds(vm, each.thread, owner))
            return each.thread;
    return 0;
}
