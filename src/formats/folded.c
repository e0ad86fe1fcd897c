/* "main;parse;read 1500": the frames from the root, and their time in microseconds. With a base,
 * its time comes first, which flamegraph.pl draws as a differential graph. */
#include "formats/folded.h"

#include "base/clock.h"
#include "base/hash.h"
#include "report/phrases.h"

#include <inttypes.h>

/* Samples that differ in addresses or labels only are one row. */
typedef struct {
    int64_t wall_ns[2]; /* in the profile and in the base */
    unsigned hash;
    guint depth;
    const GString **frames; /* from the root */
} Row;

typedef struct {
    GHashTable *frames; /* a set of names as they are written, so that pointers compare */
    GHashTable *row_set;
    GPtrArray *rows;
} Table;

static unsigned row_hash(const void *row)
{
    return ((const Row *)row)->hash;
}

static gboolean row_equal(const void *left, const void *right)
{
    const Row *a = left, *b = right;
    return a->depth == b->depth && !memcmp(a->frames, b->frames, a->depth * sizeof *a->frames);
}

static void row_free(void *row)
{
    g_free(((Row *)row)->frames);
    g_free(row);
}

static void frame_free(void *frame)
{
    g_string_free(frame, TRUE);
}

static const GString *frame_for(Table *table, const char *name)
{
    GString *frame = g_string_new(name);
    g_strdelimit(frame->str, ";", ':');
    GString *known = g_hash_table_lookup(table->frames, frame);
    if (known)
        frame_free(frame);
    else
        g_hash_table_add(table->frames, frame);
    return known ?: frame;
}

static Row *row_for(Table *table, const GPtrArray *frames)
{
    Row wanted = {.hash = hash_words(0, frames->pdata, frames->len),
                  .depth = frames->len,
                  .frames = (const GString **)frames->pdata};
    Row *row = g_hash_table_lookup(table->row_set, &wanted);
    if (!row) {
        row = g_memdup2(&wanted, sizeof wanted);
        row->frames = g_memdup2(frames->pdata, frames->len * sizeof *row->frames);
        g_hash_table_add(table->row_set, row);
        g_ptr_array_add(table->rows, row);
    }
    return row;
}

static bool is_in_kernel_frames(const Sample *sample)
{
    return sample->labels.mode == MODE_KERNEL &&
           !strcmp(sample->stack->locations[0]->lines[0].function->file, KERNEL_FILE);
}

/* Running time outside user mode ends in a frame such as [queued]. */
static void add_profile(Table *table, const Profile *profile, Split split, size_t column)
{
    g_autofree const GString **names = g_new(const GString *, profile->functions->len);
    for (guint i = 0; i < profile->functions->len; i++)
        names[i] = frame_for(table, ((const Function *)profile->functions->pdata[i])->name);

    const GString *mode_frames[MODE_COUNT];
    for (RunMode mode = 0; mode < MODE_COUNT; mode++) {
        g_autofree char *name = g_strconcat("[", mode_name(mode), "]", NULL);
        mode_frames[mode] = frame_for(table, name);
    }

    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    for (guint i = 0; i < profile->samples->len; i++) {
        const Sample *sample = profile->samples->pdata[i];
        g_ptr_array_set_size(frames, 0);
        if (split) {
            g_autofree char *root = phrase_split(&sample->labels, split);
            g_ptr_array_add(frames, (void *)frame_for(table, root));
        }
        for (uint32_t depth = sample->stack->depth; depth--;) {
            const Location *location = sample->stack->locations[depth];
            for (uint32_t line = location->line_count; line--;)
                g_ptr_array_add(frames, (void *)names[location->lines[line].function->index]);
        }
        if (sample->labels.mode > MODE_USER && !is_in_kernel_frames(sample))
            g_ptr_array_add(frames, (void *)mode_frames[sample->labels.mode]);
        row_for(table, frames)->wall_ns[column] += sample->wall_ns;
    }
}

static void write_row(const Row *row, bool with_base, FILE *out)
{
    for (guint i = 0; i < row->depth; i++) {
        fwrite_unlocked(row->frames[i]->str, 1, row->frames[i]->len, out);
        putc_unlocked(i + 1 < row->depth ? ';' : ' ', out);
    }
    if (with_base)
        fprintf(out, "%" PRId64 " ", row->wall_ns[1] / NS_PER_US);
    fprintf(out, "%" PRId64 "\n", row->wall_ns[0] / NS_PER_US);
}

void folded_write(const View *view, FILE *out)
{
    g_autoptr(GHashTable) frames = g_hash_table_new_full(
        (GHashFunc)g_string_hash, (GEqualFunc)g_string_equal, frame_free, NULL);
    g_autoptr(GHashTable) row_set = g_hash_table_new(row_hash, row_equal);
    g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(row_free);
    Table table = {frames, row_set, rows};
    add_profile(&table, view->profile, view->split, 0);
    if (view->base)
        add_profile(&table, view->base, view->split, 1);
    for (guint i = 0; i < rows->len && !ferror(out); i++)
        write_row(rows->pdata[i], view->base, out);
}
