#include "diagnose/diagnosis.h"

#include "base/text.h"

static const struct {
    const char *name, *title, *ending;
} kinds[FINDING_KIND_COUNT] = {
    [FINDING_DEADLOCK] = {"deadlock", "Deadlock", ""},
    [FINDING_DEAD_OWNER] = {"dead_owner", "Lock left behind by a dead thread", ""},
    [FINDING_FROZEN] = {"frozen", "Frozen", "; thaw the cgroup to let it run"},
    [FINDING_STOPPED] = {"stopped", "Stopped", ""},
    [FINDING_CIRCULAR_WAIT] = {"circular_wait", "Circular wait", "; a timeout may yet break it"},
    [FINDING_CHAIN] = {"chain", "Chain of waits", ""},
    [FINDING_STUCK] = {"stuck", "Stuck in I/O", ""},
    [FINDING_SPINNING] = {"spinning", "Spinning or computing", ""},
    [FINDING_WAITING] = {"waiting", "Waiting", ""},
    [FINDING_WORKING] = {"working", "Working", ""},
    [FINDING_IDLE] = {"idle", "Idle: all threads wait for work", ""},
};

const char *finding_kind_name(FindingKind kind)
{
    return kinds[kind].name;
}

const char *finding_title(FindingKind kind, WaitKind root_wait)
{
    static const char *const waiting[WAIT_KIND_COUNT] = {
        [WAIT_SOCKET] = "Waiting for a peer",
        [WAIT_PIPE] = "Waiting for another process",
        [WAIT_CHILD] = "Waiting for another process",
        [WAIT_MUTEX] = "Waiting for a lock with no known owner",
        [WAIT_RWLOCK] = "Waiting for a lock with no known owner",
        [WAIT_LOCK] = "Waiting for a lock with no known owner",
        [WAIT_FILE_LOCK] = "Waiting for a lock with no known owner",
    };
    if (kind == FINDING_STUCK && root_wait != WAIT_FILE && root_wait != WAIT_PAGE_FAULT)
        return "Stuck in the kernel";
    return kind == FINDING_WAITING && waiting[root_wait] ? waiting[root_wait] : kinds[kind].title;
}

static void append_root(GString *text, const ThreadReport *root)
{
    static const char *const troubles[FINDING_KIND_COUNT] = {
        [FINDING_STUCK] = ", which is stuck",
        [FINDING_SPINNING] = ", which spins or computes",
        [FINDING_WORKING] = ", which is working",
    };
    FindingKind trouble = thread_trouble(root);
    if (trouble == FINDING_CHAIN) {
        const Party *party = &g_array_index(root->wait.parties, Party, 0);
        g_string_append_printf(text, "; its root is process %s (%d)", party->name, party->pid);
        return;
    }
    const Labels *labels = &root->sampled->labels;
    g_string_append_printf(text, "; its root is %s (%d)%s", labels->thread, labels->tid,
                           troubles[trouble] ?: "");
}

char *finding_headline(const Finding *finding, const Diagnosis *diagnosis)
{
    unsigned count = finding->threads->len;
    if (!count)
        return g_strdup(kinds[finding->kind].title);
    const ThreadReport *last = finding->threads->pdata[count - 1];
    GString *text = g_string_new(finding_title(finding->kind, last->wait.kind));
    if (finding->kind == FINDING_CHAIN)
        count += finding->behind->len;
    g_string_append_printf(text, ": %u thread%s", count, count > 1 ? "s" : "");

    if (finding->kind == FINDING_SPINNING)
        g_string_append_printf(text, ", for all of the %s watched",
                               text_duration(diagnosis->watched_ns).text);
    else if (finding->duration_ns >= 0)
        g_string_append_printf(text, ", for %s", text_duration(finding->duration_ns).text);
    if (finding->kind == FINDING_CHAIN)
        append_root(text, last);
    if (finding->kind == FINDING_STOPPED && !last->wait.parties)
        g_string_append_printf(text, "; `kill -CONT %d` lets it run", last->process->pid);
    g_string_append(text, kinds[finding->kind].ending);
    return g_string_free(text, FALSE);
}
