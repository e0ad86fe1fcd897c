#include "formats/pprof_columns.h"

#include "base/clock.h"
#include "base/error.h"

#include <string.h>

/* Outside these, a period is a placeholder: writers put 1, or 1,000,000,000, in any unit. */
static const int64_t SHORTEST_PERIOD_NS = 10 * NS_PER_US, LONGEST_PERIOD_NS = NS_PER_S;

static const char *text_at(const GPtrArray *strings, int64_t index)
{
    return index >= 0 && index < strings->len ? strings->pdata[index] : "";
}

/* 0 unless the values are times. */
static int64_t unit_ns(const GPtrArray *strings, const Pprof__ValueType *type)
{
    static const struct {
        const char *name, *symbol;
        int64_t ns;
    } units[] = {
        {"nanoseconds", "ns", 1},
        {"microseconds", "us", NS_PER_US},
        {"milliseconds", "ms", NS_PER_MS},
        {"seconds", "s", NS_PER_S},
    };
    const char *unit = type ? text_at(strings, type->unit) : "";
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
        if (!strcmp(unit, units[i].name) || !strcmp(unit, units[i].symbol))
            return units[i].ns;
    return 0;
}

static bool is_count(const GPtrArray *strings, const Pprof__ValueType *type)
{
    return !strcmp(text_at(strings, type->unit), "count");
}

static bool counts_samples(const GPtrArray *strings, const Pprof__ValueType *type)
{
    return is_count(strings, type) && g_str_has_prefix(text_at(strings, type->type), "sample");
}

static int64_t period_ns(const Pprof__Profile *message, const GPtrArray *strings)
{
    int64_t unit = unit_ns(strings, message->period_type);
    if (!unit || message->period <= 0 || message->period > LONGEST_PERIOD_NS / unit)
        return 0;
    int64_t ns = message->period * unit;
    /* wcprof itself can sample once a second, and then has a count to show for it. */
    bool has_count = false;
    for (size_t i = 0; i < message->n_sample_type; i++)
        has_count |= counts_samples(strings, message->sample_type[i]);
    return ns < SHORTEST_PERIOD_NS || (ns == LONGEST_PERIOD_NS && !has_count) ? 0 : ns;
}

static bool has_values(const Pprof__Profile *message, size_t column)
{
    for (size_t i = 0; i < message->n_sample; i++)
        if (column < message->sample[i]->n_value && message->sample[i]->value[column])
            return true;
    return false;
}

/* pprof takes the default type, else the last. Here a column that has time comes before both. */
static size_t best_column(const Pprof__Profile *message, const GPtrArray *strings, int64_t period)
{
    size_t best = message->n_sample_type - 1;
    int best_rank = 0;
    for (size_t i = message->n_sample_type; i--;) {
        const Pprof__ValueType *type = message->sample_type[i];
        bool is_time = unit_ns(strings, type);
        if (!is_time && !(period && is_count(strings, type)))
            continue;
        int rank = 1 + 4 * is_time + 2 * has_values(message, i) +
                   (type->type == message->default_sample_type);
        if (rank > best_rank)
            best = i, best_rank = rank;
    }
    return best;
}

static bool find_column(const Pprof__Profile *message, const GPtrArray *strings, const char *wanted,
                        size_t *column, GError **error)
{
    g_autofree char *word = g_strstrip(g_strdup(wanted));
    g_autoptr(GString) names = g_string_new(NULL);
    for (*column = 0; *column < message->n_sample_type; ++*column) {
        const char *name = text_at(strings, message->sample_type[*column]->type);
        if (!g_ascii_strcasecmp(name, word))
            return true;
        g_string_append_printf(names, "%s%.40s", *column ? ", " : "", name);
    }
    return fail(error, "it has no sample type '%s'; choose among %.400s", wanted, names->str);
}

static bool refuse(const GPtrArray *strings, const Pprof__ValueType *type, GError **error)
{
    const char *name = text_at(strings, type->type), *cure = "open it with go tool pprof";
    if (!*name)
        return fail(error, "it does not say what it measures; %s", cure);
    if (counts_samples(strings, type))
        return fail(error, "it counts samples, but gives no real period for one; %s", cure);
    return fail(error, "it measures %.40s, not time; %s", name, cure);
}

bool pprof_choose_columns(const Pprof__Profile *message, const GPtrArray *strings,
                          const char *wanted, Columns *columns, GError **error)
{
    *columns = (Columns){.count = message->n_sample_type, .period_ns = period_ns(message, strings)};
    if (!wanted)
        columns->time = best_column(message, strings, columns->period_ns);
    else if (!find_column(message, strings, wanted, &columns->time, error))
        return false;
    for (size_t i = message->n_sample_type; i--;)
        if (is_count(strings, message->sample_type[i]))
            columns->count = i;

    const Pprof__ValueType *type = message->sample_type[columns->time];
    if (!(columns->unit_ns = unit_ns(strings, type))) {
        if (columns->time != columns->count || !columns->period_ns)
            return refuse(strings, type, error);
        columns->unit_ns = columns->period_ns;
        type = message->period_type;
    }
    const char *name = text_at(strings, type->type);
    columns->measures = strstr(name, "cpu") && !strstr(name, "off")       ? MEASURES_CPU
                        : !strcmp(name, "delay") || strstr(name, "lock_") ? MEASURES_WAITS
                                                                          : MEASURES_WALL;
    return true;
}
