#include "diagnose/gather/gather.h"

#include "diagnose/gather/connections.h"
#include "diagnose/gather/cpu_limits.h"
#include "diagnose/gather/examine.h"
#include "diagnose/gather/futex_wait.h"
#include "diagnose/gather/goroutine_groups.h"
#include "diagnose/gather/second_look.h"
#include "isolate/last_run.h"
#include "procfs/freezer.h"

static void add_unsampled_in_d_state(Evidence *evidence)
{
    g_autoptr(GHashTable) sampled = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < evidence->processes->len; i++)
        g_hash_table_add(sampled,
                         GINT_TO_POINTER(((ProcessEvidence *)evidence->processes->pdata[i])->pid));
    g_autoptr(GArray) pids = proc_list_processes();
    for (unsigned i = 0; i < pids->len; i++) {
        pid_t pid = g_array_index(pids, pid_t, i);
        ThreadStat stat;
        if (g_hash_table_contains(sampled, GINT_TO_POINTER(pid)) ||
            !proc_read_stat(pid, pid, &stat) || stat.letter != 'D')
            continue;
        const char *name = evidence_text(evidence, "%s", stat.name);
        TrackedThread *thread = g_new(TrackedThread, 1);
        *thread = (TrackedThread){
            .labels = {STATE_UNINTERRUPTIBLE, pid, pid, name, name, "", .wait = ""},
            .call.number = NO_SYSCALL,
            .descriptor = "",
            .sched.run_ns = last_run_read(pid, pid).run_ns,
            .cpu = stat.cpu,
        };
        g_ptr_array_add(evidence->unsampled, thread);
        evidence_add_thread(evidence, thread);
    }
}

static void read_process(Lookups *lookups, ProcessEvidence *process)
{
    proc_read_stat(process->pid, process->tid, &process->stat);
    g_autofree char *cgroups = proc_read(process->pid, process->tid, "cgroup", NULL);
    g_autofree char *key = g_strconcat("freezer ", cgroups, NULL);
    if (g_hash_table_lookup_extended(lookups->texts, key, NULL, (void **)&process->freezer))
        return;
    g_autofree char *frozen = freezer_find(cgroups, lookups->own_mounts);
    process->freezer = frozen ? evidence_text(lookups->evidence, "%s", frozen) : NULL;
    g_hash_table_insert(lookups->texts, g_steal_pointer(&key), (char *)process->freezer);
}

static void confirm_owners(GPtrArray *threads, const Inquiry *inquiries)
{
    g_autoptr(Peeks) peeks = peeks_new();
    g_autofree const Peek **words = g_new0(const Peek *, threads->len);
    for (unsigned i = 0; i < threads->len; i++)
        words[i] = futex_request_again(&inquiries[i], peeks);
    peeks_run(peeks, PEEK_PATIENCE_MS);
    for (unsigned i = 0; i < threads->len; i++)
        if (words[i] && !futex_has_same_owner(&inquiries[i], words[i]))
            wait_forget_parties(&((ThreadEvidence *)threads->pdata[i])->wait);
}

/* If no stack could be copied, reading memory has already blocked for the whole watch. */
static int patience_ms(const GPtrArray *threads)
{
    for (unsigned i = 0; i < threads->len; i++)
        if (((const ThreadEvidence *)threads->pdata[i])->sampled->path)
            return PEEK_PATIENCE_MS;
    return PEEK_PATIENCE_MS / 10;
}

static void examine_waits(Lookups *lookups, GPtrArray *threads)
{
    g_autoptr(Peeks) peeks = peeks_new();
    g_autofree Inquiry *inquiries = g_new(Inquiry, threads->len);
    for (unsigned i = 0; i < threads->len; i++)
        inquiries[i] = inquiry_begin(lookups, threads->pdata[i], peeks);
    if (!peeks_run(peeks, patience_ms(threads)))
        evidence_note(lookups->evidence, "Reading the target's memory blocks, so lock owners, "
                                         "paths and polled descriptors may be missing.");
    for (unsigned i = 0; i < threads->len; i++)
        ((ThreadEvidence *)threads->pdata[i])->wait = inquiry_conclude(&inquiries[i]);
    confirm_owners(threads, inquiries);
}

/* Threads with the same wait and stack share a kernel stack, but stuck ones often do not. */
static char *kernel_place_key(const ThreadEvidence *thread)
{
    const TrackedThread *sampled = thread->sampled;
    return g_strdup_printf("%p %d %d %d", (void *)sampled->path, sampled->call.number,
                           thread->wait.kind,
                           thread->wait.concern == CONCERN_STUCK ? sampled->labels.tid : 0);
}

static void read_kernel_places(Evidence *evidence)
{
    g_autoptr(GHashTable) by_wait = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) by_lines = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < evidence->threads->len; i++) {
        const ThreadEvidence *thread = evidence->threads->pdata[i];
        const Labels *labels = &thread->sampled->labels;
        g_autofree char *key = kernel_place_key(thread);
        if (labels->state == STATE_RUNNING || thread->has_moved ||
            g_hash_table_contains(by_wait, key))
            continue;
        KernelPlace *place = kernel_place_read(labels->pid, labels->tid);
        g_ptr_array_add(evidence->kernel_places, place);
        place = g_hash_table_lookup(by_lines, place->lines) ?: place;
        g_hash_table_insert(by_lines, place->lines, place);
        g_hash_table_insert(by_wait, g_steal_pointer(&key), place);
    }
    for (unsigned i = 0; i < evidence->threads->len; i++) {
        ThreadEvidence *thread = evidence->threads->pdata[i];
        g_autofree char *key = kernel_place_key(thread);
        thread->kernel = g_hash_table_lookup(by_wait, key);
    }
}

Evidence *evidence_gather(const EvidenceSources *sources)
{
    Evidence *evidence = evidence_new(sources->watched_ns);
    g_autoptr(GPtrArray) sampled = tracker_threads(sources->tracker);
    for (unsigned i = 0; i < sampled->len; i++) {
        const Labels *labels = &((const TrackedThread *)sampled->pdata[i])->labels;
        evidence_add_thread(evidence, sampled->pdata[i])->activity =
            activity_of(sources->log, evidence, labels);
    }
    if (sources->whole_machine)
        add_unsampled_in_d_state(evidence);

    g_autoptr(Lookups) lookups = lookups_new(evidence, sources->symbolizer);
    GPtrArray *processes = evidence->processes;
    for (unsigned i = 0; i < processes->len; i++)
        read_process(lookups, processes->pdata[i]);
    examine_waits(lookups, evidence->threads);
    activity_add_lock_shares(sources->log, evidence);
    take_second_look(evidence);
    for (unsigned i = 0; i < processes->len; i++) {
        examine_connections(lookups, processes->pdata[i]);
        examine_cpu_limits(lookups, processes->pdata[i]);
    }
    read_kernel_places(evidence);
    gather_goroutines(evidence, sources);
    /* Last, because reading goroutines can add to them. */
    const GPtrArray *notes = tracker_notes(sources->tracker);
    for (unsigned i = 0; i < notes->len; i++)
        evidence_note(evidence, notes->pdata[i]);
    return evidence;
}
