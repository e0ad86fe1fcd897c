#include "diagnose/judge/goroutine_locks.h"

#include "base/text.h"
#include "diagnose/goroutine_evidence.h"

enum {
    MOST_DETAILS = 8
};

static bool is_in_go_itself(const char *function)
{
    return g_str_has_prefix(function, "runtime.") || g_str_has_prefix(function, "sync.") ||
           g_str_has_prefix(function, "internal/");
}

/* The innermost frame that is not the lock's own code. */
static char *describe_caller(const CallPath *path)
{
    for (size_t i = 0; i < path->depth; i++) {
        SourceFrames frames = call_path_frames(path, i);
        for (const SourceFrame *frame = frames.frames; frame < frames.frames + frames.count;
             frame++) {
            if (is_in_go_itself(frame->name))
                continue;
            g_autofree char *file = g_path_get_basename(frame->file);
            g_autofree char *text =
                frame->line ? g_strdup_printf(" at %s (%s:%d)", frame->name, file, frame->line)
                            : g_strdup_printf(" at %s", frame->name);
            return text_printable(text);
        }
    }
    return g_strdup("");
}

static char *describe_group(const GoroutineGroup *group)
{
    g_autofree char *caller = describe_caller(group->path);
    const char *lock = group->lock ?: "a lock";
    if (group->ids->len > 1)
        return g_strdup_printf("%u goroutines wait for %s%s", group->ids->len, lock, caller);
    return g_strdup_printf("goroutine %" G_GUINT64_FORMAT " waits for %s%s",
                           g_array_index(group->ids, uint64_t, 0), lock, caller);
}

static void judge_process(Diagnosis *diagnosis, const ProcessEvidence *process,
                          LockProgress progress)
{
    Finding *finding = NULL;
    unsigned count = 0;
    for (unsigned i = 0; process->goroutines && i < process->goroutines->len; i++) {
        const GoroutineGroup *group = process->goroutines->pdata[i];
        if (group->progress != progress)
            continue;
        if (!finding)
            finding = diagnosis_add_finding(diagnosis, progress == LOCK_STUCK ? FINDING_STUCK
                                                                              : FINDING_CONTENTION);
        if (finding->details->len < MOST_DETAILS)
            g_ptr_array_add(finding->details, describe_group(group));
        if (progress == LOCK_STUCK)
            finding->duration_ns = MAX(finding->duration_ns, group->longest_ns);
        count += group->ids->len;
    }
    if (!finding)
        return;
    const char *name =
        ((const ThreadEvidence *)process->threads->pdata[0])->sampled->labels.process;
    g_autofree char *who = g_strdup_printf("%u goroutine%s of %s (%d)", count, count > 1 ? "s" : "",
                                           name, process->pid);
    if (progress == LOCK_STUCK)
        finding->headline = g_strdup_printf(
            "Stuck: %s wait%s for a sync lock that has not been released in %s or more", who,
            count > 1 ? "" : "s", text_duration(finding->duration_ns).text);
    else
        finding->headline = g_strdup_printf("Contention: %s queue for a sync lock", who);
}

void judge_goroutine_locks(Diagnosis *diagnosis)
{
    const GPtrArray *processes = diagnosis->evidence->processes;
    for (unsigned i = 0; i < processes->len; i++) {
        judge_process(diagnosis, processes->pdata[i], LOCK_STUCK);
        judge_process(diagnosis, processes->pdata[i], LOCK_CONTENDED);
    }
}
