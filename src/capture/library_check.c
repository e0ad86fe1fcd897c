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

static void look_at(SeenLibraries *seen, pid_t tid, int maps_fd, const Mapping *mapping)
{
    MappingQuery query = {sizeof query, .address = mapping->start};
    bool by_path = ioctl(maps_fd, QUERY_MAPPING, &query) != 0 && errno != ENOENT;
    unsigned mark = mark_by_inode(query.inode, query.start - query.offset);
    if (by_path) {
        char link[80], path[PATH_MAX];
        g_snprintf(link, sizeof link, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid,
                   mapping->start, mapping->end);
        ssize_t length = readlink(link, path, sizeof path - 1);
        if (length < 0 && errno != ENOENT)
            return;
        path[MAX(length, 0)] = '\0';
        mark = mark_by_path(path);
    }
    seen->libraries[seen->count++] = (typeof(*seen->libraries)){mapping->start, mark, by_path};
}

static bool was_seen(const SeenLibraries *seen, const Mapping *mapping)
{
    for (size_t i = 0; i < seen->count; i++)
        if (seen->libraries[i].address == mapping->start)
            return true;
    return false;
}

SeenLibraries libraries_look(const Memory *memory, pid_t tid, const Snapshot *snapshot)
{
    SeenLibraries seen = {0};
    g_auto(Fd) maps_fd = -1;
    const Mapping *mapping = NULL;
    uint64_t sp = snapshot->registers.value[REGISTER_SP];
    uint64_t word = snapshot->registers.value[REGISTER_PC];
    for (uint64_t slot = sp; seen.count < MAX_SEEN_LIBRARIES; slot += sizeof word) {
        if (word > UINT16_MAX &&
            (!mapping || word - mapping->start >= mapping->end - mapping->start)) {
            mapping = maps_find(memory->maps, word);
            if (mapping && library_can_be_unloaded(mapping, memory->code_start) &&
                !was_seen(&seen, mapping)) {
                if (maps_fd < 0)
                    maps_fd = proc_open(tid, tid, "maps", O_RDONLY);
                look_at(&seen, tid, maps_fd, mapping);
            }
        }
        if (slot - sp >= SEARCHED_BYTES || !copy_read(&snapshot->parts[0], slot, &word))
            break;
    }
    return seen;
}

static bool are_mapped(const Maps *maps, const SeenLibraries *seen)
{
    for (size_t i = 0; i < seen->count; i++) {
        const Mapping *now = maps_find(maps, seen->libraries[i].address);
        unsigned mark = 0;
        if (now && now->inode)
            mark = seen->libraries[i].by_path ? mark_by_path(now->path)
                                              : mark_by_inode(now->inode, now->start - now->offset);
        if (mark != seen->libraries[i].mark)
            return false;
    }
    return true;
}

bool libraries_confirm(Memory *memory, pid_t tid, const SeenLibraries *seen)
{
    if (!memory->maps || are_mapped(memory->maps, seen))
        return true;
    if (budget_allows(&memory->rereads, clock_now_ns()))
        memory_read_maps(memory, tid);
    return are_mapped(memory->maps, seen);
}
