#include "report/dump.h"

#include "base/text.h"
#include "report/dump_goroutines.h"
#include "report/dump_threads.h"

enum {
    MOST_PROCESSES_NAMED = 4
};

static char *common_wait(const ThreadReport *thread)
{
    return wait_plural_text(thread->wait);
}

/* The waiters in a queue were seen one after the other, so each may name another holder. */
static char *kind_and_place(const ThreadReport *thread)
{
    return g_strdup_printf("%d %p", thread->wait->kind, (void *)thread->seen->sampled->path);
}

static void print_finding(const DumpPrinter *printer, const Finding *finding)
{
    const char *colour = finding->kind <= FINDING_STARVED ? printer->grave
                         : finding->kind != FINDING_WORKING && finding->kind != FINDING_IDLE
                             ? printer->notable
                             : printer->good;
    fprintf(printer->out, "%s%s%s\n", colour, finding->headline, printer->plain);
    for (unsigned i = 0; i < finding->details->len; i++)
        fprintf(printer->out, "  %s\n", (const char *)finding->details->pdata[i]);

    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) principals =
        dump_fold(finding->threads,
                  finding->kind == FINDING_CONTENTION ? kind_and_place : dump_doing_and_place);
    for (unsigned i = 0; i < principals->len; i++) {
        /* The last one is a chain's root. */
        if (i < DUMP_MOST_LINES || i + 1 == principals->len)
            g_ptr_array_add(lines, dump_line_about(((LikeThreads *)principals->pdata[i])->threads));
        else if (i == DUMP_MOST_LINES)
            g_ptr_array_add(lines, g_strdup_printf("(%u lines left out)", principals->len - i - 1));
    }
    g_autoptr(GPtrArray) behind = dump_fold(finding->behind, common_wait);
    for (unsigned i = 0; i < MIN(behind->len, DUMP_MOST_LINES); i++) {
        const LikeThreads *alike = behind->pdata[i];
        g_ptr_array_add(
            lines, alike->threads->len == 1
                       ? dump_line_about(alike->threads)
                       : g_strdup_printf("%u more threads %s", alike->threads->len, alike->key));
    }
    dump_print_aligned(printer, lines, "  ", DUMP_WIDEST_SENTENCE);
    dump_print_rest(printer, behind, DUMP_MOST_LINES);
    fputc('\n', printer->out);
}

static void print_findings(const DumpPrinter *printer, const GPtrArray *findings,
                           FindingKind mildest)
{
    unsigned count = 0;
    for (unsigned i = 0; i < findings->len; i++)
        if (((const Finding *)findings->pdata[i])->kind <= mildest && count++ < DUMP_MOST_LINES)
            print_finding(printer, findings->pdata[i]);
    if (count > DUMP_MOST_LINES)
        fprintf(printer->out, "and %u lesser findings, which --json lists\n\n",
                count - DUMP_MOST_LINES);
    if (!count)
        fprintf(printer->out,
                "%sNo cause found: no process is deadlocked, stuck, stopped or starved%s\n\n",
                printer->good, printer->plain);
}

static void print_overview(const DumpPrinter *printer, const Diagnosis *diagnosis)
{
    const Evidence *evidence = diagnosis->evidence;
    const Labels *first = ((const ThreadReport *)diagnosis->threads->pdata[0])->labels;
    unsigned threads = diagnosis->threads->len;
    fprintf(printer->out, "%u thread%s in ", threads, threads > 1 ? "s" : "");
    if (evidence->processes->len > 1)
        fprintf(printer->out, "%u processes", evidence->processes->len);
    else
        fprintf(printer->out, "%s (%d)", first->process, first->pid);
    if (evidence->watched_ns)
        fprintf(printer->out, ", watched for %s", text_duration(evidence->watched_ns).text);
    fputc('\n', printer->out);
}

/* Counts the processes that have no grave finding, by the gravest of their threads. */
static void print_other_processes(const DumpPrinter *printer, const Diagnosis *diagnosis)
{
    static const char *const words[FINDING_KIND_COUNT] = {
        [FINDING_SPINNING] = "spinning or computing",
        [FINDING_WAITING] = "waiting for a peer, a process or a lock",
        [FINDING_WORKING] = "working",
        [FINDING_UNKNOWN] = "asleep, with no cause found",
        [FINDING_IDLE] = "idle",
    };
    GPtrArray *by_rank[FINDING_KIND_COUNT] = {0};
    ThreadReport **threads = (ThreadReport **)diagnosis->threads->pdata;
    for (unsigned i = 0; i < diagnosis->threads->len;) {
        ThreadReport *gravest = threads[i];
        for (unsigned end = i + gravest->seen->process->threads->len; i < end; i++)
            gravest = threads[i]->rank < gravest->rank ? threads[i] : gravest;
        by_rank[gravest->rank] = by_rank[gravest->rank] ?: g_ptr_array_new();
        g_ptr_array_add(by_rank[gravest->rank], gravest);
    }
    unsigned count = 0;
    for (FindingKind rank = 0; rank < FINDING_KIND_COUNT; rank++)
        count += by_rank[rank] && words[rank] ? by_rank[rank]->len : 0;
    fprintf(printer->out, "%u of them show%s no grave trouble\n", count, count == 1 ? "s" : "");
    for (FindingKind rank = 0; rank < FINDING_KIND_COUNT; rank++) {
        g_autoptr(GPtrArray) processes = by_rank[rank];
        if (!processes || !words[rank])
            continue;
        g_autofree char *names = dump_names(processes, MOST_PROCESSES_NAMED);
        fprintf(printer->out, "  %u %s%s%s\n", processes->len, words[rank],
                rank < FINDING_UNKNOWN ? ": " : "", rank < FINDING_UNKNOWN ? names : "");
    }
    fputs("For the stacks of one, run: wcprof dump -p PID\n", printer->out);
}

void dump_print_text(const Diagnosis *diagnosis, const DumpStyle *style, FILE *out)
{
    const DumpPrinter printer =
        style->colour ? (DumpPrinter){out,       "\033[1;31m", "\033[1;33m", "\033[1;32m",
                                      "\033[1m", "\033[2m",    "\033[m"}
                      : (DumpPrinter){out, "", "", "", "", "", ""};
    print_findings(&printer, diagnosis->findings, style->brief ? FINDING_CONTENTION : FINDING_IDLE);
    print_overview(&printer, diagnosis);
    if (style->brief)
        print_other_processes(&printer, diagnosis);
    for (unsigned i = 0; i < diagnosis->notes->len; i++)
        fprintf(out, "Note: %s\n", (const char *)diagnosis->notes->pdata[i]);
    if (!style->brief || style->filter)
        dump_print_threads(&printer, diagnosis, style->filter);
    if (!style->brief && !style->filter)
        dump_print_goroutines(&printer, diagnosis->evidence);
}
