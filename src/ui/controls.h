/* What the user of the live view has chosen to see, and how keys change that. */
#pragma once

#include "ui/thread_list.h"

typedef enum {
    PANE_PLACES,
    PANE_SELF,
    PANE_TOTAL,
    PANE_COUNT,
} Pane;

typedef enum {
    SCREEN_THREADS,
    SCREEN_STACKS,
    SCREEN_HELP,
} Screen;

typedef enum {
    PROMPT_NONE,
    PROMPT_FILTER,
    PROMPT_SAVE,
} Prompt;

/* What a key asks of the command. */
typedef enum {
    REQUEST_NONE,
    REQUEST_QUIT,
    REQUEST_PAUSE,
    REQUEST_WINDOW,
    REQUEST_SAVE, /* to `file` */
} Request;

typedef struct {
    Screen screen;
    Pane pane;
    Prompt prompt;
    ListChoice choice;
    GString *search, *file;
    char *message; /* shown until the next key; printable */

    /* Keys move these past their ends, and drawing brings them back. */
    int cursor, first_row, first_line, page;
    /* The thread that was last drawn under the cursor. Once the user has picked one, the cursor
     * follows it as the rows change places. */
    char *followed_name;
    pid_t followed_tid;
    bool following, moved;
} Controls;

Controls *controls_new(const char *file);
void controls_free(Controls *controls);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Controls, controls_free)

/* Takes a key from terminal_read_key. */
Request controls_press(Controls *controls, int key);
void controls_say(Controls *controls, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The row under the cursor, or NULL. */
const ThreadSet *controls_place_cursor(Controls *controls, const GPtrArray *rows);
