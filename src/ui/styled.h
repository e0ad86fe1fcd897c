/* Lines of text with styles. A style is a control byte, which no printable name can hold, and
 * lasts until the next one or the end of the line. */
#pragma once

#include "procfs/state.h"

#include <glib.h>
#include <stdio.h>

#define PLAIN "\x01"
#define STRONG "\x02"
#define FAINT "\x03"
#define HEADING "\x04"
#define SELECTED "\x05" /* the rest of the line, whatever other styles it has */

enum {
    STYLE_PLAIN = 1,
    STYLE_STRONG,
    STYLE_FAINT,
    STYLE_HEADING,
    STYLE_SELECTED,
    STYLE_STATES = 0x10, /* plus a ThreadState */
    STYLE_END = STYLE_STATES + STATE_COUNT,
};

static inline char style_of_state(ThreadState state)
{
    return (char)(STYLE_STATES + state);
}

static inline bool is_style(gunichar character)
{
    return character < STYLE_END && character != '\n';
}

/* The columns that a character takes on the terminal; 1 for one that it shows as "?". */
int character_columns(gunichar character);

/* Appends printable text in exactly this many columns. A cut end is marked with "~". */
void styled_append_cell(GString *lines, const char *text, int columns);

/* Leaves the styles out. */
void styled_print(const char *lines, FILE *out);
