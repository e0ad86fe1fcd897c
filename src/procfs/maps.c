#include "procfs/maps.h"

#include <string.h>
#include <sys/sysmacros.h>

/* Reads digits and the one separator after them. strtoull would triple the cost of a parse. */
static bool take_number(char **at, int base, char separator, uint64_t *value)
{
    char *start = *at;
    *value = 0;
    for (; g_ascii_isxdigit(**at); ++*at)
        *value = *value * base + (**at <= '9' ? **at - '0' : (**at | 0x20) - 'a' + 10);
    return *at > start && *(*at)++ == separator;
}

static bool parse_line(char *at, Mapping *mapping)
{
    uint64_t major, minor, inode;
    if (!take_number(&at, 16, '-', &mapping->start) || !take_number(&at, 16, ' ', &mapping->end) ||
        strnlen(at, 5) < 5)
        return false;
    mapping->readable = at[0] == 'r';
    mapping->writable = at[1] == 'w';
    mapping->executable = at[2] == 'x';
    mapping->shared = at[3] == 's';
    at += 5;
    if (!take_number(&at, 16, ' ', &mapping->offset) || !take_number(&at, 16, ':', &major) ||
        !take_number(&at, 16, ' ', &minor) || !take_number(&at, 10, ' ', &inode))
        return false;
    mapping->device = makedev(major, minor);
    mapping->inode = inode;
    mapping->path = at + strspn(at, " ");
    return mapping->start < mapping->end;
}

/* Takes over both. */
static Maps *maps_new(GArray *mappings, char *text)
{
    Maps *maps = g_atomic_rc_box_new(Maps);
    maps->count = mappings->len;
    maps->mappings = (Mapping *)g_array_free(mappings, FALSE);
    maps->text = text;
    return maps;
}

Maps *maps_parse(char *text)
{
    GArray *mappings = g_array_sized_new(FALSE, FALSE, sizeof(Mapping), 64);
    uint64_t covered = 0;
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        Mapping mapping;
        /* The file is not read atomically, so a mapping that changed meanwhile can come twice. */
        if (parse_line(line, &mapping) && mapping.start >= covered) {
            g_array_append_val(mappings, mapping);
            covered = mapping.end;
        }
    }
    return maps_new(mappings, text);
}

Maps *maps_ref(Maps *maps)
{
    return g_atomic_rc_box_acquire(maps);
}

static void maps_clear(void *data)
{
    Maps *maps = data;
    g_free(maps->mappings);
    g_free(maps->text);
}

void maps_unref(Maps *maps)
{
    g_atomic_rc_box_release_full(maps, maps_clear);
}

const Mapping *maps_find_from(const Maps *maps, uint64_t address)
{
    size_t low = 0, high = maps->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (maps->mappings[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low < maps->count ? &maps->mappings[low] : NULL;
}

const Mapping *maps_find(const Maps *maps, uint64_t address)
{
    const Mapping *mapping = maps_find_from(maps, address);
    return mapping && mapping->start <= address ? mapping : NULL;
}

static const Mapping *next_code(const Maps *maps, size_t *index)
{
    while (*index < maps->count)
        if (maps->mappings[(*index)++].executable)
            return &maps->mappings[*index - 1];
    return NULL;
}

bool maps_have_same_code(const Maps *a, const Maps *b)
{
    for (size_t i = 0, j = 0;;) {
        const Mapping *x = next_code(a, &i), *y = next_code(b, &j);
        if (!x || !y)
            return x == y;
        if (x->start != y->start || x->end != y->end || x->offset != y->offset ||
            x->device != y->device || x->inode != y->inode || strcmp(x->path, y->path) != 0)
            return false;
    }
}

/* It takes the place of all that it overlaps. */
static void insert(GArray *mappings, const Mapping *added)
{
    const Maps view = {mappings->len, (Mapping *)(void *)mappings->data, NULL};
    const Mapping *first = maps_find_from(&view, added->start), *end = view.mappings + view.count;
    const Mapping *after = first ? first : end;
    while (after < end && after->start < added->end)
        after++;
    Mapping pieces[3];
    size_t count = 0, index = first ? (size_t)(first - view.mappings) : view.count;
    size_t overlapped = first ? (size_t)(after - first) : 0;
    if (overlapped && first->start < added->start) {
        pieces[count] = *first;
        pieces[count++].end = added->start;
    }
    pieces[count++] = *added;
    if (overlapped && after[-1].end > added->end) {
        pieces[count] = after[-1];
        pieces[count].offset += after[-1].inode ? added->end - after[-1].start : 0;
        pieces[count++].start = added->end;
    }
    g_array_remove_range(mappings, index, overlapped);
    g_array_insert_vals(mappings, index, pieces, count);
}

Maps *maps_with(const Maps *maps, const Mapping *added, size_t count)
{
    GArray *mappings = g_array_sized_new(FALSE, FALSE, sizeof(Mapping), 16);
    if (maps)
        g_array_append_vals(mappings, maps->mappings, maps->count);
    for (size_t i = 0; i < count; i++)
        insert(mappings, &added[i]);
    size_t size = 1;
    for (size_t i = 0; i < mappings->len; i++)
        size += strlen(g_array_index(mappings, Mapping, i).path) + 1;
    char *text = g_malloc(size), *free_text = text;
    for (size_t i = 0; i < mappings->len; i++) {
        Mapping *mapping = &g_array_index(mappings, Mapping, i);
        const char *path = mapping->path;
        mapping->path = free_text;
        free_text = stpcpy(free_text, path) + 1;
    }
    return maps_new(mappings, text);
}
