#include "capture/memory.h"

#include "base/clock.h"
#include "base/fd.h"

#include <fcntl.h>
#include <signal.h>

/* No record tells that a file is mapped no longer, and until that is seen wcprof keeps it open. */
static const int64_t UNMAPPING_LAG_NS = 400 * NS_PER_MS;

void memory_init(Memory *memory, pid_t pid, Channel *channel, int keep_below)
{
    *memory = (Memory){
        .pid = pid,
        .code = {pid, channel},
        .fd = -1,
        .maps_fd = -1,
        .keep_below = keep_below,
        .rereads = {.percent = 1, .burst_ns = 5 * NS_PER_MS},
    };
}

void memory_clear(Memory *memory)
{
    g_clear_pointer(&memory->maps, maps_unref);
    g_clear_pointer(&memory->image, image_unref);
    g_clear_pointer(&memory->plan, copy_plan_unref);
    fd_close(&memory->fd);
    fd_close(&memory->maps_fd);
}

void memory_destroy(Memory *memory)
{
    memory_clear(memory);
    process_code_clear(&memory->code);
}

void memory_read_maps(Memory *memory, pid_t tid)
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
    process_code_set(&memory->code, memory->image, maps, memory->plan, began_ns);
    if (!old || !maps_have_same_code(old, maps))
        memory->code.version++;
}

/* Unlike process_vm_readv, this file waits killably, and stays with the program it was opened for.
 */
static Fd open_memory(const Memory *memory)
{
    return proc_open(memory->pid, memory->tid, "mem", O_RDONLY);
}

void memory_open(Memory *memory)
{
    if (memory->fd < 0)
        memory->fd = open_memory(memory);
}

void memory_rest(Memory *memory)
{
    if (memory->fd >= memory->keep_below)
        fd_close(&memory->fd);
    if (memory->maps_fd >= memory->keep_below)
        fd_close(&memory->maps_fd);
}

static void open_image(Memory *memory, pid_t tid, const ThreadStat *stat)
{
    if (memory->stack_start && memory->stack_start != stat->stack_start)
        process_code_exec(&memory->code);
    memory_clear(memory);
    memory->code_start = stat->code_start;
    memory->stack_start = stat->stack_start;
    memory_open(memory);
    if (memory->fd < 0)
        return;
    memory_rest(memory);
    memory->image = image_open(memory->pid, tid, stat->code_start);
    memory->plan = copy_plan_new();
    memory_read_maps(memory, tid);
    if (!memory->maps)
        memory_clear(memory);
}

void memory_note_jam(Memory *memory, pid_t stuck_tid)
{
    memory_clear(memory);
    memory->jams++;
    memory->stuck_tid = stuck_tid;
}

int memory_count_jams(Memory *memory)
{
    if (memory->jams && tgkill(getpid(), memory->stuck_tid, 0))
        memory->jams = 0;
    return memory->jams;
}

bool memory_sync(Memory *memory, pid_t tid, const ThreadStat *stat, bool code_is_announced)
{
    /* The addresses are missing in the middle of an exec or exit, and when access is denied. */
    if (!stat->stack_start || !stat->code_start || proc_is_32_bit(stat) || memory->jams)
        return false;
    if (stat->mapped_bytes != memory->mapped_bytes &&
        (!code_is_announced || !memory->maps ||
         clock_now_ns() > memory->code.read_ns + UNMAPPING_LAG_NS)) {
        memory->maybe_stale = true;
        memory->mapped_bytes = stat->mapped_bytes;
    }
    memory->tid = tid;
    if (!memory->maps || stat->code_start != memory->code_start ||
        stat->stack_start != memory->stack_start)
        open_image(memory, tid, stat);
    else if (memory->code.lacks_records || (memory->maybe_stale && !memory->read_this_tick &&
                                            budget_allows(&memory->rereads, clock_now_ns())))
        memory_read_maps(memory, tid);
    return memory->maps;
}

/* The main thread's stack may have grown below its mapping since that was read. */
const Mapping *memory_find_stack(const Memory *memory, uint64_t sp)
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
    return code && code->executable && memory_find_stack(memory, registers->value[REGISTER_SP]);
}

void memory_learn(Memory *memory, pid_t tid, const Registers *registers)
{
    if (memory->maps && !memory->read_this_tick && !memory_knows(memory, registers))
        memory_read_maps(memory, tid);
}

bool memory_read(const Memory *memory, uint64_t address, void *buffer, size_t size)
{
    g_auto(Fd) brief = memory->fd < 0 ? open_memory(memory) : -1;
    return pread(MAX(memory->fd, brief), buffer, size, (off_t)address) == (ssize_t)size;
}
