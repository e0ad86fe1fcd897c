/* From the waits to findings. Following `next` from any thread ends at a root or in a cycle, and
 * the threads that end at the same place are judged together. */
#include "diagnose/diagnosis.h"

#include "base/clock.h"

enum {
    LONG_WAIT_MS = 50
};

typedef struct {
    ThreadReport *root;
    GPtrArray *threads; /* the root first, and each thread after the one that it waits for */
    ThreadReport *farthest_held_up;
    unsigned farthest_steps;
} Tree;

/* Where a thread is in its tree. */
typedef struct {
    Tree *tree; /* NULL while its waits are being followed */
    unsigned steps;
} Place;

bool thread_has_waited_long(const ThreadReport *thread)
{
    int64_t known_ns = thread->activity.changed ? 0 : thread->activity.watched_ns;
    return (thread->blocked_ns >= 0 ? thread->blocked_ns : known_ns) >= LONG_WAIT_MS * NS_PER_MS;
}

static bool is_held_up(const ThreadReport *thread)
{
    return thread->wait.concern >= CONCERN_HELD_UP && thread_has_waited_long(thread);
}

static bool waits_for_own_child(const ThreadReport *thread)
{
    if (thread->wait.kind == WAIT_CHILD || thread->wait.concern != CONCERN_DEFERS)
        return thread->wait.kind == WAIT_CHILD;
    for (size_t i = 0; thread->wait.kind != WAIT_JOIN && i < wait_party_count(&thread->wait); i++) {
        pid_t pid = g_array_index(thread->wait.parties, Party, i).pid;
        ThreadStat stat;
        if (proc_read_stat(pid, pid, &stat) && stat.parent == thread->process->pid)
            return true;
    }
    return false;
}

FindingKind thread_trouble(const ThreadReport *thread)
{
    const Wait *wait = &thread->wait;
    const Activity *activity = &thread->activity;
    if (wait->kind == WAIT_FROZEN || wait->kind == WAIT_STOPPED)
        return wait->kind == WAIT_FROZEN ? FINDING_FROZEN : FINDING_STOPPED;
    if (wait->dead_owner)
        return FINDING_DEAD_OWNER;
    if (activity->spinning)
        return FINDING_SPINNING;
    if (is_held_up(thread) && wait->concern == CONCERN_STUCK)
        return FINDING_STUCK;
    if (is_held_up(thread))
        return wait->parties && wait->kind != WAIT_SOCKET ? FINDING_CHAIN : FINDING_WAITING;
    /* An idle server's timer is caught running now and then; once says nothing. */
    bool awake = activity->ticks <= 1
                     ? wait->kind == WAIT_NONE
                     : activity->awake_ticks > 1 && activity->awake_ticks * 50 >= activity->ticks;
    /* The thread that it joins came or went during the look. */
    awake |= wait->kind == WAIT_JOIN && !thread->next && !thread_has_waited_long(thread);
    return awake || wait->concern >= CONCERN_HELD_UP ? FINDING_WORKING : FINDING_IDLE;
}

static void tree_free(void *tree)
{
    g_ptr_array_unref(((Tree *)tree)->threads);
    g_free(tree);
}

static void add_to_tree(Tree *tree, ThreadReport *thread, Place *place, unsigned steps)
{
    *place = (Place){tree, steps};
    g_ptr_array_add(tree->threads, thread);
    if (steps > tree->farthest_steps && is_held_up(thread)) {
        tree->farthest_held_up = thread;
        tree->farthest_steps = steps;
    }
}

/* The root of a cycle is the thread that closes it, and keeps its `next`. */
static void follow_waits(GPtrArray *trees, GHashTable *places, ThreadReport *thread)
{
    g_autoptr(GPtrArray) trail = g_ptr_array_new();
    for (; thread && !g_hash_table_contains(places, thread); thread = thread->next) {
        g_hash_table_insert(places, thread, g_new0(Place, 1));
        g_ptr_array_add(trail, thread);
    }
    Place end = thread ? *(Place *)g_hash_table_lookup(places, thread) : (Place){0};
    for (unsigned i = trail->len; i-- > 0;) {
        if (end.tree) {
            end.steps++;
        } else {
            end.tree = g_new(Tree, 1);
            *end.tree = (Tree){.root = trail->pdata[i], .threads = g_ptr_array_new()};
            g_ptr_array_add(trees, end.tree);
        }
        add_to_tree(end.tree, trail->pdata[i], g_hash_table_lookup(places, trail->pdata[i]),
                    end.steps);
    }
}

static void finding_free(void *data)
{
    Finding *finding = data;
    g_free(finding->headline);
    g_ptr_array_unref(finding->threads);
    g_ptr_array_unref(finding->behind);
    g_free(finding);
}

static Finding *add_finding(Diagnosis *diagnosis, FindingKind kind)
{
    Finding *finding = g_new(Finding, 1);
    *finding = (Finding){kind, .threads = g_ptr_array_new(), .behind = g_ptr_array_new()};
    g_ptr_array_add(diagnosis->findings, finding);
    return finding;
}

static FindingKind judge_tree(const Tree *tree)
{
    const ThreadReport *root = tree->root;
    if (root->knot != FINDING_IDLE)
        return root->knot;
    FindingKind trouble = thread_trouble(root);
    if (tree->farthest_held_up)
        return MIN(trouble, FINDING_CHAIN);
    if (trouble == FINDING_IDLE && !root->next && thread_has_waited_long(root) &&
        waits_for_own_child(root))
        return FINDING_WAITING;
    for (unsigned i = 1; trouble == FINDING_IDLE && i < tree->threads->len; i++)
        trouble = MAX(thread_trouble(tree->threads->pdata[i]), FINDING_WORKING);
    return trouble;
}

/* The threads that tell the story run from this one to the root. */
static ThreadReport *first_principal(const Tree *tree, FindingKind kind)
{
    if (tree->root->knot != FINDING_IDLE)
        return tree->root->next;
    return kind == FINDING_CHAIN && tree->farthest_held_up ? tree->farthest_held_up : tree->root;
}

static void add_tree(Finding *finding, const Tree *tree)
{
    ThreadReport *at = first_principal(tree, finding->kind);
    for (; finding->kind < FINDING_WORKING && at; at = at == tree->root ? NULL : at->next) {
        at->principal = true;
        g_ptr_array_add(finding->threads, at);
    }
    for (unsigned i = 0; i < tree->threads->len; i++) {
        ThreadReport *thread = tree->threads->pdata[i];
        bool works = finding->kind == FINDING_WORKING && thread_trouble(thread) == FINDING_WORKING;
        thread->rank = finding->kind < FINDING_WORKING || works ? finding->kind : FINDING_IDLE;
        if (works)
            g_ptr_array_add(finding->threads, thread);
        else if (!thread->principal && finding->kind < FINDING_WORKING)
            g_ptr_array_add(finding->behind, thread);
    }
}

/* A cycle is as old as its youngest wait; anything else, as its oldest. */
static int64_t duration_of(const Finding *finding)
{
    bool cycle = finding->kind == FINDING_DEADLOCK || finding->kind == FINDING_CIRCULAR_WAIT;
    int64_t duration_ns = cycle ? INT64_MAX : -1;
    for (unsigned i = 0; finding->kind != FINDING_WORKING && i < finding->threads->len; i++) {
        const ThreadReport *thread = finding->threads->pdata[i];
        if (cycle)
            duration_ns = MIN(duration_ns, thread->blocked_ns);
        else if (finding->kind != FINDING_CHAIN || is_held_up(thread))
            duration_ns = MAX(duration_ns, thread->blocked_ns);
    }
    return duration_ns;
}

/* Trees with equal keys share a finding: those with the same trouble and no story of their own. */
static char *sharing_key(const Tree *tree, FindingKind kind)
{
    const ThreadReport *root = tree->root;
    if (first_principal(tree, kind) != root || root->knot != FINDING_IDLE)
        return g_strdup_printf("%p", (const void *)tree);
    pid_t culprit = kind == FINDING_CHAIN     ? g_array_index(root->wait.parties, Party, 0).pid
                    : kind == FINDING_STOPPED ? root->process->pid
                                              : 0;
    return g_strdup_printf("%s %d", finding_title(kind, root->wait.kind), culprit);
}

static int compare_findings(const void *first, const void *second)
{
    const Finding *a = *(Finding *const *)first, *b = *(Finding *const *)second;
    if (a->kind != b->kind)
        return (int)a->kind - (int)b->kind;
    return (int)(b->threads->len + b->behind->len) - (int)(a->threads->len + a->behind->len);
}

void diagnosis_judge(Diagnosis *diagnosis)
{
    g_autoptr(GPtrArray) trees = g_ptr_array_new_with_free_func(tree_free);
    g_autoptr(GHashTable) places = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (unsigned i = 0; i < diagnosis->threads->len; i++)
        follow_waits(trees, places, diagnosis->threads->pdata[i]);

    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    diagnosis->findings = g_ptr_array_new_with_free_func(finding_free);
    for (unsigned i = 0; i < trees->len; i++) {
        FindingKind kind = judge_tree(trees->pdata[i]);
        char *key = sharing_key(trees->pdata[i], kind);
        Finding *finding = g_hash_table_lookup(by_key, key) ?: add_finding(diagnosis, kind);
        g_hash_table_insert(by_key, key, finding);
        add_tree(finding, trees->pdata[i]);
    }

    g_ptr_array_sort(diagnosis->findings, compare_findings);
    unsigned last = diagnosis->findings->len - 1;
    if (last && ((Finding *)diagnosis->findings->pdata[last])->kind == FINDING_IDLE)
        g_ptr_array_remove_index(diagnosis->findings, last);
    for (unsigned i = 0; i < diagnosis->findings->len; i++) {
        Finding *finding = diagnosis->findings->pdata[i];
        finding->duration_ns = duration_of(finding);
        finding->headline = finding_headline(finding, diagnosis);
    }
}
