#include "timeline/parked_goroutines.h"

#include "base/clock.h"
#include "runtimes/go/goroutines.h"

enum {
    SHORTEST_INTERVAL_MS = 90, /* just under the pulse at which it is called */
    CPU_PERCENT = 5,
};

static void hand_out(const ParkedGoroutines *parked, Programs *programs, const Process *process,
                     const GoroutinePlace *place, int64_t interval_ns)
{
    bool is_parked = place->state == GOROUTINE_PARKED;
    g_autoptr(GRefString) thread = labels_intern("goroutines");
    g_autoptr(GRefString) wait = labels_intern(is_parked ? place->reason : "");
    Labels labels = {
        .state = is_parked ? STATE_SLEEPING : STATE_RUNNING,
        .mode = is_parked ? MODE_UNKNOWN : MODE_QUEUED,
        .pid = process->program.host.pid,
        .process = process->name,
        .thread = thread,
        .syscall = "",
        .wait = wait,
    };
    goroutine_place_stack(place, &programs->mixed);
    g_autoptr(CallPath) path =
        call_path_from_stack(programs->paths, process->program.space, NULL, &programs->mixed, NULL);
    Span span = {&labels, path, parked->watched_ns, interval_ns * place->count,
                 .ticks = place->count};
    for (size_t i = 0; i < parked->sinks->len; i++) {
        const SpanSink *sink = parked->sinks->pdata[i];
        sink->on_span(sink->context, &span);
    }
}

static void sample_process(const ParkedGoroutines *parked, Programs *programs,
                           const Process *process, int64_t interval_ns)
{
    Goroutines seen = goroutines_look(process->program.runtime);
    g_autofree bool *is_done = g_new0(bool, seen.place_count);
    for (size_t i = 0; i < seen.count; i++) {
        const GoroutinePlace *place = seen.all[i].place;
        if (!place || place->is_system || place->state == GOROUTINE_ON_THREAD ||
            is_done[place->index])
            continue;
        is_done[place->index] = true;
        hand_out(parked, programs, process, place, interval_ns);
    }
}

/* Takes the sentence. */
static void replace_note(ParkedGoroutines *parked, Programs *programs, char *note)
{
    g_ptr_array_remove(programs->notes, parked->note);
    g_ptr_array_add(programs->notes, parked->note = note);
}

void parked_goroutines_sample(ParkedGoroutines *parked, Programs *programs,
                              const ProcessTable *table, int64_t watched_ns, bool now)
{
    int64_t began_ns = clock_now_ns(), interval_ns = watched_ns - parked->watched_ns;
    if (!(parked->is_wanted || (parked->is_offered && !parked->note)) || interval_ns <= 0 ||
        (!now && began_ns < parked->next_ns))
        return;
    bool has_go = false;
    int64_t cpu_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
    GHashTableIter each;
    g_hash_table_iter_init(&each, table->processes);
    for (const Process *process; g_hash_table_iter_next(&each, NULL, (void **)&process);) {
        if (!runtime_has_goroutines(process->program.runtime))
            continue;
        has_go = true;
        if (parked->is_wanted && parked->sinks->len)
            sample_process(parked, programs, process, interval_ns);
    }
    parked->watched_ns = watched_ns;
    /* The first look reads every stack, and says nothing of what the others will cost. */
    int64_t cost_ns = parked->looks ? clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) - cpu_ns : 0;
    parked->next_ns = began_ns + MAX(SHORTEST_INTERVAL_MS * NS_PER_MS, cost_ns * 100 / CPU_PERCENT);
    if (!has_go)
        return;
    parked->looks++;
    parked->looked_ns += interval_ns;
    replace_note(
        parked, programs,
        parked->is_wanted
            ? g_strdup_printf("Parked goroutines were sampled at %.1f Hz. Each counts like "
                              "a thread, under the name \"goroutines\".",
                              (double)parked->looks * NS_PER_S / (double)parked->looked_ns)
            : g_strdup("To see where goroutines wait, record with --goroutines."));
}
