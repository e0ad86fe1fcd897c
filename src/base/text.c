#include "base/text.h"

#include "base/clock.h"

#include <glib.h>
#include <stdbool.h>

static bool steers_a_terminal(gunichar character)
{
    GUnicodeType type = g_unichar_type(character);
    return type == G_UNICODE_CONTROL || type == G_UNICODE_FORMAT ||
           type == G_UNICODE_LINE_SEPARATOR || type == G_UNICODE_PARAGRAPH_SEPARATOR;
}

char *text_printable(const char *bytes)
{
    const char *at = bytes;
    while (g_ascii_isprint(*at))
        at++;
    if (!*at)
        return g_strdup(bytes);

    g_autofree char *valid = g_utf8_make_valid(bytes, -1);
    GString *text = g_string_new(NULL);
    for (at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (!steers_a_terminal(character))
            g_string_append_unichar(text, character);
        else if (character < 0x80)
            g_string_append_printf(text, "\\x%02x", character);
        else
            g_string_append_printf(text, "\\u%04x", character);
    }
    return g_string_free(text, FALSE);
}

ShortText text_duration(int64_t ns)
{
    static const struct {
        int64_t from_ns, unit_ns;
        int most_decimals;
        const char *name;
    } units[] = {
        {48 * 3600 * NS_PER_S, 24 * 3600 * NS_PER_S, 1, "days"},
        {2 * 3600 * NS_PER_S, 3600 * NS_PER_S, 1, "h"},
        {600 * NS_PER_S, 60 * NS_PER_S, 0, "min"},
        {NS_PER_S, NS_PER_S, 2, "s"},
        {NS_PER_MS, NS_PER_MS, 1, "ms"},
        {0, NS_PER_US, 0, "us"},
    };
    size_t i = 0;
    while (ABS((double)ns) < (double)units[i].from_ns)
        i++;
    double value = (double)ns / (double)units[i].unit_ns;
    int decimals = ABS(value) < 10 ? 2 : ABS(value) < 100 ? 1 : 0;
    ShortText result;
    g_snprintf(result.text, sizeof result.text, "%.*f %s", MIN(decimals, units[i].most_decimals),
               value, units[i].name);
    return result;
}

void text_list_append(char ***list, const char *text)
{
    size_t count = *list ? g_strv_length(*list) : 0;
    *list = g_renew(char *, *list, count + 2);
    (*list)[count] = g_strdup(text);
    (*list)[count + 1] = NULL;
}
