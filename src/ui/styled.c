#include "ui/styled.h"

#include <wchar.h>

int character_columns(gunichar character)
{
    int columns = wcwidth((wchar_t)character);
    return columns < 0 ? 1 : columns;
}

/* Returns the end of as much text as fits, and takes its columns from *room. */
static const char *fit(const char *text, int *room)
{
    for (; *text; text = g_utf8_next_char(text)) {
        int columns = character_columns(g_utf8_get_char(text));
        if (columns > *room)
            break;
        *room -= columns;
    }
    return text;
}

void styled_append_cell(GString *lines, const char *text, int columns)
{
    int room = columns;
    const char *end = fit(text, &room);
    bool cut = *end;
    if (cut) {
        room = columns - 1;
        end = fit(text, &room);
    }
    g_string_append_len(lines, text, end - text);
    g_string_append_printf(lines, "%s%*s", cut ? "~" : "", room, "");
}

void styled_print(const char *lines, FILE *out)
{
    for (const char *at = lines; *at; at++)
        if (!is_style((unsigned char)*at))
            putc(*at, out);
}
