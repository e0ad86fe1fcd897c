#include "diagnose/judge/headline.h"

#include "base/text.h"

enum {
    MOST_UNSERVED = 4
};

static const struct {
    const char *title, *ending;
} kinds[FINDING_KIND_COUNT] = {
    [FINDING_DEADLOCK] = {"Deadlock", ""},
    [FINDING_DEAD_OWNER] = {"Lock left behind by a dead thread", ""},
    [FINDING_FROZEN] = {"Frozen", "; thaw the cgroup to let it run"},
    [FINDING_STOPPED] = {"Stopped", ""},
    [FINDING_CIRCULAR_WAIT] = {"Circular wait", "; a timeout may yet break it"},
    [FINDING_CHAIN] = {"Chain of waits", ""},
    [FINDING_STUCK] = {"Stuck in I/O", ""},
    [FINDING_SPINNING] = {"Spinning or computing", ""},
    [FINDING_WAITING] = {"Waiting", ""},
    [FINDING_WORKING] = {"Working", ""},
    [FINDING_UNKNOWN] = {"No cause found", " may be waiting for more than work"},
    [FINDING_IDLE] = {"Idle: all threads wait for work", ""},
};

static const char *const cause_titles[] = {
    [CAUSE_FORK] = "Lock left behind by a fork",
    [CAUSE_KERNEL] = "Stuck in the kernel",
    [CAUSE_PEER] = "Waiting for a peer",
    [CAUSE_PROCESS] = "Waiting for another process",
    [CAUSE_LOCK] = "Waiting for a lock with no known owner",
    [CAUSE_SEMAPHORE] = "Waiting for a semaphore",
    [CAUSE_TERMINAL] = "Waiting for a terminal",
    [CAUSE_PAUSE] = "Paused by the runtime",
    [CAUSE_BLOCKED_LOOP] = "Event loop blocked",
};

Cause cause_of(FindingKind kind, const Wait *root_wait)
{
    static const Cause waiting[WAIT_KIND_COUNT] = {
        [WAIT_SOCKET] = CAUSE_PEER,       [WAIT_PIPE] = CAUSE_PROCESS,
        [WAIT_CHILD] = CAUSE_PROCESS,     [WAIT_MUTEX] = CAUSE_LOCK,
        [WAIT_RWLOCK] = CAUSE_LOCK,       [WAIT_LOCK] = CAUSE_LOCK,
        [WAIT_FILE_LOCK] = CAUSE_LOCK,    [WAIT_SEMAPHORE] = CAUSE_SEMAPHORE,
        [WAIT_TERMINAL] = CAUSE_TERMINAL, [WAIT_PAUSE] = CAUSE_PAUSE,
    };
    if (kind == FINDING_DEAD_OWNER && root_wait->across_fork)
        return CAUSE_FORK;
    if (kind == FINDING_STUCK && root_wait->kind != WAIT_FILE && root_wait->kind != WAIT_PAGE_FAULT)
        return CAUSE_KERNEL;
    if ((kind == FINDING_WAITING || kind == FINDING_SPINNING) && root_wait->blocks_loop)
        return CAUSE_BLOCKED_LOOP;
    return kind == FINDING_WAITING ? waiting[root_wait->kind] : CAUSE_USUAL;
}

static void append_root(GString *text, const ThreadReport *root)
{
    static const char *const troubles[FINDING_KIND_COUNT] = {
        [FINDING_STUCK] = ", which is stuck",
        [FINDING_SPINNING] = ", which spins or computes",
        [FINDING_WORKING] = ", which is working",
    };
    if (root->trouble == FINDING_CHAIN) {
        const Party *party = wait_party(root->wait, 0);
        g_string_append_printf(text, "; its root is process %s (%d)", party->name, party->pid);
        return;
    }
    g_string_append_printf(text, "; its root is %s (%d)%s", root->labels->thread, root->labels->tid,
                           troubles[root->trouble] ?: "");
}

static void add_unserved(Finding *finding)
{
    g_autoptr(GHashTable) told = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < finding->threads->len && finding->details->len < MOST_UNSERVED; i++) {
        const ThreadReport *thread = finding->threads->pdata[i];
        ProcessEvidence *process = thread->seen->process;
        if (process->unserved && g_hash_table_add(told, process))
            g_ptr_array_add(finding->details,
                            g_strdup_printf("in %s (%d), %s", thread->labels->process, process->pid,
                                            process->unserved));
    }
}

void word_finding(Finding *finding, int64_t watched_ns)
{
    unsigned count = finding->threads->len;
    if (!count) {
        finding->headline = g_strdup(kinds[finding->kind].title);
        return;
    }
    const ThreadReport *last = finding->threads->pdata[count - 1];
    GString *text = g_string_new(cause_titles[cause_of(finding->kind, last->wait)]
                                     ?: kinds[finding->kind].title);
    if (finding->kind == FINDING_CHAIN)
        count += finding->behind->len;
    g_string_append_printf(text, ": %u thread%s", count, count > 1 ? "s" : "");

    if (finding->kind == FINDING_SPINNING)
        g_string_append_printf(text, ", for all of the %s watched", text_duration(watched_ns).text);
    else if (finding->duration_ns >= 0)
        g_string_append_printf(text, ", for %s", text_duration(finding->duration_ns).text);
    if (finding->kind == FINDING_CHAIN)
        append_root(text, last);
    if (finding->kind == FINDING_STOPPED && !last->wait->parties)
        g_string_append_printf(text, "; `kill -CONT %d` lets it run", last->labels->pid);
    g_string_append(text, kinds[finding->kind].ending);
    finding->headline = g_string_free(text, FALSE);
    if (finding->kind == FINDING_UNKNOWN)
        add_unserved(finding);
}
