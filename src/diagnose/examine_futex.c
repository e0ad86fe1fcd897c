#include "diagnose/examine.h"

#include "base/text.h"
#include "diagnose/lock_layout.h"
#include "diagnose/stack_clues.h"

#include <inttypes.h>
#include <linux/futex.h>

enum {
    MOST_MAPS_BYTES = 16 << 20
};

static const struct {
    const char *noun, *unnamed; /* a lock without a name goes by its address; the rest need none */
    Concern concern;
    unsigned size; /* within which an offset from the variable is only the futex word's */
} kinds[WAIT_KIND_COUNT] = {
    [WAIT_MUTEX] = {"mutex", NULL, CONCERN_HELD_UP, 0},
    [WAIT_RWLOCK] = {"rwlock", NULL, CONCERN_HELD_UP, 16},
    [WAIT_LOCK] = {"lock", NULL, CONCERN_HELD_UP, 0},
    [WAIT_CONDITION] = {"condition variable", "a condition variable", CONCERN_NONE, 48},
    [WAIT_SEMAPHORE] = {"semaphore", "a semaphore", CONCERN_NONE, 0},
    [WAIT_FUTEX] = {"futex", "a futex", CONCERN_NONE, 0},
    [WAIT_JOIN] = {NULL, NULL, CONCERN_DEFERS, 0},
};

static bool is_private(const Inquiry *inquiry)
{
    return inquiry->call.args[1] & FUTEX_PRIVATE_FLAG;
}

const Peek *futex_request_word(const Inquiry *inquiry, Peeks *peeks)
{
    return request_memory(inquiry, peeks,
                          inquiry->call.args[0] - WORDS_BEFORE_FUTEX * sizeof(uint32_t),
                          WORDS_AROUND_FUTEX * sizeof(uint32_t));
}

void request_futex(Inquiry *inquiry, Peeks *peeks)
{
    /* No lock or join waits for 0, and most idle threads do. */
    int operation = (int)inquiry->call.args[1] & FUTEX_CMD_MASK;
    if ((operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET) &&
        !(uint32_t)inquiry->call.args[2])
        return;
    inquiry->peeks[0] = futex_request_word(inquiry, peeks);
    if (!is_private(inquiry))
        inquiry->peeks[1] = request_memory(
            inquiry, peeks, inquiry->call.args[0] - GLIBC_THREAD_ID_OFFSET, sizeof(uint64_t));
}

static LockLayout decode(const Inquiry *inquiry, const uint32_t *words)
{
    if (!words)
        return (LockLayout){.kind = WAIT_FUTEX};
    const uint64_t *thread_record = peeked(inquiry, 1);
    return lock_layout_decode(&(FutexCall){
        .operation = (int)inquiry->call.args[1] & FUTEX_CMD_MASK,
        .expected = (uint32_t)inquiry->call.args[2],
        .timed = call_has_timeout(&inquiry->call),
        .word = words + WORDS_BEFORE_FUTEX,
        .in_libc = stack_caller(inquiry->thread->path) != CALLER_PROGRAM,
        .joins = (thread_record && *thread_record == inquiry->peeks[1]->address) ||
                 stack_futex_kind(inquiry->thread->path) == WAIT_JOIN,
    });
}

bool futex_has_same_owner(const Inquiry *inquiry, const Peek *again)
{
    return decode(inquiry, peeked(inquiry, 0)).owner == decode(inquiry, again->bytes).owner;
}

static void name_variable(const Inquiry *inquiry, Wait *wait, uint64_t address)
{
    uint64_t link_address;
    AddressSpace *space = inquiry->thread->space;
    Module *module = space ? address_space_find_data(space, address, &link_address) : NULL;
    g_autofree char *symbol =
        module ? symbolize_data(inquiry->scene->symbolizer, module, link_address) : NULL;
    char *offset = symbol ? g_strrstr(symbol, "+0x") : NULL;
    if (offset && g_ascii_strtoull(offset + 1, NULL, 16) < kinds[wait->kind].size)
        *offset = '\0';

    wait->noun = kinds[wait->kind].noun;
    if (symbol)
        wait_set_object(wait, "%s", symbol);
    else if (kinds[wait->kind].unnamed)
        wait->noun = kinds[wait->kind].unnamed;
    else
        wait_set_object(wait, "0x%" PRIx64, address);
}

static bool maps_same_memory(const Process *process, const Mapping *mapping)
{
    g_autoptr(Peeks) peeks = peeks_new();
    const Peek *text = peek_file(peeks, process->pid, process->tid, "maps", MOST_MAPS_BYTES);
    peeks_run(peeks, PEEK_PATIENCE_MS);
    g_autoptr(Maps) maps = maps_parse(g_strdup(text->bytes ?: ""));
    for (size_t i = 0; i < maps->count; i++)
        if (maps->mappings[i].inode == mapping->inode &&
            maps->mappings[i].device == mapping->device)
            return true;
    return false;
}

/* Processes in other PID namespaces may share the memory, so an id alone proves nothing. */
static const GArray *find_sharing_owner(const Inquiry *inquiry, const Mapping *mapping, pid_t owner)
{
    Scene *scene = inquiry->scene;
    g_autofree char *key =
        g_strdup_printf("owner %d %d %ju", inquiry->pid, owner, (uintmax_t)mapping->inode);
    GArray *ids = g_hash_table_lookup(scene->arrays, key);
    if (ids)
        return ids;
    ids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    pid_t tid;
    Process *process = scene_find_neighbour(scene, inquiry->process, owner, &tid);
    if (process && maps_same_memory(process, mapping))
        g_array_append_vals(ids, (pid_t[]){process->pid, tid}, 2);
    g_hash_table_insert(scene->arrays, g_steal_pointer(&key), ids);
    return ids;
}

/* A lock that was held across fork keeps the parent's id, though the child's first thread has it.
 */
static bool may_be_inherited(const Inquiry *inquiry, pid_t owner)
{
    return inquiry->process->stat.flags & THREAD_FORKED_WITHOUT_EXEC &&
           inquiry->tid != inquiry->pid &&
           owner < address_space_image(inquiry->thread->space)->inner_pid;
}

static void find_owner(const Inquiry *inquiry, Wait *wait, pid_t owner)
{
    const Mapping *mapping = maps_find(address_space_maps(inquiry->thread->space), wait->address);
    pid_t pid = inquiry->pid, tid = process_find_thread(inquiry->process, owner);
    if (!tid && !is_private(inquiry) && (!mapping || mapping->shared)) {
        const GArray *ids = mapping ? find_sharing_owner(inquiry, mapping, owner) : NULL;
        if (!ids || !ids->len) {
            wait->remark = g_strdup_printf("whose owner %d has exited or is out of sight", owner);
            return;
        }
        pid = g_array_index(ids, pid_t, 0);
        tid = g_array_index(ids, pid_t, 1);
    }
    wait->conclusive = tid != 0;
    if (tid)
        scene_add_party(inquiry->scene, wait, pid, tid);
    else if (wait->kind != WAIT_JOIN && !may_be_inherited(inquiry, owner) &&
             stack_caller(inquiry->thread->path) == CALLER_LIBC)
        wait->dead_owner = owner;
}

void examine_futex(const Inquiry *inquiry, Wait *wait)
{
    LockLayout lock = decode(inquiry, peeked(inquiry, 0));
    wait->kind = lock.kind != WAIT_FUTEX ? lock.kind : stack_futex_kind(inquiry->thread->path);
    wait->concern = kinds[wait->kind].concern;
    wait->address = inquiry->call.args[0];
    if (lock.owner && inquiry->thread->space)
        find_owner(inquiry, wait, lock.owner);
    if (lock.readers)
        wait->remark =
            g_strdup_printf("held by %u reader%s", lock.readers, lock.readers > 1 ? "s" : "");
    if (wait->kind == WAIT_JOIN) {
        wait->verb = "join";
        wait->noun = "thread";
        return;
    }
    wait->relation = wait->kind == WAIT_RWLOCK ? "write-locked by" : "held by";
    name_variable(inquiry, wait, wait->address - lock.offset);
}
