#include "diagnose/judge/judge.h"

#include "diagnose/judge/contention.h"
#include "diagnose/judge/goroutine_locks.h"
#include "diagnose/judge/groups.h"
#include "diagnose/judge/starvation.h"
#include "diagnose/judge/trees.h"
#include "diagnose/judge/trouble.h"
#include "diagnose/judge/wait_graph.h"

/* Lower is graver. A mild finding comes just after FINDING_WAITING, whatever its kind. */
static int gravity(const Finding *finding)
{
    return finding->is_mild ? 2 * FINDING_WAITING + 1 : 2 * (int)finding->kind;
}

static int compare_findings(const void *first, const void *second)
{
    const Finding *a = *(Finding *const *)first, *b = *(Finding *const *)second;
    if (gravity(a) != gravity(b))
        return gravity(a) - gravity(b);
    if (a->kind != b->kind)
        return (int)a->kind - (int)b->kind;
    return (int)(b->threads->len + b->behind->len) - (int)(a->threads->len + a->behind->len);
}

/* That no cause was found is worth saying only if that is the verdict. */
static void order_findings(GPtrArray *findings)
{
    g_ptr_array_sort(findings, compare_findings);
    while (findings->len > 1 &&
           ((Finding *)findings->pdata[findings->len - 1])->kind >= FINDING_UNKNOWN)
        g_ptr_array_remove_index(findings, findings->len - 1);
}

static const Party *find_outsider(const Diagnosis *diagnosis)
{
    const GPtrArray *processes = diagnosis->evidence->processes;
    g_autoptr(GHashTable) inside = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < processes->len; i++)
        g_hash_table_add(inside, GINT_TO_POINTER(((ProcessEvidence *)processes->pdata[i])->pid));
    for (unsigned i = 0; i < diagnosis->threads->len; i++) {
        const ThreadReport *thread = diagnosis->threads->pdata[i];
        const Wait *wait = thread->wait;
        if (!thread->principal || thread->rank >= FINDING_WORKING || wait->concern < CONCERN_DEFERS)
            continue;
        for (size_t j = 0; j < wait_party_count(wait); j++)
            if (!g_hash_table_contains(inside, GINT_TO_POINTER(wait_party(wait, j)->pid)))
                return wait_party(wait, j);
    }
    return NULL;
}

/* Redis, for one, keeps its I/O threads waiting for a mutex until it is under load. */
static bool may_be_parking(const Finding *finding)
{
    const GPtrArray *chain = finding->threads;
    if (finding->kind != FINDING_CHAIN || chain->len < 2)
        return false;
    const ThreadReport *waiter = chain->pdata[chain->len - 2], *root = chain->pdata[chain->len - 1];
    return waiter->wait->kind == WAIT_MUTEX && root->wait->kind == WAIT_POLL;
}

static void note_doubts(Diagnosis *diagnosis)
{
    const Party *outsider = find_outsider(diagnosis);
    if (outsider)
        g_ptr_array_add(diagnosis->notes,
                        g_strdup_printf("%s (%d) is not in this dump. To follow the wait, add it "
                                        "to -p, or use --children.",
                                        outsider->name, outsider->pid));
    if (may_be_parking(diagnosis->findings->pdata[0]))
        g_ptr_array_add(diagnosis->notes,
                        g_strdup("The root waits for events with a mutex held. That is no fault if "
                                 "it parks spare threads this way."));
}

Diagnosis *judge_evidence(const Evidence *evidence)
{
    Diagnosis *diagnosis = diagnosis_new(evidence);
    judge_troubles(diagnosis);
    link_waits(diagnosis);
    judge_contention(diagnosis);
    judge_trees(diagnosis);
    judge_starvation(diagnosis);
    judge_goroutine_locks(diagnosis);
    order_findings(diagnosis->findings);
    group_threads(diagnosis);
    note_doubts(diagnosis);
    return diagnosis;
}
