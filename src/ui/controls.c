#include "ui/controls.h"

#include "base/text.h"
#include "ui/terminal.h"

#include <string.h>

enum {
    CONTROL_U = 0x15,
    FAR = G_MAXINT / 2,
};

Controls *controls_new(const char *file)
{
    Controls *controls = g_new0(Controls, 1);
    controls->search = g_string_new(NULL);
    controls->file = g_string_new(file);
    controls->choice = (ListChoice){.order = ORDER_INTEREST, .search = ""};
    return controls;
}

void controls_free(Controls *controls)
{
    g_string_free(controls->search, TRUE);
    g_string_free(controls->file, TRUE);
    g_free(controls->message);
    g_free(controls->followed_name);
    g_free(controls);
}

void controls_say(Controls *controls, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_free(controls->message);
    controls->message = text_printable(text);
}

static bool is_followed(const Controls *controls, const ThreadSet *row)
{
    for (guint i = 0; i < row->time->samples->len; i++) {
        const Labels *labels = &((const Sample *)row->time->samples->pdata[i])->labels;
        if (labels->tid == controls->followed_tid &&
            (labels->tid || !strcmp(labels->thread, controls->followed_name)))
            return true;
    }
    return false;
}

const ThreadSet *controls_place_cursor(Controls *controls, const GPtrArray *rows)
{
    if (controls->following && controls->followed_name && !controls->moved) {
        for (guint i = 0; i < rows->len; i++) {
            if (is_followed(controls, rows->pdata[i])) {
                controls->cursor = (int)i;
                return rows->pdata[i];
            }
        }
        if (controls->screen == SCREEN_STACKS)
            return NULL;
    }
    controls->cursor = MAX(MIN(controls->cursor, (int)rows->len - 1), 0);
    if (!rows->len)
        return NULL;

    const ThreadSet *row = rows->pdata[controls->cursor];
    g_free(controls->followed_name);
    controls->followed_name = g_strdup(row->time->heaviest->labels.thread);
    controls->followed_tid = row->time->heaviest->labels.tid;
    controls->following |= controls->moved;
    controls->moved = false;
    return row;
}

static void back_to_first_row(Controls *controls)
{
    controls->cursor = 0;
    controls->following = false;
}

static Request edit(Controls *controls, int key)
{
    Prompt prompt = controls->prompt;
    GString *text = prompt == PROMPT_FILTER ? controls->search : controls->file;
    if (key == PRESS_ENTER || key == PRESS_ESCAPE)
        controls->prompt = PROMPT_NONE;
    if (key == CONTROL_U || (key == PRESS_ESCAPE && prompt == PROMPT_FILTER))
        g_string_truncate(text, 0);
    else if (key == PRESS_BACKSPACE && text->len)
        g_string_truncate(text, g_utf8_prev_char(text->str + text->len) - text->str);
    else if (key > 0 && g_unichar_isprint(key))
        g_string_append_unichar(text, key);

    controls->choice.search = controls->search->str;
    if (prompt == PROMPT_FILTER)
        back_to_first_row(controls);
    return prompt == PROMPT_SAVE && key == PRESS_ENTER && text->len ? REQUEST_SAVE : REQUEST_NONE;
}

static void move(Controls *controls, int key)
{
    const struct {
        int key, letter, by;
    } moves[] = {
        {PRESS_UP, 'k', -1},
        {PRESS_DOWN, 'j', 1},
        {PRESS_PAGE_UP, 'b', -controls->page},
        {PRESS_PAGE_DOWN, ' ', controls->page},
        {PRESS_HOME, 'g', -FAR},
        {PRESS_END, 'G', FAR},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(moves); i++) {
        if (key != moves[i].key && key != moves[i].letter)
            continue;
        bool among_threads = controls->screen == SCREEN_THREADS;
        int *position = among_threads ? &controls->cursor : &controls->first_line;
        *position = CLAMP(*position + moves[i].by, 0, FAR);
        controls->moved |= among_threads;
    }
}

static void go_to(Controls *controls, Screen screen)
{
    controls->screen = screen;
    controls->first_line = 0;
}

/* The keys that change the list of threads. */
static void choose(Controls *controls, int key)
{
    ListChoice *choice = &controls->choice;
    switch (key) {
    case PRESS_ENTER:
    case PRESS_RIGHT:
        controls->following = true;
        go_to(controls, SCREEN_STACKS);
        break;
    case 's':
        choice->order = (choice->order + 1) % ORDER_COUNT;
        back_to_first_row(controls);
        break;
    case '/':
        controls->prompt = PROMPT_FILTER;
        break;
    case PRESS_ESCAPE:
        choice->search = g_string_truncate(controls->search, 0)->str;
        break;
    case 'f':
        controls->pane = (controls->pane + 1) % PANE_COUNT;
        break;
    case 'i':
        choice->hide_idle = !choice->hide_idle;
        break;
    case 'u':
        choice->unfolded = !choice->unfolded;
        break;
    }
}

Request controls_press(Controls *controls, int key)
{
    g_clear_pointer(&controls->message, g_free);
    if (controls->prompt)
        return edit(controls, key);

    move(controls, key);
    if (key == '?' || key == 'h')
        go_to(controls, controls->screen == SCREEN_HELP ? SCREEN_THREADS : SCREEN_HELP);
    else if (key == 'w')
        controls->prompt = PROMPT_SAVE;
    else if (controls->screen == SCREEN_THREADS)
        choose(controls, key);
    else if (key == PRESS_ESCAPE || key == PRESS_ENTER || key == PRESS_LEFT ||
             key == PRESS_BACKSPACE)
        go_to(controls, SCREEN_THREADS);
    return key == 'q'   ? REQUEST_QUIT
           : key == 'p' ? REQUEST_PAUSE
           : key == 't' ? REQUEST_WINDOW
                        : REQUEST_NONE;
}
