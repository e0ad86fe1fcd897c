#include "capture/stack_copy.h"

#include "base/clock.h"
#include "capture/library_check.h"

#include <unistd.h>

enum {
    LARGEST_GUARD = 1 << 20
};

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

Mapping stack_copy_without_path(const Mapping *mapping, uint64_t program)
{
    Mapping bare = *mapping;
    bare.path = library_can_be_unloaded(mapping, program) ? "/" : "";
    if (is_plain_memory(mapping))
        bare.inode = 0;
    return bare;
}

uint64_t stack_copy_top(const Memory *memory, uint64_t sp, uint64_t thread_pointer)
{
    const Mapping *stack = memory_find_stack(memory, sp);
    size_t window = memory->plan->window;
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

void stack_copy_code(const Memory *memory, Snapshot *snapshot)
{
    uint64_t pc = snapshot->registers.value[REGISTER_PC];
    const Mapping *code = maps_find(memory->maps, pc);
    if (code && is_plain_memory(code))
        memory_read(memory, pc, snapshot->code, sizeof snapshot->code);
}

/* Like pread, but it may leave out what lies above a thread's first frame. */
static ssize_t read_frames(const Memory *memory, const Mapping *stack, uint64_t start, size_t size,
                           uint8_t *bytes)
{
    const ThreadStart *first = &memory->plan->start;
    uint64_t end = start + size;
    /* A runtime may keep a thread's state up there. */
    bool may_cut = stack && stack->end == end && !memory->plan->copier;
    MemoryCopy cut = {start, may_cut ? thread_start_guess(first, end) - start : size, bytes};
    if (cut.size < size && pread(memory->fd, bytes, cut.size, (off_t)start) == (ssize_t)cut.size &&
        thread_start_is_in(first, &cut, end))
        return (ssize_t)cut.size;
    return pread(memory->fd, bytes, size, (off_t)start);
}

bool stack_copy_from(const Memory *memory, const CopySource *source, uint8_t *buffer,
                     Snapshot *snapshot)
{
    WantedRanges wanted = {1, {{snapshot->registers.value[REGISTER_SP], 0}}};
    size_t used = 0;
    snapshot->taken_ns = clock_now_ns();
    for (size_t i = 0; i < wanted.count; i++) {
        uint64_t sp = wanted.ranges[i].address;
        const Mapping *stack = memory_find_stack(memory, sp);
        uint64_t top = stack_copy_top(memory, sp, source->thread_pointer);
        if (top == sp || sp <= RED_ZONE_SIZE)
            continue;
        if (wanted.ranges[i].size)
            top = sp + MIN(wanted.ranges[i].size, stack ? stack->end - sp : top - sp);
        uint64_t start = sp - RED_ZONE_SIZE;
        if (stack && stack->start <= sp)
            start = MAX(start, stack->start);
        size_t size = MIN(top - start, MAX_STACK_SIZE - used);
        ssize_t copied = read_frames(memory, stack, start, size, buffer + used);
        /* Even an exec that kept every address shows here, unless it followed a vfork. */
        if (!i && size && (!copied || (copied < 0 && stack && stack->start <= sp)))
            return false;
        MemoryCopy *part = &snapshot->parts[i];
        *part = (MemoryCopy){start, MAX(copied, 0), buffer + used};
        used += part->size;
        uint64_t left_sp = arch_find_interrupted_sp(part->address, part->bytes, part->size);
        if (left_sp && wanted.count < SNAPSHOT_PARTS)
            wanted.ranges[wanted.count++] = (WantedRange){left_sp, 0};
        stack_links_follow(&memory->plan->links, snapshot, i, memory->fd, &wanted);
    }
    stack_copy_code(memory, snapshot);
    const RuntimeCopier *copier = memory->plan->copier;
    if (copier)
        snapshot->runtime =
            (MemoryCopy){0, copier->copy(copier->layout, source, buffer + used), buffer + used};
    return true;
}

bool stack_copy(Memory *memory, uint8_t *buffer, pid_t tid, CopyHints *hints, Snapshot *snapshot)
{
    memory_open(memory);
    CopySource source = {memory->fd, tid, hints->thread_pointer, &hints->for_runtime,
                         .snapshot = snapshot};
    bool is_same_program = stack_copy_from(memory, &source, buffer, snapshot);
    if (is_same_program)
        memory_rest(memory);
    else
        memory_clear(memory);
    return is_same_program;
}
