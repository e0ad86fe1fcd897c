#include "diagnose/judge/trees.h"

#include "diagnose/judge/headline.h"
#include "diagnose/judge/trouble.h"

typedef struct {
    ThreadReport *thread; /* NULL if there is none */
    unsigned steps;
} Farthest;

typedef struct {
    ThreadReport *root;
    GPtrArray *threads; /* the root first, and each thread after the one that it waits for */
    Farthest held_up;
    Farthest outsider; /* in another process than the root, and it has waited long */
} WaitTree;

typedef struct {
    WaitTree *tree; /* NULL while its waits are being followed */
    unsigned steps;
} TreePlace;

static void tree_free(void *tree)
{
    g_ptr_array_unref(((WaitTree *)tree)->threads);
    g_free(tree);
}

static void add_to_tree(WaitTree *tree, ThreadReport *thread, TreePlace *place, unsigned steps)
{
    *place = (TreePlace){tree, steps};
    g_ptr_array_add(tree->threads, thread);
    if (steps > tree->held_up.steps && thread->held_up)
        tree->held_up = (Farthest){thread, steps};
    bool takes_any_child = thread->wait->kind == WAIT_CHILD && wait_party_count(thread->wait) > 1;
    if (steps > tree->outsider.steps && !takes_any_child &&
        thread->labels->pid != tree->root->labels->pid && has_waited_long(thread->seen))
        tree->outsider = (Farthest){thread, steps};
}

/* The root of a cycle is the thread that closes it, and keeps its `next`. */
static void follow_waits(GPtrArray *trees, GHashTable *places, ThreadReport *thread)
{
    g_autoptr(GPtrArray) trail = g_ptr_array_new();
    for (; thread && !g_hash_table_contains(places, thread); thread = thread->next) {
        g_hash_table_insert(places, thread, g_new0(TreePlace, 1));
        g_ptr_array_add(trail, thread);
    }
    TreePlace end = thread ? *(TreePlace *)g_hash_table_lookup(places, thread) : (TreePlace){0};
    for (unsigned i = trail->len; i-- > 0;) {
        if (end.tree) {
            end.steps++;
        } else {
            end.tree = g_new(WaitTree, 1);
            *end.tree = (WaitTree){.root = trail->pdata[i], .threads = g_ptr_array_new()};
            g_ptr_array_add(trees, end.tree);
        }
        add_to_tree(end.tree, trail->pdata[i], g_hash_table_lookup(places, trail->pdata[i]),
                    end.steps);
    }
}

static bool waits_for_own_child(const Wait *wait)
{
    for (size_t i = 0; wait->concern == CONCERN_DEFERS && i < wait_party_count(wait); i++)
        if (wait_party(wait, i)->is_child)
            return true;
    return wait->kind == WAIT_CHILD && wait->concern != CONCERN_NONE;
}

static FindingKind judge_tree(const WaitTree *tree)
{
    const ThreadReport *root = tree->root;
    if (root->knot != FINDING_IDLE)
        return root->knot;
    FindingKind trouble = root->trouble;
    if (tree->held_up.thread)
        return MIN(trouble, FINDING_CHAIN);
    if (tree->outsider.thread && trouble == FINDING_UNKNOWN && root->wait->kind == WAIT_SLEEP)
        return FINDING_CHAIN;
    if (trouble >= FINDING_UNKNOWN && !root->next && has_waited_long(root->seen) &&
        waits_for_own_child(root->wait))
        return FINDING_WAITING;
    for (unsigned i = 1; i < tree->threads->len; i++)
        trouble =
            MIN(trouble, MAX(((ThreadReport *)tree->threads->pdata[i])->trouble, FINDING_WORKING));
    return trouble;
}

/* A finding's own threads are those on the way from this one to the root. */
static ThreadReport *first_principal(const WaitTree *tree, FindingKind kind)
{
    if (tree->root->knot != FINDING_IDLE)
        return tree->root->next ?: tree->root;
    if (kind != FINDING_CHAIN || (!tree->held_up.thread && tree->root->held_up))
        return tree->root;
    return tree->held_up.thread ?: tree->outsider.thread;
}

static void add_tree(Finding *finding, const WaitTree *tree)
{
    bool has_principals = finding->kind < FINDING_WORKING;
    ThreadReport *at = first_principal(tree, finding->kind);
    for (; has_principals && at; at = at == tree->root ? NULL : at->next)
        finding_add_thread(finding, at, true);
    for (unsigned i = 0; finding->kind != FINDING_IDLE && i < tree->threads->len; i++) {
        ThreadReport *thread = tree->threads->pdata[i];
        if (thread->rank == FINDING_IDLE && (has_principals || thread->trouble == finding->kind))
            finding_add_thread(finding, thread, !has_principals);
    }
}

/* A cycle is as old as its youngest wait; anything else, as its oldest. */
static int64_t duration_of(const Finding *finding)
{
    bool cycle = finding->kind == FINDING_DEADLOCK || finding->kind == FINDING_CIRCULAR_WAIT;
    int64_t duration_ns = cycle ? INT64_MAX : -1;
    for (unsigned i = 0; finding->kind < FINDING_WORKING && i < finding->threads->len; i++) {
        const ThreadReport *thread = finding->threads->pdata[i];
        if (cycle)
            duration_ns = MIN(duration_ns, wait_age_ns(thread->seen));
        else if (finding->kind != FINDING_CHAIN || thread->held_up || !i)
            duration_ns = MAX(duration_ns, wait_age_ns(thread->seen));
    }
    return duration_ns;
}

static bool is_mild(const Finding *finding)
{
    bool mild = finding->kind == FINDING_CHAIN || finding->kind == FINDING_WAITING;
    for (unsigned i = 0; i < finding->threads->len; i++)
        mild &= !((const ThreadReport *)finding->threads->pdata[i])->held_up;
    return mild;
}

/* Trees with equal keys share a finding: lone roots that have the same trouble. */
static char *sharing_key(const WaitTree *tree, FindingKind kind)
{
    const ThreadReport *root = tree->root;
    if (first_principal(tree, kind) != root || (root->knot != FINDING_IDLE && root->next))
        return g_strdup_printf("%p", (const void *)tree);
    pid_t culprit = kind == FINDING_CHAIN ? wait_party(root->wait, 0)->pid
                    : kind == FINDING_STOPPED || root->knot != FINDING_IDLE ? root->labels->pid
                                                                            : 0;
    return g_strdup_printf("%d %d %d", kind, cause_of(kind, root->wait), culprit);
}

/* First the threads of a process that owes a client an answer, then the graver waits, then the
 * rarer stacks. */
static int compare_oddness(const void *first, const void *second, void *counts)
{
    const ThreadReport *a = *(ThreadReport *const *)first, *b = *(ThreadReport *const *)second;
    if (!a->seen->process->unserved != !b->seen->process->unserved)
        return a->seen->process->unserved ? -1 : 1;
    if (a->wait->concern != b->wait->concern)
        return (int)b->wait->concern - (int)a->wait->concern;
    return GPOINTER_TO_INT(g_hash_table_lookup(counts, a->seen->sampled->path)) -
           GPOINTER_TO_INT(g_hash_table_lookup(counts, b->seen->sampled->path));
}

static void put_odd_threads_first(Finding *finding)
{
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < finding->threads->len; i++) {
        CallPath *path = ((ThreadReport *)finding->threads->pdata[i])->seen->sampled->path;
        int count = GPOINTER_TO_INT(g_hash_table_lookup(counts, path));
        g_hash_table_insert(counts, path, GINT_TO_POINTER(count + 1));
    }
    g_ptr_array_sort_with_data(finding->threads, compare_oddness, counts);
}

void judge_trees(Diagnosis *diagnosis)
{
    g_autoptr(GPtrArray) trees = g_ptr_array_new_with_free_func(tree_free);
    g_autoptr(GHashTable) places = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (unsigned i = 0; i < diagnosis->threads->len; i++)
        follow_waits(trees, places, diagnosis->threads->pdata[i]);

    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    unsigned first = diagnosis->findings->len;
    for (unsigned i = 0; i < trees->len; i++) {
        const WaitTree *tree = trees->pdata[i];
        if (tree->root->rank != FINDING_IDLE && !tree->held_up.thread)
            continue;
        FindingKind kind = judge_tree(tree);
        char *key = sharing_key(tree, kind);
        Finding *finding =
            g_hash_table_lookup(by_key, key) ?: diagnosis_add_finding(diagnosis, kind);
        g_hash_table_insert(by_key, key, finding);
        add_tree(finding, tree);
    }
    for (unsigned i = first; i < diagnosis->findings->len; i++) {
        Finding *finding = diagnosis->findings->pdata[i];
        if (finding->kind == FINDING_UNKNOWN)
            put_odd_threads_first(finding);
        finding->is_mild = is_mild(finding);
        finding->duration_ns = duration_of(finding);
        word_finding(finding, diagnosis->evidence->watched_ns);
    }
}
