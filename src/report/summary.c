#include "report/summary.h"

#include "analysis/place.h"
#include "analysis/ranking.h"
#include "base/clock.h"
#include "report/caveats.h"
#include "report/phrases.h"

enum {
    SCREEN_LINES = 21, /* of 24, which leaves room for the closing lines and the prompt */
    HEADER_LINES = 3,
    LEAST_TEAM_LINES = 12,
    MOST_PLACES = 10,
    MOST_WAITS = 3,
    COMMAND_WIDTH = 50,
    WAIT_WIDTH = 60,
    WAITS_WIDTH = 90,
    CALL_WIDTH = 24,
    LEAST_SHARE = 100, /* a row has at least a hundredth of its set's time */
};

/* A set's part of the screen: one line, or a heading and its first places. */
typedef struct {
    const ThreadSet *set;
    GPtrArray *places;
    char *waits; /* "" if none is known */
    guint rows;
    int64_t shown_ns; /* in those rows */
} Block;

static const Group *place_at(const Block *block, guint index)
{
    return block->places->pdata[index];
}

static char *list_waits(const Group *time)
{
    g_autoptr(GPtrArray) waits = samples_group(time->samples, key_wait);
    GString *text = g_string_new(NULL);
    for (guint i = 0, listed = 0; i < waits->len && listed < MOST_WAITS; i++) {
        const Group *wait = waits->pdata[i];
        if (!names_a_wait(&wait->heaviest->labels) || wait->wall_ns < time->wall_ns / LEAST_SHARE)
            continue;
        g_autofree char *words = phrase_wait(&wait->heaviest->labels);
        g_autofree char *shortened = phrase_shortened(words, WAIT_WIDTH);
        if (listed && text->len + strlen(shortened) > WAITS_WIDTH)
            break;
        g_string_append_printf(text, "%s%s %s", listed++ ? ", " : "",
                               phrase_percent(wait->wall_ns, time->wall_ns).text, shortened);
    }
    return g_string_free(text, FALSE);
}

static void block_clear(void *item)
{
    Block *block = item;
    g_ptr_array_unref(block->places);
    g_free(block->waits);
}

static guint block_height(const Block *block, guint rows)
{
    return rows < 2 ? 1 : 1 + rows + (*block->waits != '\0');
}

/* How much a block's next row is worth. Many threads asleep weigh no more than one. */
static int64_t next_row_ns(const Block *block)
{
    const ThreadSet *set = block->set;
    if ((set->idle && set->threads > 1) || block->rows >= MIN(block->places->len, MOST_PLACES))
        return 0;
    const Group *place = place_at(block, block->rows);
    /* Even a flat profile shows its first places. */
    if (place->wall_ns < set->time->wall_ns / LEAST_SHARE &&
        block->shown_ns > set->time->wall_ns / 2)
        return 0;
    return place->wall_ns / (place->state_ns[STATE_SLEEPING] ? MAX(set->threads, 1) : 1);
}

static void deal_rows(GArray *blocks, guint lines)
{
    for (;;) {
        Block *best = NULL;
        guint cost = 0;
        for (guint i = 0; i < blocks->len; i++) {
            Block *block = &g_array_index(blocks, Block, i);
            guint growth = block_height(block, block->rows + 1) - block_height(block, block->rows);
            if (growth <= lines && next_row_ns(block) > (best ? next_row_ns(best) : 0)) {
                best = block;
                cost = growth;
            }
        }
        if (!best)
            return;
        best->shown_ns += place_at(best, best->rows++)->wall_ns;
        lines -= cost;
    }
}

static char *phrase_place(const Group *place)
{
    const Line *line = stack_place(place->heaviest->stack);
    return phrase_function(line->function, line->line);
}

/* "sleeping in read"; with no system call to name, "running in memcpy". */
static char *phrase_activity(const Group *place)
{
    Labels labels = place->heaviest->labels;
    const Function *callee = stack_find_place(place->heaviest->stack).callee;
    g_autofree char *call =
        phrase_shortened(*labels.syscall || !callee ? labels.syscall : callee->name, CALL_WIDTH);
    labels.syscall = call;
    return phrase_state(&labels);
}

static void print_one_line(const Block *block, FILE *out)
{
    const Group *time = block->set->time, *place = place_at(block, 0);
    g_autofree char *state = phrase_activity(place), *where = phrase_place(place);
    fprintf(out, "%s %s at %s", phrase_percent(place->wall_ns, time->wall_ns).text, state, where);
    if (*block->waits)
        fprintf(out, "; %s", block->waits);
    int64_t running_ns = time->state_ns[STATE_RUNNING] - place->state_ns[STATE_RUNNING];
    if (running_ns > time->wall_ns / LEAST_SHARE)
        fprintf(out, "; %s running elsewhere", phrase_percent(running_ns, time->wall_ns).text);
    fputc('\n', out);
}

static void print_rows(const Block *block, FILE *out)
{
    const Group *time = block->set->time;
    g_autofree char *states = phrase_states(time);
    fprintf(out, "%s\n", states);
    g_autoptr(GPtrArray) column = g_ptr_array_new_with_free_func(g_free);
    int width = 0;
    for (guint i = 0; i < block->rows; i++) {
        g_ptr_array_add(column, phrase_activity(place_at(block, i)));
        width = MAX(width, (int)strlen(column->pdata[i]));
    }
    for (guint i = 0; i < block->rows; i++) {
        g_autofree char *where = phrase_place(place_at(block, i));
        fprintf(out, "  %5s  %-*s  %s\n",
                phrase_percent(place_at(block, i)->wall_ns, time->wall_ns).text, width,
                (char *)column->pdata[i], where);
    }
    if (*block->waits)
        fprintf(out, "  waits: %s\n", block->waits);
}

static void print_others(const GPtrArray *sets, guint first, FILE *out)
{
    Group others = {0};
    unsigned threads = 0;
    for (guint i = first; i < sets->len; i++) {
        const ThreadSet *set = sets->pdata[i];
        threads += MAX(set->threads, 1);
        others.wall_ns += set->time->wall_ns;
        for (ThreadState state = 0; state < STATE_COUNT; state++)
            others.state_ns[state] += set->time->state_ns[state];
    }
    g_autofree char *states = phrase_states(&others);
    fprintf(out, "%u other threads: %s\n", threads, states);
}

/* Teams get half of the lines at most, so that the first of them have room for their places. */
static void print_sets(const Profile *profile, guint lines, FILE *out)
{
    g_autoptr(GPtrArray) sets = profile_thread_sets(profile, SETS_OF_POOLS);
    guint shown = sets->len <= lines / 2 ? sets->len : lines / 2 - 1;
    g_autoptr(GArray) blocks = g_array_new(FALSE, FALSE, sizeof(Block));
    g_array_set_clear_func(blocks, block_clear);
    for (guint i = 0; i < shown; i++) {
        const ThreadSet *set = sets->pdata[i];
        Block block = {set, samples_group(set->time->samples, key_place), list_waits(set->time),
                       .rows = 1};
        block.shown_ns = place_at(&block, 0)->wall_ns;
        g_array_append_val(blocks, block);
    }
    deal_rows(blocks, lines - shown - (shown < sets->len));

    for (guint i = 0; i < shown; i++) {
        const Block *block = &g_array_index(blocks, Block, i);
        g_autofree char *name = phrase_thread_set(block->set);
        fprintf(out, "%s: ", name);
        (block->rows < 2 ? print_one_line : print_rows)(block, out);
    }
    if (shown < sets->len)
        print_others(sets, shown, out);
}

static unsigned count_threads(const Profile *profile)
{
    g_autoptr(GHashTable) ids = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < profile->samples->len; i++) {
        const Sample *sample = profile->samples->pdata[i];
        if (sample->labels.tid)
            g_hash_table_add(ids, GINT_TO_POINTER(sample->labels.tid));
    }
    return g_hash_table_size(ids);
}

static void print_title(const Profile *profile, FILE *out)
{
    const RecordingFacts *facts = &profile->facts;
    g_autofree char *command = phrase_shortened(profile->command, COMMAND_WIDTH);
    fprintf(out, "Profile%s%s", *command ? " of " : "", command);
    if (facts->duration_ns)
        fprintf(out, ": %s", text_duration(facts->duration_ns).text);
    if (facts->period_ns)
        fprintf(out, " at %.0f Hz", (double)NS_PER_S / (double)facts->period_ns);
    unsigned threads = count_threads(profile);
    if (threads)
        fprintf(out, ", %u thread%s", threads, threads == 1 ? "" : "s");
    fputc('\n', out);
}

static void print_states(const Profile *profile, FILE *out)
{
    g_autoptr(GPtrArray) everything = samples_group(profile->samples, key_none);
    const Group *all = everything->pdata[0];
    fputs("Time by state:", out);
    for (ThreadState state = 0, listed = 0; state < STATE_COUNT; state++)
        if (all->state_ns[state])
            fprintf(out, "%s %s %s (%s)", listed++ ? "," : "", state_name(state),
                    phrase_percent(all->state_ns[state], all->wall_ns).text,
                    text_duration(all->state_ns[state]).text);
    int64_t running_ns = all->state_ns[STATE_RUNNING];
    int64_t cpu_wait_ns = MIN(profile->facts.cpu_wait_ns, running_ns);
    if (cpu_wait_ns > 0)
        fprintf(out, "\nWaiting for a CPU: %s of the running time (%s)",
                phrase_percent(cpu_wait_ns, running_ns).text, text_duration(cpu_wait_ns).text);
    fputs("\n\n", out);
}

void summary_print(const Profile *profile, FILE *out)
{
    g_autoptr(GPtrArray) caveats = profile_caveats(profile);
    print_title(profile, out);
    if (samples_wall_ns(profile->samples)) {
        print_states(profile, out);
        int lines = SCREEN_LINES - HEADER_LINES - (profile->facts.cpu_wait_ns > 0) -
                    (caveats->len ? 1 + (int)caveats->len : 0);
        print_sets(profile, MAX(lines, LEAST_TEAM_LINES), out);
    } else {
        fputs("It holds no samples.\n", out);
    }
    for (guint i = 0; i < caveats->len; i++)
        fprintf(out, "%s%s\n", i ? "" : "\n", (char *)caveats->pdata[i]);
}
