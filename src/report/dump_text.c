#include "report/dump.h"

#include "base/text.h"
#include "diagnose/stack_clues.h"

enum {
    MOST_LINES = 12,       /* of like things; the JSON has them all */
    MOST_NAMES = 4,        /* of threads on one line */
    WIDEST_SENTENCE = 100, /* in columns; what follows a wider one is out of line */
    WIDEST_FUNCTION = 60,
};

typedef struct {
    FILE *out;
    const char *grave, *notable, *good, *bold, *faint, *plain;
} Pen;

/* Threads of which the same thing is to be said. */
typedef struct {
    char *key;
    GPtrArray *threads;
} Alike;

typedef char *AlikeKey(const ThreadReport *thread);

static void alike_free(void *data)
{
    Alike *alike = data;
    g_free(alike->key);
    g_ptr_array_unref(alike->threads);
    g_free(alike);
}

static GPtrArray *fold(const GPtrArray *threads, AlikeKey *key_of)
{
    GPtrArray *folded = g_ptr_array_new_with_free_func(alike_free);
    g_autoptr(GHashTable) by_key = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < threads->len; i++) {
        g_autofree char *key = key_of(threads->pdata[i]);
        Alike *alike = g_hash_table_lookup(by_key, key);
        if (!alike) {
            alike = g_new(Alike, 1);
            *alike = (Alike){g_steal_pointer(&key), g_ptr_array_new()};
            g_hash_table_insert(by_key, alike->key, alike);
            g_ptr_array_add(folded, alike);
        }
        g_ptr_array_add(alike->threads, threads->pdata[i]);
    }
    return folded;
}

static void print_rest(const Pen *pen, const GPtrArray *folded, unsigned shown)
{
    unsigned rest = 0;
    for (unsigned i = shown; i < folded->len; i++)
        rest += ((const Alike *)folded->pdata[i])->threads->len;
    if (rest)
        fprintf(pen->out, "  and %u more thread%s\n", rest, rest > 1 ? "s" : "");
}

static char *names_of(const GPtrArray *threads, unsigned most)
{
    GString *text = g_string_new(NULL);
    for (unsigned i = 0; i < MIN(threads->len, most); i++) {
        const Labels *labels = &((const ThreadReport *)threads->pdata[i])->sampled->labels;
        g_string_append_printf(text, "%s%s (%d)", i ? ", " : "", labels->thread, labels->tid);
    }
    if (threads->len > most)
        g_string_append_printf(text, " and %u more", threads->len - most);
    return g_string_free(text, FALSE);
}

static char *source_of(const SourceFrame *frame)
{
    g_autofree char *name = g_path_get_basename(frame->file);
    g_autofree char *file = text_printable(name);
    return frame->line ? g_strdup_printf("%s:%d", file, frame->line) : g_strdup("");
}

static char *place_of(const ThreadReport *thread)
{
    SourceFrame frame;
    if (!stack_own_frame(thread->sampled->path, &frame))
        return g_strdup("");
    g_autofree char *function = text_printable(frame.name);
    g_autofree char *source = source_of(&frame);
    return g_strchomp(g_strdup_printf("at %s  %s", function, source));
}

static char *doing(const ThreadReport *thread)
{
    const Activity *activity = &thread->activity;
    g_autofree char *text = wait_text(&thread->wait, thread->sampled->labels.tid);
    bool partly = activity->ticks > 1 && activity->running_ns && !activity->spinning;
    int percent = partly ? (int)(100 * activity->running_ns / activity->watched_ns) : 0;
    if (!percent || percent == 100)
        return g_steal_pointer(&text);
    return g_strdup_printf("%s%s %d%% of the time", text,
                           thread->wait.kind == WAIT_NONE ? "" : "; ran", percent);
}

/* The text before the tab is aligned with that of other lines. Stopped threads are all alike. */
static char *doing_and_place(const ThreadReport *thread)
{
    g_autofree char *text = doing(thread);
    bool halted = thread->wait.kind == WAIT_STOPPED || thread->wait.kind == WAIT_FROZEN;
    g_autofree char *place = halted ? NULL : place_of(thread);
    return g_strconcat(text, "\t", place, NULL);
}

static char *common_wait(const ThreadReport *thread)
{
    return wait_plural_text(&thread->wait);
}

static char *line_about(const GPtrArray *threads)
{
    const ThreadReport *first = threads->pdata[0];
    const Labels *labels = &first->sampled->labels;
    g_autofree char *text = doing_and_place(first);
    if (threads->len == 1)
        return g_strdup_printf("%s (%d) %s", labels->thread, labels->tid, text);
    return g_strdup_printf("%s (%d) and %u more: each %s", labels->thread, labels->tid,
                           threads->len - 1, text);
}

static int width_before_tab(const char *line)
{
    return (int)g_utf8_strlen(line, (gssize)strcspn(line, "\t"));
}

static void print_aligned(const Pen *pen, const GPtrArray *lines, const char *indent, int widest)
{
    int column = 0;
    for (unsigned i = 0; i < lines->len; i++) {
        const char *line = lines->pdata[i];
        if (width_before_tab(line) <= widest && strchr(line, '\t'))
            column = MAX(column, width_before_tab(line));
    }
    for (unsigned i = 0; i < lines->len; i++) {
        const char *line = lines->pdata[i], *tab = strchrnul(line, '\t');
        fprintf(pen->out, "%s%.*s", indent, (int)(tab - line), line);
        if (tab[0] && tab[1])
            fprintf(pen->out, "%*s%s%s%s", MAX(column - width_before_tab(line), 0) + 4, "",
                    pen->faint, tab + 1, pen->plain);
        fputc('\n', pen->out);
    }
}

static void print_finding(const Pen *pen, const Finding *finding)
{
    const char *colour = finding->kind <= FINDING_STUCK    ? pen->grave
                         : finding->kind < FINDING_WORKING ? pen->notable
                                                           : pen->good;
    fprintf(pen->out, "%s%s%s\n", colour, finding->headline, pen->plain);

    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) principals = fold(finding->threads, doing_and_place);
    for (unsigned i = 0; i < principals->len; i++) {
        /* The last one is a chain's root. */
        if (i < MOST_LINES || i + 1 == principals->len)
            g_ptr_array_add(lines, line_about(((Alike *)principals->pdata[i])->threads));
        else if (i == MOST_LINES)
            g_ptr_array_add(lines, g_strdup_printf("(%u lines left out)", principals->len - i - 1));
    }
    g_autoptr(GPtrArray) behind = fold(finding->behind, common_wait);
    for (unsigned i = 0; i < MIN(behind->len, MOST_LINES); i++) {
        const Alike *alike = behind->pdata[i];
        g_ptr_array_add(
            lines, alike->threads->len == 1
                       ? line_about(alike->threads)
                       : g_strdup_printf("%u more threads %s", alike->threads->len, alike->key));
    }
    print_aligned(pen, lines, "  ", WIDEST_SENTENCE);
    print_rest(pen, behind, MOST_LINES);
    fputc('\n', pen->out);
}

static void print_group_title(const Pen *pen, const ThreadGroup *group, bool several_processes)
{
    int64_t least_ns = INT64_MAX, most_ns = -1;
    for (unsigned i = 0; i < group->threads->len; i++) {
        int64_t blocked_ns = ((const ThreadReport *)group->threads->pdata[i])->blocked_ns;
        least_ns = blocked_ns < 0 ? least_ns : MIN(least_ns, blocked_ns);
        most_ns = MAX(most_ns, blocked_ns);
    }
    const Labels *labels = &((const ThreadReport *)group->threads->pdata[0])->sampled->labels;
    g_autofree char *names = names_of(group->threads, MOST_NAMES);
    fputs(pen->bold, pen->out);
    if (group->threads->len > 1)
        fprintf(pen->out, "%u threads, ", group->threads->len);
    fprintf(pen->out, "%s%s", names, pen->plain);
    const ThreadReport *last = group->threads->pdata[group->threads->len - 1];
    if (several_processes && last->process->pid == labels->pid && labels->tid != labels->pid)
        fprintf(pen->out, " of %s (%d)", labels->process, labels->pid);
    fprintf(pen->out, ": %s", state_name(labels->state));
    if (most_ns >= 0)
        fprintf(pen->out, " for %s", text_duration(least_ns).text);
    if (most_ns >= 0 && !g_str_equal(text_duration(least_ns).text, text_duration(most_ns).text))
        fprintf(pen->out, " to %s", text_duration(most_ns).text);
    fputc('\n', pen->out);
}

static void print_polled(const Pen *pen, const Wait *wait)
{
    size_t shown = wait->polled ? MIN(wait->polled->len, MOST_LINES) : 0;
    for (size_t i = 0; i < shown; i++) {
        const Polled *polled = &g_array_index(wait->polled, Polled, i);
        fprintf(pen->out, "    fd %d: %s\n", polled->number, polled->text);
    }
    if (wait->polled_count > shown)
        fprintf(pen->out, "    and %zu more\n", wait->polled_count - shown);
}

static char *doing_with_descriptor(const ThreadReport *thread)
{
    g_autofree char *text = doing(thread);
    const GArray *polled = thread->wait.polled;
    GString *key = g_string_new(text);
    for (unsigned i = 0; polled && i < polled->len; i++)
        g_string_append_printf(key, "\n%s", g_array_index(polled, Polled, i).text);
    return g_string_free(key, FALSE);
}

static void print_waits(const Pen *pen, const ThreadGroup *group)
{
    g_autoptr(GPtrArray) waits = fold(group->threads, doing_with_descriptor);
    for (unsigned i = 0; i < MIN(waits->len, MOST_LINES); i++) {
        const Alike *alike = waits->pdata[i];
        g_autofree char *names = names_of(alike->threads, 1);
        const char *who = waits->len > 1 ? names : group->threads->len > 1 ? "each" : "it";
        fprintf(pen->out, "  %s%s %.*s\n", who,
                waits->len > 1 && alike->threads->len > 1 ? ": each" : "",
                (int)strcspn(alike->key, "\n"), alike->key);
        print_polled(pen, &((const ThreadReport *)alike->threads->pdata[0])->wait);
    }
    print_rest(pen, waits, MOST_LINES);
}

static char *frame_line(const Site *site, SourceFrames frames, size_t index)
{
    const CodeRange *range = site_range(site);
    const SourceFrame *frame = &frames.frames[index];
    g_autofree char *function = text_printable(frame->name);
    g_autofree char *source = source_of(frame);
    if (!source[0] && frames.named && range && range->module) {
        g_autofree char *file = g_path_get_basename(module_path(range->module));
        g_free(source);
        source = text_printable(file);
    }
    return g_strdup_printf("%s%s\t%s", function, index + 1 < frames.count ? " (inlined)" : "",
                           source);
}

static void print_stack(const Pen *pen, const CallPath *path)
{
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0, repeats; path && i < path->depth; i += repeats) {
        SourceFrames frames = call_path_frames(path, i);
        for (size_t j = 0; j < frames.count; j++)
            g_ptr_array_add(lines, frame_line(path->sites[i], frames, j));
        for (repeats = 1; i + repeats < path->depth && path->sites[i + repeats] == path->sites[i];)
            repeats++;
        if (repeats > 1)
            g_ptr_array_add(lines, g_strdup_printf("(%zu times in a row)", repeats));
    }
    if (!path)
        g_ptr_array_add(lines, g_strdup(FRAME_LOST));
    print_aligned(pen, lines, "      ", WIDEST_FUNCTION);
}

static void print_kernel(const Pen *pen, const ThreadGroup *group)
{
    g_autofree char *frames = group->kernel_stack ? g_strjoinv(" < ", group->kernel_stack) : NULL;
    if (frames || group->wchan)
        fprintf(pen->out, "  %s%s: %s%s\n", pen->faint, frames ? "kernel" : "wchan",
                frames ?: group->wchan, pen->plain);
}

static unsigned count_processes(const GPtrArray *threads)
{
    unsigned count = 1;
    for (unsigned i = 1; i < threads->len; i++)
        count += ((const ThreadReport *)threads->pdata[i])->process !=
                 ((const ThreadReport *)threads->pdata[i - 1])->process;
    return count;
}

static void print_overview(const Pen *pen, const Diagnosis *diagnosis, unsigned processes)
{
    const Labels *first = &((const ThreadReport *)diagnosis->threads->pdata[0])->sampled->labels;
    unsigned threads = diagnosis->threads->len;
    fprintf(pen->out, "%u thread%s in ", threads, threads > 1 ? "s" : "");
    if (processes > 1)
        fprintf(pen->out, "%u processes", processes);
    else
        fprintf(pen->out, "%s (%d)", first->process, first->pid);
    if (diagnosis->watched_ns)
        fprintf(pen->out, ", watched for %s", text_duration(diagnosis->watched_ns).text);
    fputc('\n', pen->out);
    for (unsigned i = 0; i < diagnosis->notes->len; i++)
        fprintf(pen->out, "Note: %s\n", (const char *)diagnosis->notes->pdata[i]);
}

void dump_print_text(const Diagnosis *diagnosis, bool colour, FILE *out)
{
    const Pen pen = colour ? (Pen){out,       "\033[1;31m", "\033[1;33m", "\033[1;32m",
                                   "\033[1m", "\033[2m",    "\033[m"}
                           : (Pen){out, "", "", "", "", "", ""};
    const GPtrArray *findings = diagnosis->findings;
    for (unsigned i = 0; i < MIN(findings->len, MOST_LINES); i++)
        print_finding(&pen, findings->pdata[i]);
    if (findings->len > MOST_LINES)
        fprintf(out, "and %u lesser findings, which --json lists\n\n", findings->len - MOST_LINES);

    unsigned processes = count_processes(diagnosis->threads);
    print_overview(&pen, diagnosis, processes);
    for (unsigned i = 0; i < diagnosis->groups->len; i++) {
        const ThreadGroup *group = diagnosis->groups->pdata[i];
        fputc('\n', out);
        print_group_title(&pen, group, processes > 1);
        print_waits(&pen, group);
        print_stack(&pen, ((const ThreadReport *)group->threads->pdata[0])->sampled->path);
        print_kernel(&pen, group);
    }
}
