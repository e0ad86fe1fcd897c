#include "diagnose/diagnosis.h"

static void finding_free(void *data)
{
    Finding *finding = data;
    g_free(finding->headline);
    g_ptr_array_unref(finding->details);
    g_ptr_array_unref(finding->threads);
    g_ptr_array_unref(finding->behind);
    g_free(finding);
}

Diagnosis *diagnosis_new(const Evidence *evidence)
{
    Diagnosis *diagnosis = g_new(Diagnosis, 1);
    *diagnosis = (Diagnosis){
        .evidence = evidence,
        .threads = g_ptr_array_new_with_free_func(g_free),
        .findings = g_ptr_array_new_with_free_func(finding_free),
        .groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref),
        .notes = g_ptr_array_new_with_free_func(g_free),
    };
    for (unsigned i = 0; i < evidence->threads->len; i++) {
        const ThreadEvidence *seen = evidence->threads->pdata[i];
        ThreadReport thread = {seen, &seen->sampled->labels, &seen->wait, .knot = FINDING_IDLE,
                               .rank = FINDING_IDLE};
        g_ptr_array_add(diagnosis->threads, g_memdup2(&thread, sizeof thread));
    }
    for (unsigned i = 0; i < evidence->notes->len; i++)
        g_ptr_array_add(diagnosis->notes, g_strdup(evidence->notes->pdata[i]));
    return diagnosis;
}

void diagnosis_free(Diagnosis *diagnosis)
{
    g_ptr_array_unref(diagnosis->notes);
    g_ptr_array_unref(diagnosis->groups);
    g_ptr_array_unref(diagnosis->findings);
    g_ptr_array_unref(diagnosis->threads);
    g_free(diagnosis);
}

Finding *diagnosis_add_finding(Diagnosis *diagnosis, FindingKind kind)
{
    Finding *finding = g_new(Finding, 1);
    *finding = (Finding){kind, .details = g_ptr_array_new_with_free_func(g_free), .duration_ns = -1,
                         .threads = g_ptr_array_new(), .behind = g_ptr_array_new()};
    g_ptr_array_add(diagnosis->findings, finding);
    return finding;
}

void finding_add_thread(Finding *finding, ThreadReport *thread, bool principal)
{
    g_ptr_array_add(principal ? finding->threads : finding->behind, thread);
    if (finding->kind < thread->rank) {
        thread->rank = finding->kind;
        thread->principal = principal;
    }
}

const char *finding_kind_name(FindingKind kind)
{
    static const char *const names[FINDING_KIND_COUNT] = {
        [FINDING_DEADLOCK] = "deadlock",
        [FINDING_DEAD_OWNER] = "dead_owner",
        [FINDING_FROZEN] = "frozen",
        [FINDING_STOPPED] = "stopped",
        [FINDING_CIRCULAR_WAIT] = "circular_wait",
        [FINDING_CHAIN] = "chain",
        [FINDING_STUCK] = "stuck",
        [FINDING_STARVED] = "starved",
        [FINDING_CONTENTION] = "contention",
        [FINDING_SPINNING] = "spinning",
        [FINDING_WAITING] = "waiting",
        [FINDING_WORKING] = "working",
        [FINDING_UNKNOWN] = "unknown",
        [FINDING_IDLE] = "idle",
    };
    return names[kind];
}
