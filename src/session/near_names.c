#include "session/near_names.h"

#include <string.h>

enum {
    MOST_SHOWN = 5
};

typedef struct {
    const char *name;
    int distance;
} Candidate;

/* The fewest edits that make `word` a part of `text`. */
static int distance_within(const char *word, const char *text)
{
    size_t length = strlen(text);
    g_autofree int *row = g_new0(int, length + 1);
    for (; *word; word++) {
        int diagonal = row[0]++;
        for (size_t i = 1; i <= length; i++) {
            int replaced = diagonal + (g_ascii_tolower(*word) != g_ascii_tolower(text[i - 1]));
            diagonal = row[i];
            row[i] = MIN(replaced, MIN(row[i], row[i - 1]) + 1);
        }
    }
    int least = row[0];
    for (size_t i = 1; i <= length; i++)
        least = MIN(least, row[i]);
    return least;
}

static int nearest_first(const void *left, const void *right)
{
    const Candidate *a = left, *b = right;
    int by_length = (int)strlen(a->name) - (int)strlen(b->name);
    return a->distance - b->distance ?: by_length ?: strcmp(a->name, b->name);
}

char *near_names(const char *wanted, GHashTable *names)
{
    g_auto(GStrv) pieces = g_strsplit(wanted, "*", -1);
    g_autofree char *word = g_strjoinv("", pieces);
    g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(Candidate));
    GHashTableIter each;
    g_hash_table_iter_init(&each, names);
    for (void *name; g_hash_table_iter_next(&each, &name, NULL);)
        if (*(char *)name)
            g_array_append_val(candidates, ((Candidate){name, distance_within(word, name)}));
    g_array_sort(candidates, nearest_first);

    const Candidate *sorted = (const Candidate *)candidates->data;
    GString *list = g_string_new(NULL);
    for (size_t i = 0; i < MIN(candidates->len, MOST_SHOWN); i++)
        if (sorted[i].distance <= sorted[0].distance + 1)
            g_string_append_printf(list, "%s%s", i ? ", " : "", sorted[i].name);
    return g_string_free(list, FALSE);
}
