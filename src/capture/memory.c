#include "capture/memory.h"

#include "base/clock.h"
#include "base/fd.h"

#include <fcntl.h>

enum {
    LARGEST_GUARD = 1 << 20
};

void memory_init(Memory *memory, pid_t pid, Channel *channel, ModuleStore *store)
{
    *memory = (Memory){
        .pid = pid,
        .channel = channel,
        .store = store,
        .fd = -1,
        .rereads = {.percent = 1, .burst_ns = 5 * NS_PER_MS},
    };
}

void memory_clear(Memory *memory)
{
    g_clear_pointer(&memory->space, address_space_free);
    g_clear_pointer(&memory->maps, maps_unref);
    g_clear_pointer(&memory->image, image_unref);
    fd_close(&memory->fd);
}

static void announce_code(Memory *memory)
{
    memory->code_version++;
    Event event = {EVENT_MAPS, memory->pid, .code = {memory->image, memory->maps}};
    channel_send(memory->channel, &event);
    if (memory->store) {
        AddressSpace *old = memory->space;
        memory->space = address_space_new(memory->store, memory->image, memory->maps);
        g_clear_pointer(&old, address_space_free);
    }
}

static void read_maps(Memory *memory, pid_t tid)
{
    int64_t began_ns = clock_now_ns();
    char *text = proc_read(memory->pid, tid, "maps", NULL);
    g_autoptr(Maps) maps = text ? maps_parse(text) : NULL;
    /* A text that ends early, at an exit or exec, lacks the stack. */
    if (!maps || !maps_find_from(maps, memory->stack_start))
        return;
    g_autoptr(Maps) old = memory->maps;
    memory->maps = maps_ref(maps);
    memory->maybe_stale = false;
    memory->read_this_tick = true;
    budget_spend(&memory->rereads, began_ns, clock_now_ns() - began_ns);
    if (!old || !maps_have_same_code(old, maps))
        announce_code(memory);
}

static void open_image(Memory *memory, pid_t tid, const ThreadStat *stat)
{
    memory_clear(memory);
    memory->code_start = stat->code_start;
    memory->stack_start = stat->stack_start;
    /* Unlike process_vm_readv, this file waits killably, and stays with the program it was
     * opened for. */
    memory->fd = proc_open(memory->pid, tid, "mem", O_RDONLY);
    if (memory->fd < 0)
        return;
    memory->image = image_open(memory->pid, tid, stat->code_start);
    read_maps(memory, tid);
    if (!memory->maps)
        memory_clear(memory);
}

bool memory_sync(Memory *memory, pid_t tid, const ThreadStat *stat)
{
    /* The addresses are missing in the middle of an exec or exit, and when access is denied. */
    if (!stat->stack_start || !stat->code_start)
        return false;
    if (stat->mapped_bytes != memory->mapped_bytes)
        memory->maybe_stale = true;
    memory->mapped_bytes = stat->mapped_bytes;
    if (!memory->maps || stat->code_start != memory->code_start ||
        stat->stack_start != memory->stack_start)
        open_image(memory, tid, stat);
    else if (memory->maybe_stale && !memory->read_this_tick &&
             budget_allows(&memory->rereads, clock_now_ns()))
        read_maps(memory, tid);
    return memory->maps;
}

/* The main thread's stack may have grown below its mapping since that was read. */
static const Mapping *find_stack(const Memory *memory, uint64_t sp)
{
    const Mapping *mapping = maps_find_from(memory->maps, sp);
    if (!mapping || (mapping->start <= sp && mapping->writable))
        return mapping;
    bool is_main = mapping == maps_find(memory->maps, memory->stack_start);
    return is_main && sp + MAX_STACK_SIZE > mapping->start ? mapping : NULL;
}

bool memory_knows(const Memory *memory, const Registers *registers)
{
    if (!memory->maps)
        return false;
    const Mapping *code = maps_find(memory->maps, registers->value[REGISTER_PC]);
    return code && code->executable && find_stack(memory, registers->value[REGISTER_SP]);
}

void memory_learn(Memory *memory, pid_t tid, const Registers *registers)
{
    if (memory->maps && !memory->read_this_tick && !memory_knows(memory, registers))
        read_maps(memory, tid);
}

bool memory_read(const Memory *memory, uint64_t address, void *buffer, size_t size)
{
    return pread(memory->fd, buffer, size, (off_t)address) == (ssize_t)size;
}

static bool has_guard_below(const Maps *maps, const Mapping *mapping)
{
    const Mapping *below = mapping - 1;
    return mapping > maps->mappings && below->end == mapping->start && !below->readable &&
           below->end - below->start <= LARGEST_GUARD;
}

/* Reading a file's pages could wait for ever on its filesystem. */
static bool is_plain_memory(const Mapping *mapping)
{
    return !mapping->inode || g_str_has_prefix(mapping->path, "/memfd:") ||
           g_str_has_prefix(mapping->path, "/dev/zero") ||
           g_str_has_prefix(mapping->path, "/anon_hugepage");
}

static uint64_t stack_top(const Memory *memory, const Mapping *stack, uint64_t sp,
                          uint64_t thread_pointer, size_t window)
{
    /* The C library puts a thread's control block right above its stack. */
    bool below_control_block = thread_pointer - sp < MAX_STACK_SIZE;
    if (!stack)
        return below_control_block ? thread_pointer : sp + window;
    if (!is_plain_memory(stack))
        return sp;
    if (sp <= memory->stack_start && memory->stack_start < stack->end)
        return memory->stack_start + sizeof(uint64_t);
    if (below_control_block && thread_pointer < stack->end)
        return thread_pointer;
    return has_guard_below(memory->maps, stack) ? stack->end : MIN(stack->end, sp + window);
}

bool memory_copy_stack(Memory *memory, StackBuffer *buffer, uint64_t thread_pointer,
                       Snapshot *snapshot)
{
    uint64_t sp = snapshot->registers.value[REGISTER_SP];
    size_t used = 0;
    for (size_t i = 0; i < SNAPSHOT_PARTS && sp > RED_ZONE_SIZE; i++) {
        const Mapping *stack = find_stack(memory, sp);
        uint64_t top = stack_top(memory, stack, sp, thread_pointer, buffer->window);
        if (top == sp)
            break;
        uint64_t start = sp - RED_ZONE_SIZE;
        if (stack && stack->start <= sp)
            start = MAX(start, stack->start);
        size_t size = MIN(top - start, MAX_STACK_SIZE - used);
        ssize_t copied = pread(memory->fd, buffer->bytes + used, size, (off_t)start);
        if (size && (!copied || (copied < 0 && stack && stack->start <= sp))) {
            /* Even an exec that kept every address shows here. After vfork, the old memory lives
             * on. */
            memory_clear(memory);
            return false;
        }
        MemoryCopy *part = &snapshot->parts[i];
        *part = (MemoryCopy){start, MAX(copied, 0), buffer->bytes + used};
        used += part->size;
        sp = arch_find_interrupted_sp(part->address, part->bytes, part->size);
    }
    uint64_t pc = snapshot->registers.value[REGISTER_PC];
    const Mapping *code = maps_find(memory->maps, pc);
    if (code && is_plain_memory(code))
        memory_read(memory, pc, snapshot->code, sizeof snapshot->code);
    return true;
}
