#include "diagnose/gather/second_look.h"

#include "isolate/last_run.h"

enum {
    THREADS_PER_WORKER = 200,
    MOST_WORKERS = 7,
};

typedef struct {
    LastRun run;
    int cpu; /* -1 if it runs */
} LastSeen;

typedef struct {
    const GPtrArray *threads;
    GHashTable *awaited; /* the ids of threads, and the negated ids of processes */
    LastSeen *last_seen;
    int next;
} SecondLook;

static GHashTable *find_awaited(const GPtrArray *threads)
{
    GHashTable *awaited = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < threads->len; i++) {
        const Wait *wait = &((const ThreadEvidence *)threads->pdata[i])->wait;
        for (size_t j = 0; j < wait_party_count(wait); j++) {
            const Party *party = wait_party(wait, j);
            g_hash_table_add(awaited, GINT_TO_POINTER(party->tid ?: -party->pid));
        }
    }
    return awaited;
}

static bool may_be_in_verdict(const SecondLook *look, const ThreadEvidence *thread)
{
    const Labels *labels = &thread->sampled->labels;
    return thread->wait.dead_owner || thread->wait.on_own_process ||
           g_hash_table_contains(look->awaited, GINT_TO_POINTER(labels->tid)) ||
           g_hash_table_contains(look->awaited, GINT_TO_POINTER(-labels->pid));
}

/* Returns the CPU where it last ran, or -1 unless it is blocked. */
static int cpu_if_blocked(const Labels *labels)
{
    ThreadStat stat;
    bool known = proc_read_stat(labels->pid, labels->tid, &stat);
    return known && !stat.dead && stat.state != STATE_RUNNING ? stat.cpu : -1;
}

static bool is_in_same_wait(const TrackedThread *sampled)
{
    if (cpu_if_blocked(&sampled->labels) < 0)
        return false;
    g_autofree char *text = proc_read(sampled->labels.pid, sampled->labels.tid, "schedstat", NULL);
    SchedStat sched;
    return text && proc_parse_schedstat(text, &sched) &&
           sched.times_run == sampled->sched.times_run;
}

static LastSeen look_again(const SecondLook *look, ThreadEvidence *thread)
{
    const TrackedThread *sampled = thread->sampled;
    Wait *wait = &thread->wait;
    LastRun run = last_run_read(sampled->labels.pid, sampled->labels.tid);
    bool same_run_time = run.run_ns == sampled->sched.run_ns;
    thread->has_moved = !same_run_time;
    if (wait->conclusive || wait->dead_owner) {
        /* The run time misses a wake-up that has only just come. That will do for a thread that
         * nobody waits for, since it is in no cycle. */
        bool still =
            (same_run_time && !may_be_in_verdict(look, thread)) || is_in_same_wait(sampled);
        still |= wait->wakes_often && thread->activity.stayed_in_lock;
        wait->conclusive &= still && sampled->sched.times_run;
        if (!still && wait->address && wait->kind != WAIT_JOIN && !wait->wakes_often)
            wait_forget_parties(wait);
    }
    return (LastSeen){run, same_run_time ? sampled->cpu : cpu_if_blocked(&sampled->labels)};
}

static void *look_at_remaining_threads(void *data)
{
    SecondLook *look = data;
    for (unsigned i; (i = g_atomic_int_add(&look->next, 1)) < look->threads->len;) {
        ThreadEvidence *thread = look->threads->pdata[i];
        if (thread->sampled->labels.state != STATE_RUNNING)
            look->last_seen[i] = look_again(look, thread);
        else
            thread->wait.conclusive &= thread->activity.stayed_in_lock;
    }
    return NULL;
}

void take_second_look(Evidence *evidence)
{
    const GPtrArray *threads = evidence->threads;
    g_autoptr(GHashTable) awaited = find_awaited(threads);
    g_autofree LastSeen *last_seen = g_new0(LastSeen, threads->len);
    SecondLook look = {threads, awaited, last_seen, 0};

    GThread *workers[MOST_WORKERS] = {NULL};
    unsigned count = MIN(threads->len / THREADS_PER_WORKER, g_get_num_processors() - 1);
    for (unsigned i = 0; i < MIN(count, MOST_WORKERS); i++)
        workers[i] = g_thread_try_new("wcprof-look", look_at_remaining_threads, &look, NULL);
    TaskClocks *clocks = task_clocks_read();
    look_at_remaining_threads(&look);
    for (unsigned i = 0; i < MOST_WORKERS; i++)
        if (workers[i])
            g_thread_join(workers[i]);

    for (unsigned i = 0; i < threads->len; i++) {
        ThreadEvidence *thread = threads->pdata[i];
        const LastSeen *seen = &last_seen[i];
        if (thread->sampled->labels.state != STATE_RUNNING)
            thread->blocked_ns = seen->cpu < 0 ? 0 : last_run_age_ns(seen->run, clocks, seen->cpu);
    }
    task_clocks_free(clocks);
}
