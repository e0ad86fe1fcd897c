/* The whole terminal, through ncurses. It is given back on every way out, a crash included, and
 * is left alone while wcprof is in the background. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* A key is a character, or one of these. */
enum {
    PRESS_NONE = -1,
    PRESS_UP = -2,
    PRESS_DOWN = -3,
    PRESS_PAGE_UP = -4,
    PRESS_PAGE_DOWN = -5,
    PRESS_HOME = -6,
    PRESS_END = -7,
    PRESS_LEFT = -8,
    PRESS_RIGHT = -9,
    PRESS_ENTER = '\n',
    PRESS_ESCAPE = 0x1b,
    PRESS_BACKSPACE = 0x7f,
};

typedef struct {
    int width, height;
} ScreenSize;

typedef struct Terminal Terminal;

/* NULL unless standard output is a terminal that can move its cursor. Changes nothing yet. */
Terminal *terminal_open(void);
void terminal_close(Terminal *terminal);

/* Takes the screen, or fails if wcprof is in the background. Gives the size that it has now. */
bool terminal_take(Terminal *terminal, ScreenSize *size);
void terminal_give_back(Terminal *terminal);

/* Shows styled lines (see styled.h), cut to the screen. The terminal must have been taken. */
void terminal_show(Terminal *terminal, const char *text);

int terminal_keys_fd(const Terminal *terminal);
/* Never waits. */
int terminal_read_key(Terminal *terminal);
bool terminal_has_hung_up(const Terminal *terminal);
