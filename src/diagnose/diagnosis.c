#include "diagnose/diagnosis.h"

#include "diagnose/examine.h"

static void thread_report_free(void *thread)
{
    wait_clear(&((ThreadReport *)thread)->wait);
    g_free(thread);
}

static bool names_somebody(const Wait *wait)
{
    return wait->parties || wait->dead_owner;
}

static void confirm_owners(GPtrArray *threads, const Inquiry *inquiries)
{
    g_autoptr(Peeks) peeks = peeks_new();
    g_autofree const Peek **words = g_new0(const Peek *, threads->len);
    for (unsigned i = 0; i < threads->len; i++) {
        const Wait *wait = &((ThreadReport *)threads->pdata[i])->wait;
        if (wait->address && names_somebody(wait))
            words[i] = futex_request_word(&inquiries[i], peeks);
    }
    peeks_run(peeks, PEEK_PATIENCE_MS);
    for (unsigned i = 0; i < threads->len; i++)
        if (words[i] && !futex_has_same_owner(&inquiries[i], words[i]))
            wait_forget_parties(&((ThreadReport *)threads->pdata[i])->wait);
}

/* If not one stack could be copied, the memory has had its time to answer. */
static int patience_ms(const GPtrArray *sampled)
{
    for (unsigned i = 0; i < sampled->len; i++)
        if (((const TrackedThread *)sampled->pdata[i])->path)
            return PEEK_PATIENCE_MS;
    return PEEK_PATIENCE_MS / 10;
}

static void examine_waits(Diagnosis *diagnosis, const GPtrArray *sampled, const ActivityLog *log)
{
    g_autoptr(Peeks) peeks = peeks_new();
    g_autofree Inquiry *inquiries = g_new(Inquiry, sampled->len);
    for (unsigned i = 0; i < sampled->len; i++)
        inquiries[i] = inquiry_begin(diagnosis->scene, sampled->pdata[i], peeks);
    if (!peeks_run(peeks, patience_ms(sampled)))
        g_ptr_array_add(diagnosis->notes,
                        g_strdup("Reading the target's memory blocks, so lock owners, paths and "
                                 "polled descriptors may be missing."));
    for (unsigned i = 0; i < sampled->len; i++) {
        const Inquiry *inquiry = &inquiries[i];
        ThreadReport *thread = g_new(ThreadReport, 1);
        *thread = (ThreadReport){
            .sampled = inquiry->thread,
            .process = inquiry->process,
            .wait = inquiry_conclude(inquiry),
            .blocked_ns = -1,
            .activity = activity_of(log, inquiry->pid, inquiry->tid),
        };
        thread->process->in_dump = true;
        g_ptr_array_add(diagnosis->threads, thread);
    }
    confirm_owners(diagnosis->threads, inquiries);
}

static bool is_left_out(const Diagnosis *diagnosis, const Party *party)
{
    const Process *process =
        g_hash_table_lookup(diagnosis->scene->processes, GINT_TO_POINTER(party->pid));
    return !process || !process->in_dump;
}

/* Redis, for one, keeps its I/O threads waiting for a mutex until it is under load. */
static bool may_be_parking(const Finding *finding)
{
    const GPtrArray *chain = finding->threads;
    if (finding->kind != FINDING_CHAIN || chain->len < 2)
        return false;
    const ThreadReport *waiter = chain->pdata[chain->len - 2], *root = chain->pdata[chain->len - 1];
    return waiter->wait.kind == WAIT_MUTEX && root->wait.kind == WAIT_POLL;
}

static void note_doubts(Diagnosis *diagnosis)
{
    const Finding *verdict = diagnosis->findings->pdata[0];
    const Party *outsider = NULL;
    bool ownerless = false;
    for (unsigned i = 0; i < diagnosis->threads->len; i++) {
        const ThreadReport *thread = diagnosis->threads->pdata[i];
        const Wait *wait = &thread->wait;
        ownerless |= wait->address && wait->concern == CONCERN_NONE && !wait->timeout;
        for (size_t j = 0; thread->principal && wait->concern && j < wait_party_count(wait); j++)
            if (!outsider && is_left_out(diagnosis, &g_array_index(wait->parties, Party, j)))
                outsider = &g_array_index(wait->parties, Party, j);
    }
    if (outsider)
        g_ptr_array_add(diagnosis->notes,
                        g_strdup_printf("%s (%d) is not in this dump. To follow the wait, add it "
                                        "to -p, or use --children.",
                                        outsider->name, outsider->pid));
    if (may_be_parking(verdict))
        g_ptr_array_add(diagnosis->notes,
                        g_strdup("The root waits for events with a mutex held. That is no fault if "
                                 "it parks spare threads this way."));
    if (ownerless && verdict->kind == FINDING_IDLE)
        g_ptr_array_add(diagnosis->notes,
                        g_strdup("A lost wake-up, or a language runtime's own lock, would look "
                                 "just like these waits for work; the stacks tell which it is."));
}

Diagnosis *diagnosis_make(Tracker *tracker, Symbolizer *symbolizer, const ActivityLog *log,
                          int64_t watched_ns)
{
    Diagnosis *diagnosis = g_new(Diagnosis, 1);
    *diagnosis = (Diagnosis){
        .scene = scene_new(symbolizer),
        .watched_ns = watched_ns,
        .threads = g_ptr_array_new_with_free_func(thread_report_free),
        .notes = g_ptr_array_new_with_free_func(g_free),
    };
    const GPtrArray *notes = tracker_notes(tracker);
    for (unsigned i = 0; i < notes->len; i++)
        g_ptr_array_add(diagnosis->notes, g_strdup(notes->pdata[i]));

    g_autoptr(GPtrArray) sampled = tracker_threads(tracker);
    examine_waits(diagnosis, sampled, log);
    diagnosis_look_again(diagnosis);
    diagnosis_link_waits(diagnosis);
    diagnosis_judge(diagnosis);
    diagnosis_group_threads(diagnosis);
    note_doubts(diagnosis);
    return diagnosis;
}

void diagnosis_free(Diagnosis *diagnosis)
{
    g_ptr_array_unref(diagnosis->notes);
    g_ptr_array_unref(diagnosis->groups);
    g_ptr_array_unref(diagnosis->findings);
    g_ptr_array_unref(diagnosis->threads);
    scene_free(diagnosis->scene);
    g_free(diagnosis);
}
