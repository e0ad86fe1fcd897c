#include "formats/html.h"

#include "analysis/place.h"
#include "analysis/ranking.h"
#include "base/clock.h"
#include "formats/gzip.h"
#include "profile/pool.h"
#include "report/caveats.h"
#include "report/findings.h"
#include "report/phrases.h"

#include <jansson.h>
#include <string.h>

#define EMBED(name, ...)                                                                           \
    extern const char name[] __attribute__((visibility("hidden")));                                \
    __asm__(".pushsection .rodata\n" #name ":\n.irp file," #__VA_ARGS__ "\n"                       \
            ".incbin \"src/formats/page/\\file\"\n.endr\n.byte 0\n.popsection")

EMBED(page_markup, page.html);
EMBED(page_style, page.css, strip.css, overlays.css);
EMBED(page_script, text.js, profile.js, view.js, tree.js, search.js, scene.js, paint.js, graph.js,
      details.js, switches.js, strip.js, notices.js, main.js);

/* A thread that never woke may still take this long to start, or a hundredth of its time. */
static const int64_t START_UP_NS = 50 * NS_PER_MS;

/* The rows of the tables that page/profile.js reads. A name is an index of `strings`. */
typedef struct {
    uint32_t name, file, line;
} FrameRow;

/* Where a stack ends, once the page has written out all of them in full. */
typedef struct {
    uint32_t leaf, depth;
} StackRange;

typedef struct {
    uint32_t set, process, pool, name, tid, never_woke;
} ThreadRow;

typedef struct {
    StackRange stack;
    uint32_t state, wait, holder, holder_stack;
    uint32_t thread;
    uint32_t timed; /* its index for the slices */
    float wall_ns;
} SampleRow;

typedef struct {
    json_t *strings;
    GHashTable *string_ids;
    GArray *frames, *threads, *samples;
    /* For each stack: how many frames from the root it shares with the one before, how many
     * follow, and those, as indexes of `frames`. */
    GArray *stacks;
    uint32_t stack_frames; /* the sum of their depths */
} Tables;

static uint32_t string_id(Tables *tables, const char *text)
{
    void *id;
    if (!g_hash_table_lookup_extended(tables->string_ids, text, NULL, &id)) {
        id = GSIZE_TO_POINTER(json_array_size(tables->strings));
        json_array_append_new(tables->strings, json_string(text));
        g_hash_table_insert(tables->string_ids, g_strdup(text), id);
    }
    return GPOINTER_TO_UINT(id);
}

/* Returns where each location's frames start, and where the last one's end. */
static uint32_t *add_frames(Tables *tables, const Profile *profile)
{
    uint32_t *starts = g_new(uint32_t, profile->locations->len + 1);
    starts[0] = tables->frames->len;
    for (guint i = 0; i < profile->locations->len; i++) {
        const Location *location = profile->locations->pdata[i];
        for (const Line *line = location->lines; line < location->lines + location->line_count;
             line++) {
            FrameRow row = {string_id(tables, line->function->name),
                            string_id(tables, line->function->file), line->line};
            g_array_append_val(tables->frames, row);
        }
        starts[i + 1] = tables->frames->len;
    }
    return starts;
}

static uint32_t shared_depth(const Stack *a, const Stack *b)
{
    uint32_t depth = 0, most = MIN(a->depth, b->depth);
    while (depth < most && a->locations[a->depth - 1 - depth] == b->locations[b->depth - 1 - depth])
        depth++;
    return depth;
}

static int from_the_root(const void *left, const void *right)
{
    const Stack *a = *(Stack *const *)left, *b = *(Stack *const *)right;
    uint32_t shared = shared_depth(a, b);
    if (shared == a->depth || shared == b->depth)
        return compare_falling(b->depth, a->depth);
    return compare_falling(b->locations[b->depth - 1 - shared]->index,
                           a->locations[a->depth - 1 - shared]->index);
}

static StackRange add_stack(Tables *tables, const Stack *stack, uint32_t shared,
                            const uint32_t *frames)
{
    GArray *words = tables->stacks;
    guint head = words->len;
    uint32_t depth = 0, shared_frames = 0;
    g_array_set_size(words, head + 2);
    for (uint32_t level = 0; level < stack->depth; level++) {
        uint32_t location = stack->locations[stack->depth - 1 - level]->index;
        depth += frames[location + 1] - frames[location];
        if (level < shared)
            shared_frames = depth;
        else
            for (uint32_t frame = frames[location + 1]; frame-- > frames[location];)
                g_array_append_val(words, frame);
    }
    g_array_index(words, uint32_t, head) = shared_frames;
    g_array_index(words, uint32_t, head + 1) = depth - shared_frames;
    tables->stack_frames += depth;
    return (StackRange){tables->stack_frames - 1, depth};
}

/* Returns the range of each stack, by its index. */
static StackRange *add_stacks(Tables *tables, const Profile *profile)
{
    g_autofree uint32_t *frames = add_frames(tables, profile);
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    g_ptr_array_extend(sorted, profile->stacks, NULL, NULL);
    g_ptr_array_sort(sorted, from_the_root);
    StackRange *ranges = g_new(StackRange, sorted->len + 1);
    for (guint i = 0; i < sorted->len; i++) {
        const Stack *stack = sorted->pdata[i];
        uint32_t shared = i ? shared_depth(stack, sorted->pdata[i - 1]) : 0;
        ranges[stack->index] = add_stack(tables, stack, shared, frames);
    }
    return ranges;
}

/* The main thread always matters, as does one that another holds up. */
static bool never_woke(const Group *thread, pid_t first_pid)
{
    const Sample *rest = thread->heaviest;
    int64_t away_ns = 0;
    for (guint i = 0; i < thread->samples->len; i++) {
        const Sample *sample = thread->samples->pdata[i];
        if (sample->stack != rest->stack || sample->labels.state != STATE_SLEEPING)
            away_ns += sample->wall_ns;
    }
    return rest->labels.tid && rest->labels.tid != first_pid && !*rest->labels.holder &&
           away_ns <= CLAMP(START_UP_NS, thread->wall_ns / 100, thread->wall_ns / 4);
}

/* As STATES of page/profile.js has them. */
static uint32_t page_state(const Labels *labels)
{
    if (labels->stateless)
        return MODE_THROTTLED - MODE_USER + STATE_COUNT;
    return labels->state == STATE_RUNNING ? MAX(labels->mode, MODE_USER) - MODE_USER
                                          : MODE_THROTTLED - MODE_USER + labels->state;
}

static void add_sample(Tables *tables, const Profile *profile, const Sample *sample,
                       const StackRange *stacks)
{
    const Labels *labels = &sample->labels;
    SampleRow row = {stacks[sample->stack->index], page_state(labels),
                     .thread = tables->threads->len - 1, .wall_ns = (float)sample->wall_ns};
    if (labels->state != STATE_RUNNING || labels->mode > MODE_USER) {
        g_autofree char *wait = phrase_wait(labels);
        row.wait = string_id(tables, wait);
    }
    if (row.wait && *labels->holder) {
        g_autofree char *holder = phrase_split(labels, SPLIT_HOLDER);
        row.holder = string_id(tables, holder);
        row.holder_stack = string_id(tables, labels->holder_stack);
    }
    if (profile->timed_samples->len)
        row.timed = sample - (const Sample *)profile->timed_samples->data;
    g_array_append_val(tables->samples, row);
}

/* Its pools are the summary's. */
static void add_threads(Tables *tables, const Profile *profile, const StackRange *stacks)
{
    g_autoptr(GPtrArray) sets = profile_thread_sets(profile, SETS_OF_POOLS);
    pid_t first_pid = samples_first_pid(profile->samples);
    for (guint set = 0; set < sets->len; set++) {
        g_autoptr(GPtrArray) threads =
            samples_group(((ThreadSet *)sets->pdata[set])->time->samples, key_thread);
        for (guint i = 0; i < threads->len; i++) {
            const Group *thread = threads->pdata[i];
            const Labels *labels = thread_usual_labels(thread);
            g_autofree char *pool = pool_name(labels->thread);
            ThreadRow row = {set,
                             string_id(tables, labels->process),
                             string_id(tables, pool),
                             string_id(tables, labels->thread),
                             labels->tid,
                             never_woke(thread, first_pid)};
            g_array_append_val(tables->threads, row);
            for (guint j = 0; j < thread->samples->len; j++)
                add_sample(tables, profile, thread->samples->pdata[j], stacks);
        }
    }
}

static int by_stack(const void *a, const void *b)
{
    return compare_falling(((const SampleRow *)b)->stack.leaf, ((const SampleRow *)a)->stack.leaf);
}

static json_t *list_stalls(const Profile *profile)
{
    json_t *stalls = json_array();
    for (guint i = 0; i < profile->stalls->len; i++) {
        const Stall *stall = &g_array_index(profile->stalls, Stall, i);
        g_autofree char *when = phrase_stall_time(profile, stall), *what = phrase_stall(stall);
        json_array_append_new(stalls, json_pack("{sI sI ss ss ss}", "startMs",
                                                (json_int_t)(stall->start_ns / NS_PER_MS), "ns",
                                                (json_int_t)stall->sample.wall_ns, "when", when,
                                                "what", what, "place",
                                                stack_place(stall->sample.stack)->function->name));
    }
    return stalls;
}

/* Returns what the page says about the recording. */
static json_t *add_profile(Tables *tables, const Profile *profile)
{
    g_autofree StackRange *stacks = add_stacks(tables, profile);
    g_autoptr(GPtrArray) timed = g_ptr_array_new();
    for (guint i = 0; i < profile->timed_samples->len; i++)
        g_ptr_array_add(timed, &g_array_index(profile->timed_samples, Sample, i));
    Profile shown = *profile;
    shown.samples = timed->len ? timed : profile->samples;
    add_threads(tables, &shown, stacks);

    json_t *notes = json_array();
    g_autoptr(GPtrArray) caveats = profile_caveats(profile);
    for (guint i = 0; i < caveats->len; i++)
        json_array_append_new(notes, json_string(caveats->pdata[i]));
    const RecordingFacts *facts = &profile->facts;
    g_autofree char *filter = facts->left_out_ns ? phrase_filter(profile) : g_strdup("");
    return json_pack("{ss ss so so sI sI sI sI}", "command", profile->command, "filter", filter,
                     "notes", notes, "stalls", list_stalls(profile), "threadCount",
                     (json_int_t)tables->threads->len, "startUnixNs",
                     (json_int_t)facts->start_unix_ns, "durationNs", (json_int_t)facts->duration_ns,
                     "periodNs", (json_int_t)facts->period_ns);
}

/* As base64, which also keeps whatever a name holds out of the markup. */
static void write_block(FILE *out, const char *id, const void *bytes, size_t size)
{
    g_autoptr(GBytes) packed = gzip_compress(bytes, size);
    g_autofree char *text =
        g_base64_encode(g_bytes_get_data(packed, NULL), g_bytes_get_size(packed));
    fprintf(out, "<script type=\"text/plain\" id=\"%s\">", id);
    fputs(text, out);
    fputs("</script>\n", out);
}

static void write_table(FILE *out, const char *id, GArray *rows)
{
    write_block(out, id, rows->data, (size_t)rows->len * g_array_get_element_size(rows));
}

static void write_data(const Profile *profile, const Profile *base, FILE *out)
{
    g_autoptr(GHashTable) string_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(FrameRow));
    g_autoptr(GArray) samples = g_array_new(FALSE, FALSE, sizeof(SampleRow));
    g_autoptr(GArray) stacks = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GArray) threads = g_array_new(FALSE, FALSE, sizeof(ThreadRow));
    Tables tables = {json_array(), string_ids, frames, threads, samples, stacks, 0};
    string_id(&tables, ""); /* so that 0 means none */

    json_auto_t *about = json_pack("{so}", "strings", tables.strings);
    json_object_set_new(about, "recording", add_profile(&tables, profile));
    if (base) {
        g_autofree char *comparison = phrase_comparison(profile, base);
        json_object_set_new(about, "base", add_profile(&tables, base));
        json_object_set_new(about, "comparison", json_string(comparison));
    }

    json_object_set_new(about, "stackFrames", json_integer(tables.stack_frames));
    /* So that the page walks its memory in order. */
    g_array_sort(samples, by_stack);

    g_autofree char *text = json_dumps(about, JSON_COMPACT);
    write_block(out, "about-data", text, strlen(text));
    write_table(out, "frame-data", frames);
    write_table(out, "stack-data", stacks);
    write_table(out, "thread-data", threads);
    write_table(out, "sample-data", samples);
    write_table(out, "slice-data", profile->slices);
}

void html_write(const Profile *profile, const Profile *base, FILE *out)
{
    const char *body = strstr(page_markup, "</head>");
    fwrite(page_markup, 1, body - page_markup, out);
    fprintf(out, "<style>\n%s</style>\n<script type=\"module\">\n%s</script>\n", page_style,
            page_script);
    write_data(profile, base, out);
    fputs(body, out);
}
