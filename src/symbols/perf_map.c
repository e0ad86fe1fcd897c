#include "symbols/perf_map.h"

enum {
    MAX_TEXT = 1 << 30,
    MAX_PIECES = 2 << 20,
    REMEMBERED_TAIL = 256,
};

/* What is left of a line's range. Pieces never overlap. */
typedef struct {
    uint64_t start, end;
    uint32_t name_offset, name_length;
} Piece;

struct PerfMap {
    GBytes *text;
    size_t parsed;
    char tail[REMEMBERED_TAIL]; /* the end of what was parsed, to notice a rewrite by */
    GTree *pieces;
    GRegex *v8_name; /* compiled when first needed */
};

/* Ranges that overlap are equal. */
static int compare_pieces(const void *first, const void *second, G_GNUC_UNUSED void *unused)
{
    const Piece *a = first, *b = second;
    return a->end <= b->start ? -1 : a->start >= b->end;
}

PerfMap *perf_map_new(void)
{
    PerfMap *map = g_new0(PerfMap, 1);
    map->text = g_bytes_new_static("", 0);
    map->pieces = g_tree_new_full(compare_pieces, NULL, g_free, NULL);
    return map;
}

void perf_map_free(PerfMap *map)
{
    g_bytes_unref(map->text);
    g_tree_unref(map->pieces);
    g_clear_pointer(&map->v8_name, g_regex_unref);
    g_free(map);
}

void perf_map_update(PerfMap *map, GBytes *text)
{
    g_bytes_unref(map->text);
    map->text = text;
}

void perf_map_copy_text(PerfMap *map)
{
    size_t size;
    const char *text = g_bytes_get_data(map->text, &size);
    if (size)
        perf_map_update(map, g_bytes_new(text, MIN(size, MAX_TEXT)));
}

static void insert(PerfMap *map, Piece piece)
{
    if (piece.start < piece.end && g_tree_nnodes(map->pieces) < MAX_PIECES) {
        Piece *copy = g_memdup2(&piece, sizeof piece);
        g_tree_insert(map->pieces, copy, copy);
    }
}

static void add_piece(PerfMap *map, Piece piece)
{
    for (const Piece *found; (found = g_tree_lookup(map->pieces, &piece));) {
        Piece below = *found, above = *found;
        g_tree_remove(map->pieces, found);
        below.end = piece.start;
        above.start = piece.end;
        insert(map, below);
        insert(map, above);
    }
    insert(map, piece);
}

/* Takes a number and the spaces after it. The line ends in a newline at `end`. */
static bool take_hex(const char **at, const char *end, uint64_t *number)
{
    if (end - *at > 2 && (*at)[0] == '0' && (*at)[1] == 'x')
        *at += 2;
    const char *first = *at;
    for (*number = 0; *at < end && g_ascii_isxdigit(**at); ++*at)
        *number = *number << 4 | g_ascii_xdigit_value(**at);
    const char *last = *at;
    while (*at < end && (**at == ' ' || **at == '\t'))
        ++*at;
    return last > first && last - first <= 16 && *at > last && *at < end;
}

static void parse_new_lines(PerfMap *map)
{
    size_t size, kept = MIN(map->parsed, REMEMBERED_TAIL);
    const char *text = g_bytes_get_data(map->text, &size), *end;
    size = MIN(size, MAX_TEXT);
    if (size < map->parsed || memcmp(map->tail, text + map->parsed - kept, kept) != 0) {
        g_tree_remove_all(map->pieces);
        map->parsed = 0;
    }
    while ((end = memchr(text + map->parsed, '\n', size - map->parsed))) {
        const char *at = text + map->parsed;
        uint64_t start, length;
        if (take_hex(&at, end, &start) && take_hex(&at, end, &length) && start + length > start)
            add_piece(map, (Piece){start, start + length, at - text, end - at});
        map->parsed = end + 1 - text;
    }
    kept = MIN(map->parsed, REMEMBERED_TAIL);
    memcpy(map->tail, text + map->parsed - kept, kept);
}

/* V8 writes "JS:*name /path/file.js:12:3", where the sign is the tier that compiled it, and an "o"
 * before it marks code that a running loop jumped into. All tiers of a function get one name. */
static void split_v8_name(PerfMap *map, NameCache *names, SourceFrame *frame)
{
    static const char pattern[] =
        "^(?:JS|LazyCompile|Function|InterpretedFunction|Script|Eval):(?:o?[~^+*]'?)?"
        "((?:[gs]et )?[^ ]*) (.+?):([0-9]{1,9})(?::[0-9]+)?$";
    if (!map->v8_name)
        map->v8_name = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(map->v8_name, frame->name, 0, &match))
        return;
    g_auto(GStrv) parts = g_match_info_fetch_all(match);
    g_autofree char *base = g_path_get_basename(parts[2]);
    g_autofree char *anonymous = g_strdup_printf("(anonymous %s:%s)", base, parts[3]);
    frame->name = frame->system_name = name_cache_keep(names, *parts[1] ? parts[1] : anonymous);
    frame->file = name_cache_keep(names, parts[2]);
    frame->line = frame->start_line = g_ascii_strtoll(parts[3], NULL, 10);
}

bool perf_map_find(PerfMap *map, uint64_t address, NameCache *names, SourceFrame *frame)
{
    parse_new_lines(map);
    const Piece *piece = g_tree_lookup(map->pieces, &(Piece){.start = address, address + 1});
    if (!piece)
        return false;
    const char *text = g_bytes_get_data(map->text, NULL);
    g_autofree char *line =
        g_strndup(text + piece->name_offset, MIN(piece->name_length, MAX_NAME_LENGTH));
    const char *name = name_cache_keep(names, line);
    *frame = (SourceFrame){.name = name, .system_name = name, .file = ""};
    split_v8_name(map, names, frame);
    return *name;
}
