#include "report/dump_threads.h"

#include "base/text.h"

enum {
    MOST_NAMES = 4, /* of threads on one line */
    WIDEST_FUNCTION = 60,
    MOST_STACKS = 12,
    MOST_STACKS_WITH_IDLE = 5, /* beyond so many in all, idle threads are folded */
};

static void print_group_title(const DumpPrinter *printer, const GPtrArray *group,
                              bool several_processes)
{
    int64_t least_ns = INT64_MAX, most_ns = -1;
    for (unsigned i = 0; i < group->len; i++) {
        int64_t blocked_ns = ((const ThreadReport *)group->pdata[i])->seen->blocked_ns;
        least_ns = blocked_ns < 0 ? least_ns : MIN(least_ns, blocked_ns);
        most_ns = MAX(most_ns, blocked_ns);
    }
    const Labels *labels = ((const ThreadReport *)group->pdata[0])->labels;
    g_autofree char *names = dump_names(group, MOST_NAMES);
    fputs(printer->bold, printer->out);
    if (group->len > 1)
        fprintf(printer->out, "%u threads, ", group->len);
    fprintf(printer->out, "%s%s", names, printer->plain);
    const ThreadReport *last = group->pdata[group->len - 1];
    if (several_processes && last->labels->pid == labels->pid && labels->tid != labels->pid)
        fprintf(printer->out, " of %s (%d)", labels->process, labels->pid);
    fprintf(printer->out, ": %s", state_name(labels->state));
    if (most_ns >= 0)
        fprintf(printer->out, " for %s", text_duration(least_ns).text);
    if (most_ns >= 0 && !g_str_equal(text_duration(least_ns).text, text_duration(most_ns).text))
        fprintf(printer->out, " to %s", text_duration(most_ns).text);
    fputc('\n', printer->out);
}

static void print_polled(const DumpPrinter *printer, const Wait *wait)
{
    size_t shown = wait->polled ? MIN(wait->polled->len, DUMP_MOST_LINES) : 0;
    for (size_t i = 0; i < shown; i++) {
        const Polled *polled = &g_array_index(wait->polled, Polled, i);
        fprintf(printer->out, "    fd %d: %s\n", polled->number, polled->text);
    }
    if (wait_polled_count(wait) > shown)
        fprintf(printer->out, "    and %zu more\n", wait_polled_count(wait) - shown);
}

static char *doing_with_descriptor(const ThreadReport *thread)
{
    g_autofree char *text = dump_doing(thread);
    const GArray *polled = thread->wait->polled;
    GString *key = g_string_new(text);
    for (unsigned i = 0; polled && i < polled->len; i++)
        g_string_append_printf(key, "\n%s", g_array_index(polled, Polled, i).text);
    return g_string_free(key, FALSE);
}

static void print_waits(const DumpPrinter *printer, const GPtrArray *group)
{
    g_autoptr(GPtrArray) waits = dump_fold(group, doing_with_descriptor);
    for (unsigned i = 0; i < MIN(waits->len, DUMP_MOST_LINES); i++) {
        const LikeThreads *alike = waits->pdata[i];
        g_autofree char *names = dump_names(alike->threads, 1);
        const char *who = waits->len > 1 ? names : group->len > 1 ? "each" : "it";
        fprintf(printer->out, "  %s%s %.*s\n", who,
                waits->len > 1 && alike->threads->len > 1 ? ": each" : "",
                (int)strcspn(alike->key, "\n"), alike->key);
        print_polled(printer, ((const ThreadReport *)alike->threads->pdata[0])->wait);
    }
    dump_print_rest(printer, waits, DUMP_MOST_LINES);
}

static char *frame_line(const Site *site, SourceFrames frames, size_t index)
{
    const CodeRange *range = site_range(site);
    const SourceFrame *frame = &frames.frames[index];
    g_autofree char *function = text_printable(frame->name);
    g_autofree char *source = dump_source(frame);
    if (!source[0] && frames.named && range && range->module) {
        g_autofree char *file = g_path_get_basename(module_path(range->module));
        g_free(source);
        source = text_printable(file);
    }
    return g_strdup_printf("%s%s\t%s", function, index + 1 < frames.count ? " (inlined)" : "",
                           source);
}

void dump_print_stack(const DumpPrinter *printer, const CallPath *path)
{
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0, repeats; path && i < path->depth; i += repeats) {
        SourceFrames frames = call_path_shown_frames(path, i);
        for (size_t j = 0; j < frames.count; j++)
            g_ptr_array_add(lines, frame_line(path->sites[i], frames, j));
        for (repeats = 1; i + repeats < path->depth && path->sites[i + repeats] == path->sites[i];)
            repeats++;
        if (repeats > 1)
            g_ptr_array_add(lines, g_strdup_printf("(%zu times in a row)", repeats));
    }
    if (!path)
        g_ptr_array_add(lines, g_strdup(FRAME_LOST));
    dump_print_aligned(printer, lines, "      ", WIDEST_FUNCTION);
}

static void print_kernel(const DumpPrinter *printer, const KernelPlace *kernel)
{
    g_autofree char *frames = kernel->stack ? g_strjoinv(" < ", kernel->stack) : NULL;
    if (frames || kernel->wchan)
        fprintf(printer->out, "  %s%s: %s%s\n", printer->faint, frames ? "kernel" : "wchan",
                frames ?: kernel->wchan, printer->plain);
}

static void print_group(const DumpPrinter *printer, const GPtrArray *group, bool several_processes)
{
    const ThreadEvidence *first = ((const ThreadReport *)group->pdata[0])->seen;
    fputc('\n', printer->out);
    print_group_title(printer, group, several_processes);
    print_waits(printer, group);
    dump_print_stack(printer, first->sampled->path);
    if (first->kernel)
        print_kernel(printer, first->kernel);
}

static void print_other_threads(const DumpPrinter *printer, const GPtrArray *others,
                                const GPtrArray *services)
{
    g_autoptr(GPtrArray) folded = dump_fold(others, dump_doing_and_place);
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; i < MIN(folded->len, 2 * DUMP_MOST_LINES); i++)
        g_ptr_array_add(lines, dump_line_about(((LikeThreads *)folded->pdata[i])->threads));
    fprintf(printer->out,
            "\n%sThe other threads%s; --thread NAME shows their stacks, and --thread '*' all\n",
            printer->bold, printer->plain);
    dump_print_aligned(printer, lines, "  ", DUMP_WIDEST_SENTENCE);
    dump_print_rest(printer, folded, lines->len);
    g_autofree char *names = dump_names(services, MOST_NAMES);
    if (services->len)
        fprintf(printer->out, "  idle threads of the runtime: %s\n", names);
}

static GPtrArray *accepted(const GPtrArray *group, const Filter *filter)
{
    GPtrArray *threads = g_ptr_array_new();
    for (unsigned i = 0; i < group->len; i++)
        if (!filter || filter_accepts(filter, ((ThreadReport *)group->pdata[i])->labels))
            g_ptr_array_add(threads, group->pdata[i]);
    return threads;
}

void dump_print_threads(const DumpPrinter *printer, const Diagnosis *diagnosis,
                        const Filter *filter)
{
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    g_autoptr(GPtrArray) services = g_ptr_array_new();
    for (unsigned i = 0; i < diagnosis->groups->len; i++) {
        g_autoptr(GPtrArray) group = accepted(diagnosis->groups->pdata[i], filter);
        if (!group->len)
            continue;
        const ThreadReport *first = group->pdata[0];
        bool is_idle = first->rank == FINDING_IDLE;
        if (!filter && is_idle && first->wait->is_service)
            g_ptr_array_extend(services, group, NULL, NULL);
        else if (!filter && i >= (is_idle ? MOST_STACKS_WITH_IDLE : MOST_STACKS))
            g_ptr_array_extend(others, group, NULL, NULL);
        else
            print_group(printer, group, diagnosis->evidence->processes->len > 1);
    }
    if (others->len || services->len)
        print_other_threads(printer, others, services);
}
