#include "ui/terminal.h"

#include "ui/styled.h"

#include <curses.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

/* Last, because it makes macros of plain words such as `lines`. */
#include <term.h>

enum {
    ESCAPE_DELAY_MS = 25,
    REDRAW_KEY = 0x0c, /* Ctrl-L */
};

struct Terminal {
    FILE *device;   /* the controlling terminal: standard input may be a launched program's */
    SCREEN *screen; /* NULL until it is first taken */
    bool is_known;  /* to the system's terminfo, which a bare container lacks */
    attr_t styles[STYLE_END];
};

static bool is_in_foreground(const Terminal *terminal)
{
    return tcgetpgrp(fileno(terminal->device)) == getpgrp();
}

static void give_back_and_die(int signal)
{
    endwin();
    raise(signal);
}

static void catch_fatal_signals(void)
{
    static const int fatal[] = {SIGABRT, SIGSEGV, SIGBUS, SIGFPE, SIGILL};
    const struct sigaction action = {.sa_handler = give_back_and_die, .sa_flags = SA_RESETHAND};
    for (size_t i = 0; i < G_N_ELEMENTS(fatal); i++) {
        struct sigaction before;
        if (!sigaction(fatal[i], NULL, &before) && before.sa_handler == SIG_DFL)
            sigaction(fatal[i], &action, NULL);
    }
}

static void choose_styles(Terminal *terminal)
{
    static const short colours[STATE_COUNT] = {
        [STATE_RUNNING] = COLOR_YELLOW,
        [STATE_SLEEPING] = COLOR_CYAN,
        [STATE_UNINTERRUPTIBLE] = COLOR_RED,
        [STATE_STOPPED] = COLOR_MAGENTA,
    };
    terminal->styles[STYLE_STRONG] = A_BOLD;
    terminal->styles[STYLE_FAINT] = A_DIM;
    terminal->styles[STYLE_HEADING] = A_BOLD | A_UNDERLINE;
    if (*(g_getenv("NO_COLOR") ?: "") || start_color() == ERR || use_default_colors() == ERR)
        return;
    for (int state = 0; state < STATE_COUNT; state++) {
        init_pair(state + 1, colours[state], -1);
        terminal->styles[STYLE_STATES + state] = COLOR_PAIR(state + 1);
    }
}

/* ncurses takes a whole description from TERMINFO. A launched program must not inherit that.
 * Returns the value that it had. */
static char *swap_terminfo(const char *value)
{
    char *former = g_strdup(g_getenv("TERMINFO"));
    if (value)
        g_setenv("TERMINFO", value, TRUE);
    else
        g_unsetenv("TERMINFO");
    return former;
}

/* Sets *is_known to whether the system describes this terminal. One that it does not is taken to be
 * like any of today's. */
static bool can_move_cursor(bool *is_known)
{
    int status;
    const char *name = g_getenv("TERM");
    if (!isatty(STDOUT_FILENO) || !name || !*name)
        return false;
    *is_known = setupterm(NULL, STDOUT_FILENO, &status) != ERR;
    if (!*is_known)
        return status <= 0 && strcmp(name, "dumb") != 0;
    bool can = cursor_address != NULL;
    del_curterm(cur_term);
    return can;
}

Terminal *terminal_open(void)
{
    bool is_known = false;
    FILE *device = can_move_cursor(&is_known) ? fopen("/dev/tty", "re") : NULL;
    if (!device)
        return NULL;
    return g_memdup2(&(Terminal){.device = device, .is_known = is_known}, sizeof(Terminal));
}

void terminal_close(Terminal *terminal)
{
    terminal_give_back(terminal);
    g_clear_pointer(&terminal->screen, delscreen);
    fclose(terminal->device);
    g_free(terminal);
}

static SCREEN *open_screen(const Terminal *terminal)
{
    if (terminal->is_known)
        return newterm(NULL, stdout, terminal->device);
    static const char description[] =
#include "screen_terminfo.inc"
        ;
    g_autofree char *former = swap_terminfo(description);
    SCREEN *screen = newterm("screen", stdout, terminal->device);
    g_free(swap_terminfo(former));
    return screen;
}

static void do_nothing(G_GNUC_UNUSED int signal)
{
}

static void start_curses(Terminal *terminal)
{
    /* Without a handler of ours, ncurses ignores SIGTSTP while it draws, which loses a Ctrl-Z. */
    signal(SIGTSTP, do_nothing);
    terminal->screen = open_screen(terminal);
    catch_fatal_signals();
    cbreak();
    noecho();
    nodelay(stdscr, TRUE);
    keypad(stdscr, TRUE);
    set_escdelay(ESCAPE_DELAY_MS);
    typeahead(-1);
    curs_set(0);
    choose_styles(terminal);
}

bool terminal_take(Terminal *terminal, ScreenSize *size)
{
    if (!is_in_foreground(terminal))
        return false;
    if (!terminal->screen)
        start_curses(terminal);
    struct winsize window;
    if (!ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) && window.ws_row && window.ws_col &&
        is_term_resized(window.ws_row, window.ws_col)) {
        resize_term(window.ws_row, window.ws_col);
        clearok(curscr, TRUE);
    }
    *size = (ScreenSize){.width = COLS, .height = LINES};
    return true;
}

void terminal_give_back(Terminal *terminal)
{
    if (terminal->screen && !isendwin())
        endwin();
}

static void show_line(const Terminal *terminal, int row, const char *at, const char *end)
{
    bool selected = *at == STYLE_SELECTED;
    int room = COLS;
    move(row, 0);
    attrset(selected ? A_REVERSE : A_NORMAL);
    for (; at < end; at = g_utf8_next_char(at)) {
        wchar_t character = (wchar_t)g_utf8_get_char(at);
        if (is_style(character)) {
            if (!selected)
                attrset(terminal->styles[character]);
            continue;
        }
        if (character_columns(character) > room)
            break;
        room -= character_columns(character);
        addnwstr(wcwidth(character) < 0 ? L"?" : &character, 1);
    }
    if (room)
        hline(' ' | (getattrs(stdscr) & (A_REVERSE | A_UNDERLINE)), room);
}

void terminal_show(Terminal *terminal, const char *text)
{
    erase();
    for (int row = 0; row < LINES && *text; row++) {
        const char *end = strchrnul(text, '\n');
        show_line(terminal, row, text, end);
        text = end + (*end == '\n');
    }
    refresh();
}

int terminal_keys_fd(const Terminal *terminal)
{
    return fileno(terminal->device);
}

int terminal_read_key(Terminal *terminal)
{
    static const struct {
        wint_t code;
        int press;
    } keys[] = {
        {KEY_UP, PRESS_UP},         {KEY_DOWN, PRESS_DOWN},
        {KEY_LEFT, PRESS_LEFT},     {KEY_RIGHT, PRESS_RIGHT},
        {KEY_PPAGE, PRESS_PAGE_UP}, {KEY_NPAGE, PRESS_PAGE_DOWN},
        {KEY_HOME, PRESS_HOME},     {KEY_END, PRESS_END},
        {KEY_ENTER, PRESS_ENTER},   {KEY_BACKSPACE, PRESS_BACKSPACE},
    };
    wint_t code;
    int kind;
    if (!terminal->screen || isendwin() || !is_in_foreground(terminal))
        return PRESS_NONE;
    while ((kind = get_wch(&code)) == KEY_CODE_YES)
        for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
            if (keys[i].code == code)
                return keys[i].press;
    if (kind == OK && code == REDRAW_KEY)
        clearok(curscr, TRUE);
    return kind == ERR ? PRESS_NONE : code == '\b' ? PRESS_BACKSPACE : (int)code;
}

bool terminal_has_hung_up(const Terminal *terminal)
{
    return !isatty(fileno(terminal->device));
}
