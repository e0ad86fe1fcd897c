#include "ui/tables.h"

#include "analysis/callers.h"
#include "analysis/ranking.h"
#include "base/text.h"
#include "report/phrases.h"
#include "report/place_names.h"
#include "ui/styled.h"

#include <string.h>

enum {
    NAME_COLUMNS = 17,
    BAR_COLUMNS = 10,
    WIDE_SCREEN = 100, /* has room for bars and for each thread's place */
    MOST_STACKS = 100,
};

static const struct {
    const char *heading;
    char letter, mark;
} looks[STATE_COUNT] = {
    [STATE_RUNNING] = {"RUN", 'R', '#'},
    [STATE_SLEEPING] = {"SLEEP", 'S', '.'},
    [STATE_UNINTERRUPTIBLE] = {"UNINT", 'D', 'D'},
    [STATE_STOPPED] = {"STOP", 'T', 'T'},
};

static void append_line(GString *text, const Line *line)
{
    const char *file = line->function->file, *slash = strrchr(file, '/');
    g_string_append_printf(text, PLAIN "%s" FAINT, line->function->name);
    if (*file)
        g_string_append_printf(text, "  %s", slash ? slash + 1 : file);
    if (*file && line->line)
        g_string_append_printf(text, ":%d", line->line);
}

/* Such as "S reading from /etc/x", in exactly this many columns, or in as many as it takes if 0. */
static void append_doing(GString *text, const Labels *labels, int columns)
{
    g_autofree char *wait = phrase_wait(labels);
    g_string_append_printf(text, "%c%c ", style_of_state(labels->state),
                           looks[labels->state].letter);
    if (!columns) {
        g_string_append(text, wait);
        return;
    }
    /* Paths and addresses differ most at their ends. */
    g_autofree char *shortened = phrase_shortened(wait, columns - 2);
    styled_append_cell(text, names_a_wait(labels) ? shortened : wait, columns - 2);
}

static void append_share(GString *text, ThreadState state, int64_t ns, int64_t whole_ns)
{
    if (ns)
        g_string_append_printf(text, "%c%6.1f", style_of_state(state), percent_of(ns, whole_ns));
    else
        g_string_append(text, FAINT "     -");
}

static void append_bar(GString *text, const Group *row, int64_t whole_ns)
{
    static const char mode_marks[MODE_COUNT] = {'#', '#', 'k', 'q', 't'};
    int64_t sum_ns = 0;
    int drawn = 0;
    /* Running time comes first, by its modes. */
    for (int part = 0; part < MODE_COUNT + STATE_COUNT - 1; part++) {
        ThreadState state = MAX(part - MODE_COUNT + 1, STATE_RUNNING);
        sum_ns += state ? row->state_ns[state] : row->mode_ns[part];
        g_string_append_c(text, style_of_state(state));
        for (; drawn + 0.5 < percent_of(sum_ns, whole_ns) * BAR_COLUMNS / 100; drawn++)
            g_string_append_c(text, state ? looks[state].mark : mode_marks[part]);
    }
    g_string_append_printf(text, "%*s", BAR_COLUMNS - drawn + 2, "");
}

static void append_shares(const TableContext *table, const ThreadSet *set)
{
    const Group *row = set->time;
    int64_t window_ns = table->list->profile->facts.duration_ns;
    int64_t whole_ns = MAX(row->wall_ns, window_ns * MAX(set->threads, 1));
    for (ThreadState state = 0; state < STATE_COUNT; state++)
        append_share(table->text, state, row->state_ns[state], whole_ns);
    append_share(table->text, STATE_RUNNING, group_cpu_wait_ns(row), whole_ns);
    g_string_append(table->text, "  ");
    if (table->width >= WIDE_SCREEN)
        append_bar(table->text, row, whole_ns);
}

static void append_place(GString *text, const Group *place, const GPtrArray *shown)
{
    g_autofree char *words = name_place_among(place, shown);
    g_string_append_printf(text, PLAIN "%s", words);
}

static int doing_columns(const TableContext *table)
{
    return table->width < WIDE_SCREEN ? 0 : (table->width - 69) / 2;
}

static void append_thread(const TableContext *table, const ThreadSet *set, const Group *place,
                          const GPtrArray *shown)
{
    GString *text = table->text;
    const Labels *now = thread_list_now(table->list, set);
    if (set->threads > 1)
        g_string_append_printf(text, FAINT "%6ux " PLAIN, set->threads);
    else
        g_string_append_printf(text, FAINT "%7d " PLAIN, set->time->heaviest->labels.tid);
    styled_append_cell(text, set->name, NAME_COLUMNS);
    append_shares(table, set);

    int columns = doing_columns(table);
    if (now)
        append_doing(text, now, columns);
    else
        g_string_append_printf(text, FAINT "%-*s", columns, "  exited");
    g_string_append(text, "  ");
    append_place(text, place, shown);
    g_string_append_c(text, '\n');
}

static void append_heading(GString *text, const char *heading, int columns, bool sorted)
{
    g_autofree char *marked = g_strconcat(sorted ? ">" : "", heading, NULL);
    g_string_append_printf(text, "%*s", columns, marked);
}

void table_of_threads(const TableContext *table, int first, int rows, const ThreadSet *selected)
{
    int order = table->list->order;
    GString *text = g_string_append(table->text, HEADING);
    append_heading(text, "TID", 7, order == ORDER_TID);
    g_string_append_c(text, ' ');
    append_heading(text, "THREAD", -NAME_COLUMNS, order == ORDER_NAME);
    for (int state = 0; state < STATE_COUNT; state++)
        append_heading(text, looks[state].heading, 6, order == state);
    append_heading(text, "QUEUE", 6, false);
    if (table->width < WIDE_SCREEN)
        g_string_append(text, "  NOW\n");
    else
        g_string_append_printf(text, "  %-*s  %-*s  MOSTLY AT\n", BAR_COLUMNS, "% OF TIME",
                               doing_columns(table), "NOW");
    g_autoptr(GPtrArray) shown = g_ptr_array_new_with_free_func(group_free);
    for (int i = first; i < first + rows; i++) {
        const Group *time = ((const ThreadSet *)table->list->sets->pdata[i])->time;
        g_autoptr(GPtrArray) places = samples_places(time->samples, key_line, time->wall_ns / 10);
        g_ptr_array_add(shown, g_ptr_array_steal_index(places, 0));
    }
    for (int i = first; i < first + rows; i++) {
        const ThreadSet *set = table->list->sets->pdata[i];
        g_string_append(text, set == selected ? SELECTED : "");
        append_thread(table, set, shown->pdata[i - first], shown);
    }
}

static void append_time(GString *text, int64_t ns, int64_t whole_ns)
{
    g_string_append_printf(text, PLAIN "%8s %5.1f%%  ", ns ? text_duration(ns).text : "-",
                           percent_of(ns, whole_ns));
}

void table_of_places(const TableContext *table, int rows)
{
    int columns = MAX((table->width - 17) * 2 / 5, 12);
    int64_t wall_ns = samples_wall_ns(table->list->samples);
    g_autoptr(GPtrArray) places = thread_list_places(table->list);
    g_string_append_printf(table->text, HEADING "    TIME  SHARE  %-*s  PLACE\n", columns, "DOING");
    g_ptr_array_set_size(places, CLAMP(rows, 0, (int)places->len));
    for (guint i = 0; i < places->len; i++) {
        const Group *place = places->pdata[i];
        append_time(table->text, place->wall_ns, wall_ns);
        append_doing(table->text, &place->heaviest->labels, columns);
        g_string_append(table->text, "  ");
        append_place(table->text, place, places);
        g_string_append_c(table->text, '\n');
    }
}

void table_of_functions(const TableContext *table, int rows, bool by_total)
{
    const GPtrArray *samples = table->list->samples;
    int64_t wall_ns = samples_wall_ns(samples);
    g_autoptr(GArray) times = rank_functions(table->list->profile, samples);
    if (by_total) {
        rank_drop_shared(times, samples);
        rank_by_total(times);
    }
    g_string_append(table->text, HEADING);
    append_heading(table->text, "SELF", 15, !by_total);
    append_heading(table->text, "TOTAL", 17, by_total);
    g_string_append(table->text, "  FUNCTION\n");
    for (int i = 0; i < MIN(rows, (int)times->len); i++) {
        const FunctionTime *time = &g_array_index(times, FunctionTime, i);
        append_time(table->text, time->self_ns, wall_ns);
        append_time(table->text, time->total_ns, wall_ns);
        append_line(table->text, &(Line){.function = time->function});
        g_autofree char *modes = phrase_function_modes(time, by_total);
        g_string_append_printf(table->text, "%s\n", modes);
    }
}

static void append_stack(GString *text, const Stack *stack)
{
    for (uint32_t i = 0; i < stack->depth; i++) {
        for (uint32_t j = 0; j < stack->locations[i]->line_count; j++) {
            g_string_append(text, "    ");
            append_line(text, &stack->locations[i]->lines[j]);
            g_string_append_c(text, '\n');
        }
    }
}

void table_of_stacks(GString *text, const ThreadSet *set)
{
    g_autoptr(GPtrArray) stacks = samples_group(set->time->samples, key_stack);
    for (guint i = 0; i < MIN(stacks->len, MOST_STACKS); i++) {
        const Group *stack = stacks->pdata[i];
        g_string_append_printf(text, "\n" STRONG "%.1f%%  %s  ",
                               percent_of(stack->wall_ns, set->time->wall_ns),
                               text_duration(stack->wall_ns).text);
        append_doing(text, &stack->heaviest->labels, 0);
        g_string_append_c(text, '\n');
        append_stack(text, stack->heaviest->stack);
    }
    if (stacks->len > MOST_STACKS)
        g_string_append_printf(text, "\nand %u lighter stacks\n", stacks->len - MOST_STACKS);
}
