#include "ui/screens.h"

#include "analysis/ranking.h"
#include "base/text.h"
#include "report/phrases.h"
#include "ui/styled.h"
#include "ui/tables.h"

#include <string.h>

enum {
    LOG_WIDTH = 132,
    LOG_THREADS = 20,
    LOG_PLACES = 10,
    ROOMY_HEIGHT = 12, /* has room for the line of states, and for places below the threads */
};

static const char help[] =
    HEADING "KEYS\n"
            "Up, Down   choose a thread or scroll; also j, k, PgUp, PgDn, Home, End\n"
            "Enter      the stacks of that thread; Esc goes back\n"
            "s          sort by the next column\n"
            "/          filter threads by a part of their name, an id or a glob; Esc clears\n"
            "f          places, functions by self time, or functions by total time\n"
            "i          hide idle threads: those that sleep in one place nearly all the time\n"
            "u          unfold pools of idle threads\n"
            "t          look back up to 10 s, 1 min or 10 min\n"
            "p          pause or resume sampling\n"
            "w          write the profile of these seconds; NAME.html is a flame graph\n"
            "q          quit\n\n" HEADING "STATES\n"
            "R  RUN     on a CPU, or waiting for one\n"
            "S  SLEEP   blocked on a lock, a socket, a timer or the like\n"
            "D  UNINT   uninterruptible: mostly disk or network file I/O\n"
            "T  STOP    stopped by a signal or a debugger\n"
            "   QUEUE   the part of RUN that waits for a CPU: queued, or throttled by a quota\n"
            "In a bar, # is running, k in the kernel, q queued and t throttled.\n";

static const char *skip_lines(const char *text, int count)
{
    for (; count > 0 && *text; count--)
        text = strchr(text, '\n') + 1;
    return text;
}

static void append_title(GString *text, const ScreenContent *content, const ListChoice *choice)
{
    g_string_append_printf(text, STRONG "%s  ", content->title);
    if (*content->condition)
        g_string_append_printf(text, "[%s]  ", content->condition);
    g_string_append_printf(text, PLAIN "%u thread%s, last %s", content->live->len,
                           content->live->len == 1 ? "" : "s",
                           text_duration(content->profile->facts.duration_ns).text);
    if (content->profile->facts.left_out_ns)
        g_string_append_printf(text, STRONG "  shares of %s", content->profile->filter);
    if (*choice->search)
        g_string_append_printf(text, STRONG "  filter: %s", choice->search);
    g_string_append(text, choice->hide_idle ? STRONG "  idle hidden\n" : "\n");
}

static void append_states(GString *text, const ThreadList *list)
{
    Group all = samples_times(list->samples);
    for (ThreadState state = 0; state < STATE_COUNT; state++)
        g_string_append_printf(text, "%s%c%s " PLAIN "%.1f%%", state ? "  " : "",
                               style_of_state(state), state_name(state),
                               percent_of(all.state_ns[state], all.wall_ns));
    g_string_append_c(text, '\n');
    int64_t running_ns = all.state_ns[STATE_RUNNING];
    for (RunMode mode = MODE_USER; all.mode_ns[MODE_UNKNOWN] < running_ns && mode < MODE_COUNT;
         mode++)
        g_string_append_printf(
            text, "%s%c%s " PLAIN "%.1f%%",
            mode > MODE_USER ? "  " : "of running: ", style_of_state(STATE_RUNNING),
            mode_name(mode), percent_of(all.mode_ns[mode], running_ns));
    g_string_append_c(text, '\n');
}

static void append_more(GString *text, int count)
{
    if (count > 0)
        g_string_append_printf(text, FAINT "        and %d more", count);
    g_string_append_c(text, '\n');
}

static void append_threads(const TableContext *table, Controls *controls, int room)
{
    const GPtrArray *threads = table->list->sets;
    const ThreadSet *selected = controls_place_cursor(controls, threads);
    bool roomy = room >= ROOMY_HEIGHT;
    if (roomy) {
        append_states(table->text, table->list);
        room -= 5; /* with two headings and the line between the tables */
    }
    int rows = MIN((int)threads->len, roomy ? room * 3 / 5 : MAX(room - 1, 1));
    controls->page = rows;
    controls->first_row = MIN(controls->first_row, MIN(controls->cursor, (int)threads->len - rows));
    controls->first_row = MAX(controls->first_row, rows ? controls->cursor - rows + 1 : 0);
    table_of_threads(table, controls->first_row, rows, selected);
    if (!roomy)
        return;
    append_more(table->text, (int)threads->len - controls->first_row - rows);
    if (controls->pane == PANE_PLACES)
        table_of_places(table, room - rows);
    else
        table_of_functions(table, room - rows, controls->pane == PANE_TOTAL);
}

static void append_scrolled(GString *text, Controls *controls, const char *lines, int room)
{
    controls->page = MAX(room, 1);
    controls->first_line = MAX(MIN(controls->first_line, phrase_count_lines(lines) - room), 0);
    g_string_append(text, skip_lines(lines, controls->first_line));
}

static void append_stacks(const TableContext *table, Controls *controls, int room)
{
    const ThreadSet *set = controls_place_cursor(controls, table->list->sets);
    if (!set) {
        g_string_append(table->text, "This thread has no time in these seconds.\n");
        return;
    }
    table_of_threads(table, controls->cursor, 1, NULL);
    g_autoptr(GString) stacks = g_string_new(NULL);
    table_of_stacks(stacks, set);
    append_scrolled(table->text, controls, stacks->str, room - 2);
}

static void append_footer(GString *text, const Controls *controls)
{
    static const char *const keys[] = {
        [SCREEN_THREADS] =
            "q quit  ? help  Enter stacks  s sort  / filter  f functions  p pause  w write",
        [SCREEN_STACKS] = "q quit  ? help  Esc back  Up/Down scroll  p pause  w write",
        [SCREEN_HELP] = "q quit  Esc back",
    };
    if (controls->prompt == PROMPT_FILTER)
        g_string_append_printf(text, STRONG "Filter: " PLAIN "%s_", controls->search->str);
    else if (controls->prompt == PROMPT_SAVE)
        g_string_append_printf(text, STRONG "Write to: " PLAIN "%s_", controls->file->str);
    else if (controls->message)
        g_string_append_printf(text, STRONG "%s", controls->message);
    else
        g_string_append_printf(text, SELECTED "%s", keys[controls->screen]);
}

char *screen_for_terminal(Controls *controls, const ScreenContent *content, ScreenSize size)
{
    g_autoptr(ThreadList) list =
        thread_list_new(content->profile, content->live, &controls->choice);
    GString *text = g_string_new(NULL);
    TableContext table = {text, size.width, list};
    int room = size.height - 2;

    append_title(text, content, &controls->choice);
    if (controls->screen == SCREEN_THREADS)
        append_threads(&table, controls, room);
    else if (controls->screen == SCREEN_STACKS)
        append_stacks(&table, controls, room);
    else
        append_scrolled(text, controls, help, room);

    int above_footer = controls->prompt ? size.height - 1 : MAX(size.height - 1, 1);
    g_string_truncate(text, skip_lines(text->str, above_footer) - text->str);
    for (int line = phrase_count_lines(text->str); line < above_footer; line++)
        g_string_append_c(text, '\n');
    append_footer(text, controls);
    return g_string_free(text, FALSE);
}

char *screen_for_log(const ScreenContent *content)
{
    const ListChoice choice = {.order = ORDER_INTEREST, .search = ""};
    g_autoptr(ThreadList) list = thread_list_new(content->profile, content->live, &choice);
    GString *text = g_string_new(NULL);
    TableContext table = {text, LOG_WIDTH, list};
    int count = (int)list->sets->len, rows = MIN(count, LOG_THREADS);

    append_title(text, content, &choice);
    append_states(text, list);
    table_of_threads(&table, 0, rows, NULL);
    append_more(text, count - rows);
    table_of_places(&table, LOG_PLACES);
    g_string_append_c(text, '\n');
    return g_string_free(text, FALSE);
}
