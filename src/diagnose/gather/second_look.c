#include "diagnose/gather/second_look.h"

#include "isolate/last_run.h"

enum {
    THREADS_PER_HELPER = 200,
    MOST_HELPERS = 7,
};

typedef struct {
    LastRun run;
    int cpu; /* -1 if it runs */
} Sighting;

typedef struct {
    const GPtrArray *threads;
    GHashTable *awaited; /* the ids of threads, and the negated ids of processes */
    Sighting *sightings;
    int next;
} Round;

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

static bool may_be_accused(const Round *round, const ThreadEvidence *thread)
{
    const Labels *labels = &thread->sampled->labels;
    return thread->wait.dead_owner || thread->wait.on_own_process ||
           g_hash_table_contains(round->awaited, GINT_TO_POINTER(labels->tid)) ||
           g_hash_table_contains(round->awaited, GINT_TO_POINTER(-labels->pid));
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

static Sighting look_again(const Round *round, ThreadEvidence *thread)
{
    const TrackedThread *sampled = thread->sampled;
    Wait *wait = &thread->wait;
    LastRun run = last_run_read(sampled->labels.pid, sampled->labels.tid);
    bool same_run_time = run.run_ns == sampled->sched.run_ns;
    thread->has_moved = !same_run_time;
    if (wait->conclusive || wait->dead_owner) {
        /* The run time misses a wake-up that has only just come. That will do for a thread that
         * nobody waits for, since it is in no cycle. */
        bool still = (same_run_time && !may_be_accused(round, thread)) || is_in_same_wait(sampled);
        still |= wait->wakes_often && thread->activity.stayed_in_lock;
        wait->conclusive &= still && sampled->sched.times_run;
        if (!still && wait->address && wait->kind != WAIT_JOIN && !wait->wakes_often)
            wait_forget_parties(wait);
    }
    return (Sighting){run, same_run_time ? sampled->cpu : cpu_if_blocked(&sampled->labels)};
}

static void *take_turns(void *data)
{
    Round *round = data;
    for (unsigned i; (i = g_atomic_int_add(&round->next, 1)) < round->threads->len;) {
        ThreadEvidence *thread = round->threads->pdata[i];
        if (thread->sampled->labels.state != STATE_RUNNING)
            round->sightings[i] = look_again(round, thread);
        else
            thread->wait.conclusive &= thread->activity.stayed_in_lock;
    }
    return NULL;
}

void take_second_look(Evidence *evidence)
{
    const GPtrArray *threads = evidence->threads;
    g_autoptr(GHashTable) awaited = find_awaited(threads);
    g_autofree Sighting *sightings = g_new0(Sighting, threads->len);
    Round round = {threads, awaited, sightings, 0};

    GThread *helpers[MOST_HELPERS] = {NULL};
    unsigned count = MIN(threads->len / THREADS_PER_HELPER, g_get_num_processors() - 1);
    for (unsigned i = 0; i < MIN(count, MOST_HELPERS); i++)
        helpers[i] = g_thread_try_new("wcprof-look", take_turns, &round, NULL);
    TaskClocks *clocks = task_clocks_read();
    take_turns(&round);
    for (unsigned i = 0; i < MOST_HELPERS; i++)
        if (helpers[i])
            g_thread_join(helpers[i]);

    for (unsigned i = 0; i < threads->len; i++) {
        ThreadEvidence *thread = threads->pdata[i];
        const Sighting *seen = &sightings[i];
        if (thread->sampled->labels.state != STATE_RUNNING)
            thread->blocked_ns = seen->cpu < 0 ? 0 : last_run_age_ns(seen->run, clocks, seen->cpu);
    }
    task_clocks_free(clocks);
}
