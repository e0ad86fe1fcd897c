#include "diagnose/gather/futex_wait.h"

#include "arch/lock_layout.h"
#include "diagnose/gather/lock_owner.h"
#include "diagnose/stack_clues.h"
#include "diagnose/variable.h"

#include <inttypes.h>
#include <linux/futex.h>

enum {
    MOST_IN_VECTOR = 128
};

static const struct {
    const char *noun, *unnamed; /* a lock without a name goes by its address; the rest need none */
    Concern concern;
    unsigned size; /* of the object; only an offset past it is shown after the variable's name */
} kinds[WAIT_KIND_COUNT] = {
    [WAIT_MUTEX] = {"mutex", NULL, CONCERN_HELD_UP, 0},
    [WAIT_RWLOCK] = {"rwlock", NULL, CONCERN_HELD_UP, 16},
    [WAIT_LOCK] = {"lock", NULL, CONCERN_HELD_UP, 0},
    [WAIT_CONDITION] = {"condition variable", "a condition variable", CONCERN_PARKED, 48},
    [WAIT_SEMAPHORE] = {"semaphore", "a semaphore", CONCERN_PARKED, 0},
    [WAIT_FUTEX] = {"futex", "a futex", CONCERN_PARKED, 0},
    [WAIT_JOIN] = {NULL, NULL, CONCERN_DEFERS, 0},
};

static const WaitKind kind_by_layout[] = {
    [LAYOUT_MUTEX] = WAIT_MUTEX, [LAYOUT_RWLOCK] = WAIT_RWLOCK, [LAYOUT_JOIN] = WAIT_JOIN};

static const Peek *request_words(const Inquiry *inquiry, Peeks *peeks)
{
    return inquiry_request(inquiry, peeks,
                           inquiry->call.args[0] - WORDS_BEFORE_FUTEX * sizeof(uint32_t),
                           WORDS_AROUND_FUTEX * sizeof(uint32_t));
}

void request_futex(Inquiry *inquiry, Peeks *peeks)
{
    FutexCall call = futex_call_from(&inquiry->call);
    if (!futex_may_have_owner(&call))
        return;
    inquiry->peeks[0] = request_words(inquiry, peeks);
    if (!call.private)
        inquiry->peeks[1] =
            inquiry_request(inquiry, peeks, call.address - JOIN_BYTES_BEFORE, JOIN_BYTES);
}

static LockLayout decode(const Inquiry *inquiry, const uint32_t *words)
{
    if (!words)
        return (LockLayout){0};
    FutexCall call = futex_call_from(&inquiry->call);
    call.word = words + WORDS_BEFORE_FUTEX;
    call.join_bytes = inquiry_peeked(inquiry, 1);
    call.in_libc = stack_caller(inquiry->thread->path) != CALLER_PROGRAM;
    call.joins = stack_futex_kind(inquiry->thread->path) == WAIT_JOIN;
    return lock_layout_decode(&call);
}

const Peek *futex_request_again(const Inquiry *inquiry, Peeks *peeks)
{
    bool had_owner = futex_call_from(&inquiry->call).address &&
                     decode(inquiry, inquiry_peeked(inquiry, 0)).owner;
    return had_owner ? request_words(inquiry, peeks) : NULL;
}

bool futex_has_same_owner(const Inquiry *inquiry, const Peek *again)
{
    return decode(inquiry, inquiry_peeked(inquiry, 0)).owner == decode(inquiry, again->bytes).owner;
}

static void name_variable(const Inquiry *inquiry, Wait *wait, uint64_t address)
{
    Variable variable = variable_at(inquiry->lookups->symbolizer, inquiry->thread->space, address);
    wait->noun = kinds[wait->kind].noun;
    wait->named = variable.name;
    if (variable.name && variable.offset >= MAX(kinds[wait->kind].size, 1))
        wait_set_object(wait, "%s+0x%" PRIx64, variable.name, variable.offset);
    else if (variable.name)
        wait_set_object(wait, "%s", variable.name);
    else if (kinds[wait->kind].unnamed)
        wait->noun = kinds[wait->kind].unnamed;
    else
        wait_set_object(wait, "0x%" PRIx64, address);
}

static WaitKind kind_by_stack(const Inquiry *inquiry)
{
    const CallPath *path = inquiry->thread->path;
    WaitKind kind = stack_futex_kind(path);
    /* A stripped libc gives its inner locks no name. Its conditions and semaphores use other
     * futex operations, so a plain wait in a lone thread is for such a lock. */
    FutexCall call = futex_call_from(&inquiry->call);
    bool is_inner_lock = kind == WAIT_FUTEX && call.operation == FUTEX_WAIT && call.expected &&
                         stack_caller(path) == CALLER_LIBC &&
                         inquiry->process->stat.thread_count == 1 && !stack_awaits_result(path);
    return is_inner_lock ? WAIT_LOCK : kind;
}

void examine_futex(const Inquiry *inquiry, Wait *wait)
{
    LockLayout lock = decode(inquiry, inquiry_peeked(inquiry, 0));
    wait->kind = lock.kind ? kind_by_layout[lock.kind] : kind_by_stack(inquiry);
    wait->concern = kinds[wait->kind].concern;
    wait->address = inquiry->call.args[0];
    if (wait->concern == CONCERN_PARKED && stack_awaits_result(inquiry->thread->path))
        wait->concern = CONCERN_HELD_UP;
    if (inquiry->thread->space)
        find_lock_owner(inquiry, lock.owner, wait);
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

void request_futex_vector(Inquiry *inquiry, Peeks *peeks)
{
    /* Each entry begins with a value and an address. */
    inquiry->peeks[0] =
        inquiry_request(inquiry, peeks, inquiry->call.args[0], 2 * sizeof(uint64_t));
}

void examine_futex_vector(const Inquiry *inquiry, Wait *wait)
{
    const uint64_t *first = inquiry_peeked(inquiry, 0);
    unsigned count = MIN((unsigned)inquiry->call.args[1], MOST_IN_VECTOR);
    wait->address = first ? first[1] : 0;
    name_variable(inquiry, wait, wait->address);
    if (count > 1)
        wait->remark = g_strdup_printf("or for %u more", count - 1);
}
