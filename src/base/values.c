#include "base/values.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

enum {
    MAX_PID = 4 << 20,
    MAX_DAYS = 365,
};

static const char *skip_spaces(const char *text)
{
    while (g_ascii_isspace(*text))
        text++;
    return text;
}

/* Digits with an optional point: no sign, exponent, hex or "inf". Returns what follows, or NULL. */
static const char *take_decimal(const char *text, double *value)
{
    text = skip_spaces(text);
    g_autofree char *digits = g_strndup(text, strspn(text, "0123456789."));
    char *end;
    *value = g_ascii_strtod(digits, &end);
    return *digits && !*end ? skip_spaces(text + strlen(digits)) : NULL;
}

bool value_parse_number(const char *option, const char *text, const char *unit, int least, int most,
                        int *number, GError **error)
{
    double value;
    const char *rest = take_decimal(text, &value);
    if (rest && *unit && g_ascii_tolower(*rest) == 'k') {
        value = round(value * 1e6) / 1e3;
        rest++;
    }
    if (rest && !g_ascii_strncasecmp(rest, unit, strlen(unit)))
        rest += strlen(unit);
    if (!rest || *skip_spaces(rest) || value != floor(value) || value < least || value > most)
        return fail_usage(error, "%s takes a whole number from %d to %d, not '%s'", option, least,
                          most, text);
    *number = (int)value;
    return true;
}

/* 0 for an unknown unit. */
static int64_t unit_ns(const char *word, size_t length)
{
    static const struct {
        const char *spellings;
        int64_t ns;
    } units[] = {
        {" us usec ", NS_PER_US},
        {" ms msec millisecond milliseconds ", NS_PER_MS},
        {" s sec secs second seconds ", NS_PER_S},
        {" m min mins minute minutes ", 60 * NS_PER_S},
        {" h hr hrs hour hours ", 3600 * NS_PER_S},
        {" d day days ", 24 * 3600 * NS_PER_S},
    };
    g_autofree char *lower = g_ascii_strdown(word, (gssize)length);
    g_autofree char *padded = g_strconcat(" ", lower, " ", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
        if (strstr(units[i].spellings, padded))
            return units[i].ns;
    return 0;
}

/* Negative if the text is no duration. */
static double duration_ns(const char *text)
{
    double total = 0, value;
    for (const char *at = text; (at = take_decimal(at, &value));) {
        size_t length = 0;
        while (g_ascii_isalpha(at[length]))
            length++;
        /* A bare number is seconds, but "1h30" could mean either. */
        int64_t unit = length ? unit_ns(at, length) : total > 0 || *at ? 0 : NS_PER_S;
        if (!unit)
            break;
        total += value * (double)unit;
        at = skip_spaces(at + length);
        if (!*at)
            return total;
    }
    return -1;
}

bool value_parse_duration(const char *option, const char *text, int64_t least_ns, int64_t *ns,
                          GError **error)
{
    double total = round(duration_ns(text));
    if (total < (double)least_ns || total > MAX_DAYS * 24.0 * 3600 * NS_PER_S)
        return fail_usage(
            error, "%s takes a time from %s to %d days, such as 30, 1.5s, 500ms or 2m, not '%s'",
            option, least_ns ? text_duration(least_ns).text : "0", MAX_DAYS, text);
    *ns = (int64_t)total;
    return true;
}

bool value_parse_pids(const char *option, const char *text, GArray *pids, GError **error)
{
    g_auto(GStrv) words = g_strsplit_set(text, ", \t\r\n", -1);
    size_t before = pids->len;
    for (char **word = words; *word; word++) {
        guint64 number;
        if (!**word)
            continue;
        if (!g_ascii_string_to_unsigned(*word, 10, 1, MAX_PID, &number, NULL))
            return fail_usage(error,
                              "%s takes process ids from 1 to %d, not '%s'. --name, or "
                              "pgrep, finds them by name",
                              option, MAX_PID, *word);
        pid_t pid = (pid_t)number;
        g_array_append_val(pids, pid);
    }
    return pids->len > before ||
           fail_usage(error, "%s was given no process id. Is the process running?", option);
}

bool value_parse_choice(const char *option, const char *text, Choices *choices, size_t *index,
                        GError **error)
{
    g_autofree char *word = g_strstrip(g_strdup(text));
    for (*index = 0; choices(*index); ++*index)
        if (!g_ascii_strcasecmp(word, choices(*index)))
            return true;
    g_autofree char *list = value_list_choices(choices);
    return fail_usage(error, "%s takes %s, not '%s'", option, list, text);
}

char *value_list_choices(Choices *choices)
{
    GString *list = g_string_new(choices(0));
    for (size_t i = 1; choices(i); i++)
        g_string_append_printf(list, "%s%s", choices(i + 1) ? ", " : " or ", choices(i));
    return g_string_free(list, FALSE);
}
