#include "report/dump_lines.h"

#include "base/text.h"
#include "timeline/own_frame.h"

enum {
    LEAST_PERCENT_TOLD = 5
};

static void like_threads_free(void *data)
{
    LikeThreads *alike = data;
    g_free(alike->key);
    g_ptr_array_unref(alike->threads);
    g_free(alike);
}

GPtrArray *dump_fold(const GPtrArray *threads, ThreadWords *key_of)
{
    GPtrArray *folded = g_ptr_array_new_with_free_func(like_threads_free);
    g_autoptr(GHashTable) by_key = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < threads->len; i++) {
        g_autofree char *key = key_of(threads->pdata[i]);
        LikeThreads *alike = g_hash_table_lookup(by_key, key);
        if (!alike) {
            alike = g_new(LikeThreads, 1);
            *alike = (LikeThreads){g_steal_pointer(&key), g_ptr_array_new()};
            g_hash_table_insert(by_key, alike->key, alike);
            g_ptr_array_add(folded, alike);
        }
        g_ptr_array_add(alike->threads, threads->pdata[i]);
    }
    return folded;
}

void dump_print_rest(const DumpPrinter *printer, const GPtrArray *folded, unsigned shown)
{
    unsigned rest = 0;
    for (unsigned i = shown; i < folded->len; i++)
        rest += ((const LikeThreads *)folded->pdata[i])->threads->len;
    if (rest)
        fprintf(printer->out, "  and %u more thread%s\n", rest, rest > 1 ? "s" : "");
}

char *dump_names(const GPtrArray *threads, unsigned most)
{
    GString *text = g_string_new(NULL);
    for (unsigned i = 0; i < MIN(threads->len, most); i++) {
        const Labels *labels = ((const ThreadReport *)threads->pdata[i])->labels;
        g_string_append_printf(text, "%s%s (%d)", i ? ", " : "", labels->thread, labels->tid);
    }
    if (threads->len > most)
        g_string_append_printf(text, " and %u more", threads->len - most);
    return g_string_free(text, FALSE);
}

char *dump_source(const SourceFrame *frame)
{
    g_autofree char *name = g_path_get_basename(frame->file);
    g_autofree char *file = text_printable(name);
    return frame->line ? g_strdup_printf("%s:%d", file, frame->line) : g_strdup("");
}

static char *place_of(const ThreadReport *thread)
{
    SourceFrame frame;
    if (!path_own_frame(thread->seen->sampled->path, &frame))
        return g_strdup("");
    g_autofree char *function = text_printable(frame.name);
    g_autofree char *source = dump_source(&frame);
    return g_strchomp(g_strdup_printf("at %s  %s", function, source));
}

char *dump_doing(const ThreadReport *thread)
{
    const Activity *activity = &thread->seen->activity;
    g_autofree char *text = wait_text(thread->wait, thread->labels->tid);
    bool runs = thread->wait->kind == WAIT_NONE;
    int64_t ran_ns = runs ? activity->running_ns : activity_on_cpu_ns(activity);
    bool partly = activity->ticks > 1 && ran_ns && !activity->spinning;
    int percent = partly ? (int)(100 * ran_ns / activity->watched_ns) : 0;
    if (percent < (runs ? 1 : LEAST_PERCENT_TOLD) || percent == 100)
        return g_steal_pointer(&text);
    return g_strdup_printf("%s%s %d%% of the time", text, runs ? "" : "; ran", percent);
}

/* The text before the tab is aligned with that of other lines. Stopped threads are all alike. */
char *dump_doing_and_place(const ThreadReport *thread)
{
    g_autofree char *text = dump_doing(thread);
    bool halted = thread->wait->kind == WAIT_STOPPED || thread->wait->kind == WAIT_FROZEN;
    g_autofree char *place = halted ? NULL : place_of(thread);
    return g_strconcat(text, "\t", place, NULL);
}

char *dump_line_about(const GPtrArray *threads)
{
    const ThreadReport *first = threads->pdata[0];
    const Labels *labels = first->labels;
    g_autofree char *text = dump_doing_and_place(first);
    if (threads->len == 1)
        return g_strdup_printf("%s (%d) %s", labels->thread, labels->tid, text);
    return g_strdup_printf("%s (%d) and %u more: each %s", labels->thread, labels->tid,
                           threads->len - 1, text);
}

static int width_before_tab(const char *line)
{
    return (int)g_utf8_strlen(line, (gssize)strcspn(line, "\t"));
}

void dump_print_aligned(const DumpPrinter *printer, const GPtrArray *lines, const char *indent,
                        int widest)
{
    int column = 0;
    for (unsigned i = 0; i < lines->len; i++) {
        const char *line = lines->pdata[i];
        if (width_before_tab(line) <= widest && strchr(line, '\t'))
            column = MAX(column, width_before_tab(line));
    }
    for (unsigned i = 0; i < lines->len; i++) {
        const char *line = lines->pdata[i], *tab = strchrnul(line, '\t');
        fprintf(printer->out, "%s%.*s", indent, (int)(tab - line), line);
        if (tab[0] && tab[1])
            fprintf(printer->out, "%*s%s%s%s", MAX(column - width_before_tab(line), 0) + 4, "",
                    printer->faint, tab + 1, printer->plain);
        fputc('\n', printer->out);
    }
}
