#include "capture/stack_links.h"

#include "base/hash.h"
#include "capture/copy_plan.h"

#include <unistd.h>

enum {
    NO_MEMORY = -1,
    /* The nearest may be a leftover. Those beyond are likely on the stacks of other coroutines. */
    LINKS_PER_PART = 2,
};

static size_t first_slot(uint64_t pc)
{
    return hash_add(0, pc) % STACK_LINK_SLOTS;
}

bool stack_links_add(StackLinks *links, StackLink link)
{
    size_t at = first_slot(link.pc);
    for (; links->slots[at].pc; at = (at + 1) % STACK_LINK_SLOTS)
        if (links->slots[at].pc == link.pc && links->slots[at].kind == link.kind &&
            links->slots[at].place == link.place)
            return false;
    if (!link.pc || stack_links_are_full(links))
        return false;
    links->slots[at].kind = link.kind;
    links->slots[at].place = link.place;
    links->slots[at].pc = link.pc;
    links->count++;
    return true;
}

typedef struct {
    const StackLinks *links;
    const Snapshot *snapshot;
    const MemoryCopy *part;
    int memory_fd;
    WantedRanges *wanted;
} LinkSearch;

static void want(const LinkSearch *search, uint64_t address, size_t size)
{
    WantedRanges *wanted = search->wanted;
    uint64_t word;
    for (size_t i = 0; i < SNAPSHOT_PARTS; i++)
        if (copy_read(&search->snapshot->parts[i], address, &word) ||
            (i < wanted->count && wanted->ranges[i].address == address))
            return;
    if (wanted->count < SNAPSHOT_PARTS)
        wanted->ranges[wanted->count++] = (WantedRange){address, size};
}

static void want_goroutine(const LinkSearch *search, uint64_t goroutine, uint64_t depth)
{
    uint64_t top;
    want(search, goroutine + GOROUTINE_STACK_TOP, sizeof top);
    if (search->memory_fd != NO_MEMORY && depth &&
        pread(search->memory_fd, &top, sizeof top, (off_t)(goroutine + GOROUTINE_STACK_TOP)) ==
            sizeof top)
        want(search, top - depth, depth);
}

static void follow_from(const LinkSearch *search, uint64_t pc, uint64_t sp)
{
    const StackLinks *links = search->links;
    const Registers *registers = &search->snapshot->registers;
    for (size_t at = first_slot(pc); links->slots[at].pc; at = (at + 1) % STACK_LINK_SLOTS) {
        if (links->slots[at].pc != pc)
            continue;
        StackLinkKind kind = links->slots[at].kind;
        int32_t place = links->slots[at].place;
        uint64_t word, depth;
        if (kind == LINK_IN_REGISTER && registers_know(registers, place))
            want(search, registers->value[place], 0);
        else if (kind == LINK_ON_STACK && copy_read(search->part, sp + place, &word))
            want(search, word, 0);
        else if (kind == LINK_TO_GOROUTINE && copy_read(search->part, sp + place, &word) &&
                 copy_read(search->part, sp + place + GO_DEPTH_OFFSET, &depth) &&
                 depth <= MAX_STACK_SIZE)
            want_goroutine(search, word, depth);
    }
}

void stack_links_follow(const StackLinks *links, const Snapshot *snapshot, size_t part,
                        int memory_fd, WantedRanges *wanted)
{
    if (!links->count)
        return;
    LinkSearch search = {links, snapshot, &snapshot->parts[part], memory_fd, wanted};
    uint64_t slot = search.part->address, word;
    if (part == 0) {
        slot = snapshot->registers.value[REGISTER_SP];
        const Registers *registers = &snapshot->registers;
        for (RegisterMask left = registers->known & CODE_REGISTERS; left; left &= left - 1)
            follow_from(&search, arch_code_address(registers->value[__builtin_ctzll(left)]), slot);
    }
    for (int found = 0; found < LINKS_PER_PART && copy_read(search.part, slot, &word);
         slot += sizeof word) {
        size_t before = wanted->count;
        follow_from(&search, arch_code_address(word), slot + sizeof word);
        found += wanted->count > before;
    }
}

bool stack_links_need_stop(const StackLinks *links, const Snapshot *snapshot)
{
    WantedRanges wanted = {0};
    stack_links_follow(links, snapshot, 0, NO_MEMORY, &wanted);
    return wanted.count;
}
