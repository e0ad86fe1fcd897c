#include "diagnose/judge/starvation.h"

/* Of the time in which a process's threads were ready to run. */
static const double LEAST_THROTTLED = 0.2, LEAST_QUEUED = 0.65;

enum {
    MOST_RIVALS_NAMED = 3
};

static bool is_throttled(const Activity *sum, int64_t watched_ns)
{
    return sum->throttled_ns >= watched_ns / 10 &&
           sum->throttled_ns >= LEAST_THROTTLED * sum->running_ns;
}

/* Many threads that each queue for a moment are not starved. Nor is a process that keeps its CPUs
 * busy with more threads than there are CPUs. */
static bool is_crowded_out(const ProcessEvidence *process, const Activity *sum, int64_t watched_ns)
{
    int64_t longest_ns = 0;
    for (unsigned i = 0; i < process->threads->len; i++)
        longest_ns =
            MAX(longest_ns, ((ThreadEvidence *)process->threads->pdata[i])->activity.queued_ns);
    return longest_ns >= watched_ns / 2 && sum->queued_ns >= LEAST_QUEUED * sum->running_ns &&
           activity_on_cpu_ns(sum) < watched_ns / 2 * process->cpu.allowed_count;
}

static char *word_quota(const CpuLimits *cpu)
{
    if (!cpu->quota_cgroup)
        return g_strdup("its cgroup has used up its CPU quota");
    return g_strdup_printf("cgroup %s has used up its quota of %.3g CPU%s", cpu->quota_cgroup,
                           cpu->quota_cpus, cpu->quota_cpus > 1 ? "s" : "");
}

static char *word_rivals(const CpuLimits *cpu)
{
    GString *text = g_string_new("it shares ");
    g_string_append_printf(text, "CPU%s %s", cpu->allowed_count > 1 ? "s" : "", cpu->allowed);
    if (cpu->nice > 0)
        g_string_append_printf(text, ", at nice %d,", cpu->nice);
    unsigned count = cpu->rivals ? cpu->rivals->len : 0;
    for (unsigned i = 0; i < MIN(count, MOST_RIVALS_NAMED); i++) {
        const Party *rival = &g_array_index(cpu->rivals, Party, i);
        g_string_append_printf(text, "%s %s (%d)", i ? "," : " with", rival->name, rival->pid);
    }
    if (count > MOST_RIVALS_NAMED)
        g_string_append_printf(text, " and %u more", count - MOST_RIVALS_NAMED);
    if (!count)
        g_string_append(text, " with processes that are out of sight");
    return g_string_free(text, FALSE);
}

static void judge_process(Diagnosis *diagnosis, ThreadReport *const *threads)
{
    const ProcessEvidence *process = threads[0]->seen->process;
    int64_t watched_ns = diagnosis->evidence->watched_ns;
    Activity sum = process_activity(process);
    bool throttled = is_throttled(&sum, watched_ns);
    if (!sum.running_ns || (!throttled && !is_crowded_out(process, &sum, watched_ns)))
        return;
    Finding *finding = diagnosis_add_finding(diagnosis, FINDING_STARVED);
    int64_t missed_ns = sum.queued_ns + sum.throttled_ns;
    for (unsigned i = 0; i < process->threads->len; i++) {
        const Activity *own = &threads[i]->seen->activity;
        if ((own->queued_ns + own->throttled_ns) * 2 * process->threads->len >= missed_ns)
            finding_add_thread(finding, threads[i], true);
    }
    g_autofree char *cause = throttled ? word_quota(&process->cpu) : word_rivals(&process->cpu);
    finding->headline = g_strdup_printf(
        "Starved of CPU: %s (%d) gets %.0f%% of the time that it wants; %s",
        threads[0]->labels->process, process->pid, 100 - 100.0 * missed_ns / sum.running_ns, cause);
}

void judge_starvation(Diagnosis *diagnosis)
{
    ThreadReport **threads = (ThreadReport **)diagnosis->threads->pdata;
    for (unsigned i = 0; diagnosis->evidence->watched_ns && i < diagnosis->threads->len;
         i += threads[i]->seen->process->threads->len)
        judge_process(diagnosis, threads + i);
}
