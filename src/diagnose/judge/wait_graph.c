#include "diagnose/judge/wait_graph.h"

/* A thread, or a process, which waits for all of its threads. */
typedef struct {
    ThreadReport *thread; /* for a process, the one that best shows what holds it up */
    bool is_process;
    int thread_count;
    GSList *waiters;
    bool waits_outside; /* for somebody who is not in the dump */
    bool free;
} WaitNode;

typedef struct {
    GPtrArray *nodes;
    GHashTable *by_id; /* a thread's id, or a process's negated */
} WaitGraph;

static void node_free(void *node)
{
    g_slist_free(((WaitNode *)node)->waiters);
    g_free(node);
}

static WaitNode *find_node(const WaitGraph *graph, pid_t id)
{
    return g_hash_table_lookup(graph->by_id, GINT_TO_POINTER(id));
}

static WaitNode *add_node(WaitGraph *graph, pid_t id, ThreadReport *thread)
{
    WaitNode *node = g_new(WaitNode, 1);
    *node = (WaitNode){.thread = thread, .is_process = id < 0};
    g_ptr_array_add(graph->nodes, node);
    g_hash_table_insert(graph->by_id, GINT_TO_POINTER(id), node);
    return node;
}

static WaitNode *party_node(const WaitGraph *graph, const Wait *wait, size_t index)
{
    const Party *party = wait_party(wait, index);
    return find_node(graph, party->tid ?: -party->pid);
}

static void add_nodes(WaitGraph *graph, const GPtrArray *threads)
{
    for (unsigned i = 0; i < threads->len; i++) {
        ThreadReport *thread = threads->pdata[i];
        const Labels *labels = thread->labels;
        WaitNode *process = find_node(graph, -labels->pid) ?: add_node(graph, -labels->pid, thread);
        WaitNode *node = add_node(graph, labels->tid, thread);
        /* A runtime's own threads release nothing of the program's. */
        if (!thread->wait->is_service)
            node->waiters = g_slist_prepend(NULL, process);
        process->thread_count++;
    }
}

static void add_edges(WaitGraph *graph, WaitNode *node)
{
    const ProcessEvidence *process = node->thread->seen->process;
    if (node->is_process) {
        bool leader_exited = !find_node(graph, process->pid);
        node->waits_outside = node->thread_count + leader_exited != process->stat.thread_count;
        return;
    }
    if (node->thread->wait->on_own_process) {
        WaitNode *own = find_node(graph, -process->pid);
        own->waiters = g_slist_prepend(own->waiters, node);
    }
    for (size_t i = 0; i < wait_party_count(node->thread->wait); i++) {
        WaitNode *party = party_node(graph, node->thread->wait, i);
        if (party)
            party->waiters = g_slist_prepend(party->waiters, node);
        node->waits_outside |= !party;
    }
}

static bool can_go_on(const WaitNode *node, bool by_timeout)
{
    const Wait *wait = node->thread->wait;
    return node->waits_outside ||
           (!node->is_process && (!wait->conclusive || (by_timeout && wait->timeout)));
}

/* Gives `knot` to the threads that nobody who can go on will ever free. */
static void mark_knots(WaitGraph *graph, FindingKind knot)
{
    g_autoptr(GPtrArray) freed = g_ptr_array_new();
    for (unsigned i = 0; i < graph->nodes->len; i++) {
        WaitNode *node = graph->nodes->pdata[i];
        node->free = can_go_on(node, knot == FINDING_DEADLOCK);
        if (node->free)
            g_ptr_array_add(freed, node);
    }
    for (unsigned i = 0; i < freed->len; i++) {
        for (GSList *at = ((WaitNode *)freed->pdata[i])->waiters; at; at = at->next) {
            WaitNode *waiter = at->data;
            if (!waiter->free)
                g_ptr_array_add(freed, waiter);
            waiter->free = true;
        }
    }
    for (unsigned i = 0; i < graph->nodes->len; i++) {
        WaitNode *node = graph->nodes->pdata[i];
        if (!node->free && !node->is_process)
            node->thread->knot = knot;
    }
}

static bool shows_more(const ThreadReport *a, const ThreadReport *b)
{
    if (a->knot != b->knot)
        return a->knot < b->knot;
    return a->trouble < b->trouble;
}

/* Nothing tells which of a process's threads ought to act, unless one of them is in trouble. */
static bool leads_on(const ThreadReport *thread, const WaitNode *party)
{
    if (thread->knot != FINDING_IDLE)
        return true;
    if (!party || party->thread == thread || thread->wait->concern < CONCERN_DEFERS)
        return false;
    return party->thread_count <= 1 || thread->wait->concern == CONCERN_DEFERS ||
           party->thread->knot != FINDING_IDLE || party->thread->trouble < FINDING_WORKING;
}

static ThreadReport *choose_next(const WaitGraph *graph, const ThreadReport *thread)
{
    ThreadReport *next = NULL;
    if (thread->wait->on_own_process && thread->wait->kind == WAIT_JOIN) {
        next = find_node(graph, -thread->labels->pid)->thread;
        return next->wait->kind == WAIT_JOIN && next->wait->on_own_process ? NULL : next;
    }
    for (size_t i = 0; i < wait_party_count(thread->wait); i++) {
        const WaitNode *party = party_node(graph, thread->wait, i);
        if (leads_on(thread, party) && (!next || shows_more(party->thread, next)))
            next = party->thread;
    }
    return next;
}

void link_waits(Diagnosis *diagnosis)
{
    const GPtrArray *threads = diagnosis->threads;
    g_autoptr(GPtrArray) nodes = g_ptr_array_new_with_free_func(node_free);
    g_autoptr(GHashTable) by_id = g_hash_table_new(NULL, NULL);
    WaitGraph graph = {nodes, by_id};
    add_nodes(&graph, threads);
    for (unsigned i = 0; i < nodes->len; i++)
        add_edges(&graph, nodes->pdata[i]);
    mark_knots(&graph, FINDING_CIRCULAR_WAIT);
    mark_knots(&graph, FINDING_DEADLOCK);

    for (unsigned i = 0; i < threads->len; i++) {
        ThreadReport *thread = threads->pdata[i];
        WaitNode *process = find_node(&graph, -thread->labels->pid);
        if (shows_more(thread, process->thread))
            process->thread = thread;
    }
    for (unsigned i = 0; i < threads->len; i++)
        ((ThreadReport *)threads->pdata[i])->next = choose_next(&graph, threads->pdata[i]);
}
