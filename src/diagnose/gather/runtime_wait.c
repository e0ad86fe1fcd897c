#include "diagnose/gather/runtime_wait.h"

#include "base/text.h"
#include "diagnose/gather/inner_ids.h"

#include <inttypes.h>

/* The kinds that take the place of what the system call shows. */
static const Wait usual_waits[] = {
    [RUNTIME_WAIT_LOCK] = {WAIT_LOCK, CONCERN_HELD_UP, .verb = "wait for", .noun = "lock",
                           .relation = "held by"},
    [RUNTIME_WAIT_TURN] = {WAIT_LOCK, CONCERN_HELD_UP, .verb = "wait for", .noun = "its turn",
                           .relation = "held by"},
    [RUNTIME_WAIT_PAUSE] = {WAIT_PAUSE, CONCERN_HELD_UP, .verb = "are paused for",
                            .relation = "held up by"},
    [RUNTIME_WAIT_JOIN] = {WAIT_JOIN, CONCERN_DEFERS, .verb = "join", .noun = "thread"},
    [RUNTIME_WAIT_RESULT] = {WAIT_CONDITION, CONCERN_HELD_UP, .verb = "wait for",
                             .noun = "a result"},
    [RUNTIME_WAIT_CONDITION] = {WAIT_CONDITION, CONCERN_PARKED, .verb = "wait for",
                                .noun = "a condition"},
    [RUNTIME_WAIT_SLEEP] = {WAIT_SLEEP, CONCERN_PARKED, .verb = "sleep"},
};

static void add_holder(const Inquiry *inquiry, const RuntimeWait *known, Wait *wait)
{
    pid_t tid = known->holder ? process_find_thread(inquiry->cache, known->holder) : 0;
    if (tid)
        inquiry_add_party(inquiry, wait, inquiry->pid, tid);
    else if (known->holder_has_exited)
        wait->dead_owner = known->holder ?: UNKNOWN_THREAD;
    else
        wait->on_own_process = known->kind != RUNTIME_WAIT_TURN;
    /* It is between two holders, so the wait is about to end. */
    wait->wakes_often &= tid || known->kind != RUNTIME_WAIT_TURN;
    wait->conclusive = tid || wait->on_own_process;
}

static void replace_wait(const Inquiry *inquiry, const RuntimeWait *known, Wait *wait)
{
    bool call_is_timed = wait->timeout == TIMEOUT_SET;
    wait_clear(wait);
    *wait = usual_waits[known->kind];
    wait->noun = known->noun ?: wait->noun;
    if (known->kind == RUNTIME_WAIT_JOIN && !known->holder)
        wait->noun = known->name[0] ? "a" : "a thread";
    wait->address = known->address;
    wait->timeout = known->timed ? TIMEOUT_SET : TIMEOUT_NONE;
    wait->wakes_often = known->polls || (call_is_timed && !known->timed);
    wait->named = known->name[0] && known->kind == RUNTIME_WAIT_LOCK;
    if (known->name[0] && known->kind != RUNTIME_WAIT_TURN)
        wait_set_object(wait, "%s", known->name);
    else if (known->kind == RUNTIME_WAIT_LOCK && known->address)
        wait_set_object(wait, "0x%" PRIx64, known->address);
    if (wait->kind == WAIT_LOCK || wait->kind == WAIT_JOIN || known->holder)
        add_holder(inquiry, known, wait);
}

static void blame_coroutine(const RuntimeWait *known, Wait *wait)
{
    g_autofree char *name = text_printable(known->coroutine);
    g_autofree char *before = g_steal_pointer(&wait->remark);
    wait->remark = g_strconcat(before ?: "", before ? ", " : "", name[0] ? "in coroutine " : "",
                               name, name[0] ? ", " : "", "which blocks the event loop", NULL);
    wait->blocks_loop = true;
    wait->takes_input = false;
    if (wait->kind != WAIT_NONE)
        wait->concern = CONCERN_HELD_UP;
}

/* The loop goes on at the moment, but it has stood still for much of the watch. */
static void recall_blocked_loop(const Activity *activity, Wait *wait)
{
    if (activity->other_waits_ns * 3 < activity->watched_ns || wait->remark)
        return;
    wait->remark =
        g_strdup_printf("but for %s of the watch its event loop was blocked by %s",
                        text_duration(activity->other_waits_ns).text, activity->loop_blocker);
    wait->blocks_loop = true;
    wait->concern = CONCERN_HELD_UP;
    wait->age_ns = activity->other_waits_ns;
}

void examine_runtime(const Inquiry *inquiry, Wait *wait)
{
    RuntimeWait known =
        runtime_explain_wait(inquiry->thread->runtime, inquiry->tid, &inquiry->call, true);
    /* A lock stays held while its process is stopped. */
    if (wait->kind == WAIT_STOPPED && !(known.kind == RUNTIME_WAIT_LOCK && known.holder))
        return;
    /* The call of a sleep also gives its length. */
    bool says_more = (wait->kind != WAIT_NONE || known.polls) &&
                     known.kind != RUNTIME_WAIT_UNKNOWN &&
                     !(known.kind == RUNTIME_WAIT_SLEEP && wait->kind == WAIT_SLEEP);
    bool has_native_owner = wait->kind == WAIT_MUTEX && wait->parties;
    if (says_more && known.kind == RUNTIME_WAIT_WORK && !has_native_owner) {
        wait->concern = CONCERN_NONE;
        wait->is_service = known.is_service;
        wait->conclusive = wait->on_own_process = false;
    } else if (says_more && known.kind != RUNTIME_WAIT_WORK) {
        replace_wait(inquiry, &known, wait);
    }
    if (known.blocks_loop || known.coroutine[0])
        blame_coroutine(&known, wait);
    else if (inquiry->activity->loop_blocker)
        recall_blocked_loop(inquiry->activity, wait);
}
