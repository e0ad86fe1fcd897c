#include "formats/trace.h"

#include "base/clock.h"
#include "base/text.h"
#include "report/phrases.h"
#include "timeline/stalls.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>

/* speedscope nests a slice wrongly if it begins just as another of the same name ends. */
static const int64_t GAP_NS = 1;

/* Perfetto drops slices that lie deeper than 512. */
enum {
    MOST_DEPTH = 510
};

/* One thread's track. */
typedef struct {
    pid_t pid, tid;
    const char *process, *thread; /* the names last announced, quoted */
    GPtrArray *open;              /* the quoted names of the slices not yet ended, from the root */
    int64_t end_ns;
} Track;

struct Trace {
    SpanSink sink;
    StallFinder *stalls; /* in front of the sink, if only stalls are wanted */
    FILE *events;
    const Filter *filter;
    GHashTable *tracks; /* by thread id */
    GHashTable *quoted; /* from a name to its JSON, so that pointers compare */
    GPtrArray *stack;   /* of the span at hand */
    bool begun;
};

#define OPENING "{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n"

static const char *quote(Trace *trace, const char *name)
{
    char *json = g_hash_table_lookup(trace->quoted, name);
    if (!json) {
        g_autofree char *text = text_printable(name);
        json_auto_t *string = json_string(text);
        json = json_dumps(string, JSON_ENCODE_ANY);
        g_hash_table_insert(trace->quoted, g_strdup(name), json);
    }
    return json;
}

static void write_slice(const Track *track, char phase, const char *name, int64_t at_ns, FILE *out)
{
    fprintf(out, ",\n{\"ph\":\"%c\",\"pid\":%d,\"tid\":%d,\"ts\":%" PRId64 ".%03d,\"name\":%s}",
            phase, track->pid, track->tid, at_ns / NS_PER_US, (int)(at_ns % NS_PER_US), name);
}

static void write_ends(const Track *track, guint kept, FILE *out)
{
    for (guint depth = track->open->len; depth > kept; depth--)
        write_slice(track, 'E', track->open->pdata[depth - 1], track->end_ns, out);
}

static void announce(Trace *trace, const Track *track, const char *kind, const char **announced,
                     const char *name)
{
    const char *quoted = quote(trace, name);
    if (*announced == quoted)
        return;
    *announced = quoted;
    fprintf(trace->events,
            "%s{\"ph\":\"M\",\"pid\":%d,\"tid\":%d,\"name\":\"%s_name\",\"args\":{\"name\":%s}}",
            trace->begun ? ",\n" : OPENING, track->pid, track->tid, kind, quoted);
    trace->begun = true;
}

static void track_free(void *track)
{
    g_ptr_array_unref(((Track *)track)->open);
    g_free(track);
}

static Track *track_for(Trace *trace, const Labels *labels)
{
    Track *track = g_hash_table_lookup(trace->tracks, GINT_TO_POINTER(labels->tid));
    if (!track) {
        track = g_new(Track, 1);
        *track = (Track){.pid = labels->pid, .tid = labels->tid, .open = g_ptr_array_new()};
        g_hash_table_insert(trace->tracks, GINT_TO_POINTER(labels->tid), track);
    }
    announce(trace, track, "process", &track->process, labels->process);
    announce(trace, track, "thread", &track->thread, labels->thread);
    return track;
}

/* The state is the innermost slice, so that a change of state does not cut the callers' in two. */
static void list_stack(Trace *trace, const Span *span)
{
    GPtrArray *stack = trace->stack;
    g_ptr_array_set_size(stack, 0);
    for (size_t depth = span->path->depth; depth--;) {
        SourceFrames frames = call_path_shown_frames(span->path, depth);
        for (size_t i = frames.count; i--;)
            g_ptr_array_add(stack, (char *)quote(trace, frames.frames[i].name));
    }
    if (stack->len >= MOST_DEPTH) {
        g_ptr_array_remove_range(stack, MOST_DEPTH / 2, stack->len - (MOST_DEPTH - 1));
        stack->pdata[MOST_DEPTH / 2] = (char *)quote(trace, "[frames left out]");
    }
    const Labels *labels = span->labels;
    g_autofree char *state = phrase_state(labels);
    g_autofree char *name =
        g_strconcat("[", state, *labels->wait ? ": " : "", labels->wait, "]", NULL);
    const char *quoted = quote(trace, name);
    if (!stack->len || stack->pdata[stack->len - 1] != quoted)
        g_ptr_array_add(stack, (char *)quoted);
}

static void on_span(void *context, const Span *span)
{
    Trace *trace = context;
    if (span->wall_ns <= GAP_NS || !filter_accepts(trace->filter, span->labels))
        return;
    Track *track = track_for(trace, span->labels);
    list_stack(trace, span);
    GPtrArray *stack = trace->stack;
    guint kept = 0;
    while (span->start_ns == track->end_ns && kept < MIN(track->open->len, stack->len) &&
           track->open->pdata[kept] == stack->pdata[kept])
        kept++;
    write_ends(track, kept, trace->events);
    for (guint depth = kept; depth < stack->len; depth++)
        write_slice(track, 'B', stack->pdata[depth], span->start_ns + GAP_NS, trace->events);
    trace->stack = track->open;
    track->open = stack;
    track->end_ns = span->start_ns + span->wall_ns;
}

static void on_thread_exit(void *context, G_GNUC_UNUSED pid_t pid, pid_t tid)
{
    Trace *trace = context;
    const Track *track = g_hash_table_lookup(trace->tracks, GINT_TO_POINTER(tid));
    if (track)
        write_ends(track, 0, trace->events);
    g_hash_table_remove(trace->tracks, GINT_TO_POINTER(tid));
}

Trace *trace_new(FILE *events, const Filter *filter)
{
    Trace *trace = g_new(Trace, 1);
    *trace = (Trace){
        .sink = {on_span, on_thread_exit, trace},
        .events = events,
        .filter = filter,
        .tracks = g_hash_table_new_full(NULL, NULL, NULL, track_free),
        .quoted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free),
        .stack = g_ptr_array_new(),
    };
    if (filter->slower_than_ns)
        trace->stalls = stall_finder_new(NULL, filter, &trace->sink);
    return trace;
}

void trace_free(Trace *trace)
{
    g_clear_pointer(&trace->stalls, stall_finder_free);
    g_hash_table_unref(trace->tracks);
    g_hash_table_unref(trace->quoted);
    g_ptr_array_unref(trace->stack);
    g_free(trace);
}

const SpanSink *trace_sink(const Trace *trace)
{
    return trace->stalls ? stall_finder_sink(trace->stalls) : &trace->sink;
}

void trace_write_ending(const Trace *trace, FILE *out)
{
    GHashTableIter tracks;
    g_hash_table_iter_init(&tracks, trace->tracks);
    for (void *track; g_hash_table_iter_next(&tracks, NULL, &track);)
        write_ends(track, 0, out);
    fputs(trace->begun ? "\n]}\n" : OPENING "]}\n", out);
}

void trace_restart(Trace *trace)
{
    g_hash_table_remove_all(trace->tracks);
    g_hash_table_remove_all(trace->quoted);
    trace->begun = false;
}
