#include "report/thread_rows.h"

#include "analysis/callers.h"
#include "analysis/place.h"
#include "analysis/ranking.h"
#include "report/phrases.h"
#include "report/place_names.h"

enum {
    MOST_PLACES = 10,
    MOST_WAITS = 3,
    MOST_CALLERS = 3,
    WAIT_WIDTH = 60,
    WAITS_WIDTH = 90,
    CALL_WIDTH = 24,
    LEAST_SHARE = 100, /* a row has at least a hundredth of its set's time */
    LEAST_PART = 20,   /* and a twentieth, if only its callers set it apart */
};

/* A set's part of the screen: one line, or a heading and its first places. */
typedef struct {
    const ThreadSet *set;
    GPtrArray *places;
    char *waits, *callers; /* "" if there are none to list */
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

static char *list_callers(const Profile *profile, const Group *time)
{
    g_autoptr(GArray) callers = samples_common_callers(profile, time->samples);
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < MIN(callers->len, MOST_CALLERS); i++) {
        const FunctionTime *caller = &g_array_index(callers, FunctionTime, i);
        g_autofree char *name =
            phrase_shortened(caller->function->name, WAITS_WIDTH / MOST_CALLERS);
        g_string_append_printf(text, "%s%s %s", i ? ", " : "",
                               phrase_percent(caller->total_ns, time->wall_ns).text, name);
    }
    return g_string_free(text, FALSE);
}

static void block_clear(void *item)
{
    Block *block = item;
    g_ptr_array_unref(block->places);
    g_free(block->waits);
    g_free(block->callers);
}

static guint block_height(const Block *block, guint rows)
{
    return rows < 2 ? 1 : 1 + rows + (*block->waits != '\0') + (*block->callers != '\0');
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

static void share_out_rows(GArray *blocks, guint lines)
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

static void print_one_line(const Block *block, const GPtrArray *shown, FILE *out)
{
    const Group *time = block->set->time, *place = place_at(block, 0);
    g_autofree char *state = phrase_activity(place), *where = name_place_among(place, shown);
    fprintf(out, "%s %s at %s", phrase_percent(place->wall_ns, time->wall_ns).text, state, where);
    if (*block->waits)
        fprintf(out, "; %s", block->waits);
    int64_t queued_ns = group_cpu_wait_ns(time) - group_cpu_wait_ns(place);
    int64_t running_ns = time->state_ns[STATE_RUNNING] - place->state_ns[STATE_RUNNING] - queued_ns;
    if (running_ns > time->wall_ns / LEAST_SHARE)
        fprintf(out, "; %s running elsewhere", phrase_percent(running_ns, time->wall_ns).text);
    if (queued_ns > time->wall_ns / LEAST_SHARE)
        fprintf(out, "; %s waiting for a CPU", phrase_percent(queued_ns, time->wall_ns).text);
    fputc('\n', out);
}

static void print_rows(const Block *block, const GPtrArray *shown, FILE *out)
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
        g_autofree char *where = name_place_among(place_at(block, i), shown);
        fprintf(out, "  %5s  %-*s  %s\n",
                phrase_percent(place_at(block, i)->wall_ns, time->wall_ns).text, width,
                (char *)column->pdata[i], where);
    }
    if (*block->callers)
        fprintf(out, "  under: %s\n", block->callers);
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
        group_add_times(&others, set->time);
    }
    g_autofree char *states = phrase_states(&others);
    fprintf(out, "%u other threads: %s\n", threads, states);
}

static bool is_cut_by_filter(const Profile *profile, const ThreadSet *set)
{
    int64_t each_ns = set->time->wall_ns / MAX(set->threads, 1);
    return profile->facts.left_out_ns && percent_of(each_ns, profile->facts.duration_ns) < 95;
}

static Block block_for(const Profile *profile, const ThreadSet *set)
{
    const Group *time = set->time;
    Block block = {set, samples_places(time->samples, key_place, time->wall_ns / LEAST_PART),
                   list_waits(time), list_callers(profile, time), .rows = 1};
    block.shown_ns = place_at(&block, 0)->wall_ns;
    return block;
}

/* Sets get half of the lines at most, so that the first of them have room for their places. */
void thread_rows_print(const Profile *profile, unsigned lines, FILE *out)
{
    g_autoptr(GPtrArray) sets = profile_thread_sets(profile, SETS_OF_POOLS);
    guint count = sets->len <= lines / 2 ? sets->len : lines / 2 - 1;
    g_autoptr(GArray) blocks = g_array_sized_new(FALSE, FALSE, sizeof(Block), count);
    g_array_set_clear_func(blocks, block_clear);
    for (guint i = 0; i < count; i++)
        g_array_append_vals(blocks, (Block[]){block_for(profile, sets->pdata[i])}, 1);
    share_out_rows(blocks, lines - count - (count < sets->len));

    g_autoptr(GPtrArray) shown = g_ptr_array_new();
    for (guint i = 0; i < count; i++)
        for (guint row = 0; row < g_array_index(blocks, Block, i).rows; row++)
            g_ptr_array_add(shown, (Group *)place_at(&g_array_index(blocks, Block, i), row));
    for (guint i = 0; i < count; i++) {
        const Block *block = &g_array_index(blocks, Block, i);
        g_autofree char *name = phrase_thread_set(block->set);
        fputs(name, out);
        if (is_cut_by_filter(profile, block->set))
            fprintf(out, ", of the %s kept", text_duration(block->set->time->wall_ns).text);
        fputs(": ", out);
        (block->rows < 2 ? print_one_line : print_rows)(block, shown, out);
    }
    if (count < sets->len)
        print_others(sets, count, out);
}
