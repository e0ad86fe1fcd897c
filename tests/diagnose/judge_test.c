/* The verdicts, from evidence that is made up. */
#include "support/unit.h"

#include "base/clock.h"
#include "diagnose/judge/judge.h"

static const int64_t WATCH_NS = 100 * NS_PER_MS;

static const Wait ACCEPTS = {WAIT_SOCKET, .takes_input = true};
static const Wait RUNS = {WAIT_NONE};
static const Wait SLEEPS = {WAIT_SLEEP, .concern = CONCERN_PARKED};
static const Wait PARKED = {WAIT_CONDITION, CONCERN_PARKED, .address = 64};
static const Wait LOCKS = {WAIT_MUTEX, CONCERN_HELD_UP, .conclusive = true};
static const Wait LOCKS_UNOWNED = {WAIT_LOCK, CONCERN_HELD_UP, .conclusive = true,
                                   .on_own_process = true};
static const Wait REAPS = {WAIT_CHILD, CONCERN_DEFERS, .conclusive = true};

/* A thread's id tells its process: 10, 11 and 12 are the threads of process 10. */
static ThreadEvidence *add(Evidence *evidence, pid_t tid, Wait wait, pid_t party)
{
    TrackedThread sampled = {
        .labels = {STATE_SLEEPING, tid - tid % 10, tid, "p", "t", "", .wait = ""}};
    g_ptr_array_add(evidence->unsampled, g_memdup2(&sampled, sizeof sampled));
    ThreadEvidence *thread =
        evidence_add_thread(evidence, evidence->unsampled->pdata[evidence->unsampled->len - 1]);
    thread->process->stat.thread_count++;
    thread->wait = wait;
    thread->blocked_ns = NS_PER_S;
    thread->activity = (Activity){.watched_ns = WATCH_NS, .ticks = 10};
    if (party) {
        Party named = {party - party % 10, party, "t", false};
        thread->wait.parties = g_array_append_val(g_array_new(FALSE, FALSE, sizeof named), named);
    }
    return thread;
}

static ThreadEvidence *add_running(Evidence *evidence, pid_t tid, int queued_percent)
{
    ThreadEvidence *thread = add(evidence, tid, RUNS, 0);
    thread->activity.running_ns = WATCH_NS;
    thread->activity.awake_ticks = 10;
    thread->activity.queued_ns = WATCH_NS * queued_percent / 100;
    return thread;
}

static void add_waiter(Evidence *evidence, pid_t tid, pid_t holder, bool passed)
{
    LockShare share = {"lock", "evict", "", 0.9, passed};
    add(evidence, tid, LOCKS, holder)->activity.lock_shares =
        g_array_append_val(g_array_new(FALSE, FALSE, sizeof share), share);
}

static FindingKind verdict(const Evidence *evidence)
{
    g_autoptr(Diagnosis) diagnosis = judge_evidence(evidence);
    return ((const Finding *)diagnosis->findings->pdata[0])->kind;
}

static void parked_thread_is_idle_only_if_work_can_come(G_GNUC_UNUSED void **state)
{
    g_autoptr(Evidence) evidence = evidence_new(WATCH_NS);
    add(evidence, 10, PARKED, 0);
    assert_int_equal(verdict(evidence), FINDING_UNKNOWN);
    ThreadEvidence *server = add(evidence, 11, ACCEPTS, 0);
    assert_int_equal(verdict(evidence), FINDING_IDLE);
    server->process->unserved = "a client waits";
    assert_int_equal(verdict(evidence), FINDING_UNKNOWN);
}

static void pool_is_idle(G_GNUC_UNUSED void **state)
{
    g_autoptr(Evidence) evidence = evidence_new(WATCH_NS);
    add(evidence, 10, PARKED, 0);
    ThreadEvidence *second = add(evidence, 11, PARKED, 0);
    assert_int_equal(verdict(evidence), FINDING_IDLE);
    second->wait.address++;
    assert_int_equal(verdict(evidence), FINDING_UNKNOWN);
}

static void cycle_needs_proof_and_no_timeout(G_GNUC_UNUSED void **state)
{
    g_autoptr(Evidence) evidence = evidence_new(WATCH_NS);
    add(evidence, 10, LOCKS, 11);
    Wait *second = &add(evidence, 11, LOCKS, 10)->wait;
    assert_int_equal(verdict(evidence), FINDING_DEADLOCK);
    second->timeout = TIMEOUT_SET;
    assert_int_equal(verdict(evidence), FINDING_CIRCULAR_WAIT);
    second->conclusive = false;
    assert_int_equal(verdict(evidence), FINDING_CHAIN);
}

static void unowned_locks_deadlock_only_if_nobody_can_go_on(G_GNUC_UNUSED void **state)
{
    g_autoptr(Evidence) evidence = evidence_new(WATCH_NS);
    add(evidence, 10, LOCKS_UNOWNED, 0);
    add(evidence, 11, LOCKS_UNOWNED, 0);
    assert_int_equal(verdict(evidence), FINDING_DEADLOCK);
    ThreadEvidence *third = add(evidence, 12, (Wait){WAIT_FUTEX, .is_service = true}, 0);
    assert_int_equal(verdict(evidence), FINDING_DEADLOCK);
    third->process->stat.thread_count++; /* one that the dump has missed */
    assert_int_equal(verdict(evidence), FINDING_WAITING);
    third->process->stat.thread_count--;
    third->wait = SLEEPS;
    assert_int_equal(verdict(evidence), FINDING_WAITING);
}

static void queue_is_contention_only_while_it_moves(G_GNUC_UNUSED void **state)
{
    g_autoptr(Evidence) evidence = evidence_new(WATCH_NS);
    ThreadEvidence *holder = add(evidence, 10, SLEEPS, 0);
    holder->blocked_ns = NS_PER_MS;
    add_waiter(evidence, 11, 10, false);
    assert_int_equal(verdict(evidence), FINDING_CHAIN);
    add_waiter(evidence, 12, 10, true);
    assert_int_equal(verdict(evidence), FINDING_CONTENTION);
    holder->blocked_ns = NS_PER_S;
    assert_int_equal(verdict(evidence), FINDING_CHAIN);
}

static void busy_process_is_not_starved_by_itself(G_GNUC_UNUSED void **state)
{
    g_autoptr(Evidence) evidence = evidence_new(WATCH_NS);
    CpuLimits *cpu = &add_running(evidence, 10, 75)->process->cpu;
    *cpu = (CpuLimits){.allowed = "3", .allowed_count = 1};
    assert_int_equal(verdict(evidence), FINDING_STARVED);
    for (pid_t tid = 11; tid < 14; tid++)
        add_running(evidence, tid, 75);
    assert_int_equal(verdict(evidence), FINDING_WORKING);
}

static void quota_starves_sooner(G_GNUC_UNUSED void **state)
{
    g_autoptr(Evidence) evidence = evidence_new(WATCH_NS);
    Activity *activity = &add_running(evidence, 10, 0)->activity;
    activity->throttled_ns = WATCH_NS / 20;
    assert_int_equal(verdict(evidence), FINDING_WORKING);
    activity->throttled_ns = WATCH_NS / 3;
    assert_int_equal(verdict(evidence), FINDING_STARVED);
}

static void wait_for_a_sleeping_child_gives_way_to_real_trouble(G_GNUC_UNUSED void **state)
{
    g_autoptr(Evidence) evidence = evidence_new(WATCH_NS);
    add(evidence, 10, REAPS, 20);
    add(evidence, 20, SLEEPS, 0);
    assert_int_equal(verdict(evidence), FINDING_CHAIN);
    add(evidence, 30, (Wait){WAIT_SOCKET, .concern = CONCERN_HELD_UP}, 0);
    assert_int_equal(verdict(evidence), FINDING_WAITING);
}

/* Whatever the waits are, there is a verdict, each thread is listed once, and a deadlock is true.
 */
static void any_waits_get_a_sound_verdict(G_GNUC_UNUSED void **state)
{
    const Wait waits[] = {ACCEPTS, RUNS, SLEEPS, PARKED, LOCKS_UNOWNED, LOCKS, LOCKS, REAPS};
    g_autoptr(GRand) random = g_rand_new_with_seed(17);
    for (int round = 0; round < 2000; round++) {
        g_autoptr(Evidence) evidence = evidence_new(WATCH_NS);
        for (int i = 0; i < 6; i++) {
            Wait wait = waits[g_rand_int_range(random, 0, G_N_ELEMENTS(waits))];
            pid_t party = 10 * g_rand_int_range(random, 1, 4) + g_rand_int_range(random, 0, 3);
            add(evidence, 10 + i / 3 * 10 + i % 3, wait,
                wait.conclusive && !wait.on_own_process ? party : 0)
                ->blocked_ns = g_rand_boolean(random) ? NS_PER_S : 0;
        }
        g_autoptr(Diagnosis) diagnosis = judge_evidence(evidence);
        assert_non_null(((const Finding *)diagnosis->findings->pdata[0])->headline);
        unsigned listed = 0;
        for (unsigned i = 0; i < diagnosis->groups->len; i++)
            listed += ((const GPtrArray *)diagnosis->groups->pdata[i])->len;
        assert_int_equal(listed, 6);
        for (unsigned i = 0; i < diagnosis->threads->len; i++) {
            const ThreadReport *thread = diagnosis->threads->pdata[i];
            if (thread->rank == FINDING_DEADLOCK && thread->principal)
                assert_true(thread->wait->conclusive &&
                            (!thread->next || thread->next->rank == FINDING_DEADLOCK));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parked_thread_is_idle_only_if_work_can_come),
        cmocka_unit_test(pool_is_idle),
        cmocka_unit_test(cycle_needs_proof_and_no_timeout),
        cmocka_unit_test(unowned_locks_deadlock_only_if_nobody_can_go_on),
        cmocka_unit_test(queue_is_contention_only_while_it_moves),
        cmocka_unit_test(busy_process_is_not_starved_by_itself),
        cmocka_unit_test(quota_starves_sooner),
        cmocka_unit_test(wait_for_a_sleeping_child_gives_way_to_real_trouble),
        cmocka_unit_test(any_waits_get_a_sound_verdict),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
