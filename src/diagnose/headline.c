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

static const char *title_of(const Finding *finding)
{
    for (unsigned i = 0; finding->kind == FINDING_STUCK && i < finding->threads->len; i++) {
        WaitKind kind = ((const ThreadReport *)finding->threads->pdata[i])->wait.kind;
        if (kind != WAIT_FILE && kind != WAIT_PAGE_FAULT)
            return "Stuck in the kernel";
    }
    return kinds[finding->kind].title;
}

static void append_root(GString *text, const ThreadReport *root)
{
    static const char *const troubles[FINDING_KIND_COUNT] = {
        [FINDING_STUCK] = ", which is stuck",
        [FINDING_SPINNING] = ", which spins or computes",
        [FINDING_WORKING] = ", which is working",
    };
    FindingKind trouble = thread_trouble(root);
    if (trouble == FINDING_CHAIN && !root->next) {
        g_string_append(text, "; its root is outside this dump");
        return;
    }
    const Labels *labels = &root->sampled->labels;
    g_string_append_printf(text, "; its root is %s (%d)%s", labels->thread, labels->tid,
                           troubles[trouble] ?: "");
}

char *finding_headline(const Finding *finding, int64_t watched_ns)
{
    GString *text = g_string_new(title_of(finding));
    unsigned count = finding->threads->len;
    if (!count)
        return g_string_free(text, FALSE);
    const ThreadReport *last = finding->threads->pdata[count - 1];
    if (finding->kind == FINDING_CHAIN)
        count += finding->behind->len;
    g_string_append_printf(text, ": %u thread%s", count, count > 1 ? "s" : "");

    if (finding->kind == FINDING_SPINNING)
        g_string_append_printf(text, ", for all of the %s watched", text_duration(watched_ns).text);
    else if (finding->duration_ns >= 0)
        g_string_append_printf(text, ", for %s", text_duration(finding->duration_ns).text);
    if (finding->kind == FINDING_CHAIN)
        append_root(text, last);
    if (finding->kind == FINDING_STOPPED && !last->wait.parties)
        g_string_append_printf(text, "; `kill -CONT %d` lets it run", last->process->pid);
    g_string_append(text, kinds[finding->kind].ending);
    return g_string_free(text, FALSE);
}
