#include "capture/library_check.h"

#include "base/clock.h"
#include "base/fd.h"
#include "base/hash.h"
#include "procfs/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/ioctl.h>

enum {
    /* Further out, a return address into the wrong file nearly always ends the walk. */
    SEARCHED_BYTES = 8 << 10,
    /* The kernel puts a new mapping right below an old one. */
    MAX_GAP = 1 << 20,
    MAX_GAPS = 2,
    ADDRESS_BITS = 48, /* code lies higher only where a program asks for that */
    QUERY_IS_EXECUTABLE = 4,
};

/* The start of the kernel's procmap_query, from Linux 6.11. */
typedef struct {
    uint64_t size, query_flags, address;
    uint64_t start, end, flags, page_size, offset, inode;
} MappingQuery;

#define QUERY_MAPPING _IOC(_IOC_READ | _IOC_WRITE, 'f', 17, 104)

bool library_can_be_unloaded(const Mapping *mapping, uint64_t program)
{
    const char *name = mapping->executable && mapping->inode ? strrchr(mapping->path, '/') : NULL;
    return name && !mapping->shared && program - mapping->start >= mapping->end - mapping->start &&
           !g_str_has_prefix(name, "/libc.so") && !g_str_has_prefix(name, "/ld-");
}

static unsigned mark_by_inode(uint64_t inode, uint64_t base)
{
    return inode ? hash_add(hash_add(0, inode), base) : 0;
}

/* The mappings escape a newline, and their links do not. */
static unsigned mark_by_path(const char *path)
{
    unsigned mark = 0;
    for (; *path && *path != '\n' && *path != '\\'; path++)
        mark = hash_add(mark, (unsigned char)*path);
    return mark;
}

typedef struct {
    pid_t tid;
    Fd *maps_fd;
    const Maps *maps;
    const Mapping *last; /* that a word has pointed into */
    size_t gaps;
    SeenLibraries seen;
} Look;

static void note(Look *look, uint64_t address, unsigned mark, bool by_path)
{
    look->seen.libraries[look->seen.count++] = (SeenLibrary){address, mark, by_path};
}

/* False if this kernel cannot tell. An address that is not mapped leaves the inode 0. */
static bool ask_kernel(Look *look, MappingQuery *query)
{
    if (*look->maps_fd < 0)
        *look->maps_fd = proc_open(look->tid, look->tid, "maps", O_RDONLY);
    return ioctl(*look->maps_fd, QUERY_MAPPING, query) == 0 || errno == ENOENT;
}

static void look_at_library(Look *look, const Mapping *mapping)
{
    for (size_t i = 0; i < look->seen.count; i++)
        if (look->seen.libraries[i].address == mapping->start)
            return;
    MappingQuery query = {sizeof query, .address = mapping->start};
    if (ask_kernel(look, &query)) {
        note(look, mapping->start, mark_by_inode(query.inode, query.start - query.offset), false);
        return;
    }
    char link[80], path[PATH_MAX];
    g_snprintf(link, sizeof link, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, look->tid,
               mapping->start, mapping->end);
    ssize_t length = readlinkat(AT_FDCWD, link, path, sizeof path - 1);
    path[MAX(length, 0)] = '\0';
    if (length >= 0 || errno == ENOENT)
        note(look, mapping->start, mark_by_path(path), true);
}

/* A library that is new since the mappings were read may be gone before they are read again. If
 * the kernel cannot say which it is, no other may be taken for it. */
static void look_into_gap(Look *look, uint64_t address)
{
    MappingQuery query = {sizeof query, .address = address};
    if (!ask_kernel(look, &query))
        note(look, address, 0, false);
    else if (query.inode && query.flags & QUERY_IS_EXECUTABLE)
        note(look, address, mark_by_inode(query.inode, query.start - query.offset), false);
}

static void look_at_word(Look *look, const Memory *memory, const MemoryCopy *stack, uint64_t word)
{
    word = arch_code_address(word);
    if (word <= UINT16_MAX || word >> ADDRESS_BITS || word - stack->address <= stack->size ||
        look->seen.count == MAX_SEEN_LIBRARIES)
        return;
    if (look->last && word - look->last->start < look->last->end - look->last->start)
        return;
    const Mapping *next = maps_find_from(look->maps, word);
    if (next && next->start <= word)
        look->last = next;
    if (next && next->start <= word && library_can_be_unloaded(next, memory->code_start))
        look_at_library(look, next);
    else if (next && next->start > word && next->start - word < MAX_GAP && look->gaps++ < MAX_GAPS)
        look_into_gap(look, word);
}

SeenLibraries libraries_look(const Memory *memory, Fd *maps_fd, pid_t tid, const Snapshot *snapshot)
{
    /* Only the sampler has the mappings that records have told of. */
    Look look = {.tid = tid, .maps_fd = maps_fd, .maps = memory->code.maps ?: memory->maps};
    const Registers *registers = &snapshot->registers;
    const MemoryCopy *stack = &snapshot->parts[0];
    for (RegisterMask left = registers->known & CODE_REGISTERS; left; left &= left - 1)
        look_at_word(&look, memory, stack, registers->value[__builtin_ctzll(left)]);
    uint64_t sp = registers->value[REGISTER_SP], word;
    for (uint64_t slot = sp; slot - sp < SEARCHED_BYTES && copy_read(stack, slot, &word);
         slot += sizeof word)
        look_at_word(&look, memory, stack, word);
    return look.seen;
}

/* It goes by what the reader will name the stack with, which a record may have changed. */
static bool are_mapped(ProcessCode *code, const SeenLibraries *seen)
{
    if (!process_code_announce(code))
        return !seen->count;
    for (size_t i = 0; i < seen->count; i++) {
        const Mapping *now = maps_find(code->maps, seen->libraries[i].address);
        unsigned mark = 0;
        if (now && now->inode && now->executable)
            mark = seen->libraries[i].by_path ? mark_by_path(now->path)
                                              : mark_by_inode(now->inode, now->start - now->offset);
        if (mark != seen->libraries[i].mark)
            return false;
    }
    return true;
}

bool libraries_confirm(Memory *memory, pid_t tid, const SeenLibraries *seen)
{
    if (!memory->maps || are_mapped(&memory->code, seen))
        return true;
    if (budget_allows(&memory->rereads, clock_now_ns()))
        memory_read_maps(memory, tid);
    return are_mapped(&memory->code, seen);
}
