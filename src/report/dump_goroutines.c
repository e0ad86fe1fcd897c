#include "report/dump_goroutines.h"

#include "base/text.h"
#include "diagnose/goroutine_evidence.h"
#include "report/dump_threads.h"

#include <inttypes.h>

enum {
    MOST_IDS = 4,
    MOST_GROUPS = 40,
};

static void print_title(const DumpPrinter *printer, const GoroutineGroup *group)
{
    const GArray *ids = group->ids;
    if (ids->len > 1)
        fprintf(printer->out, "\n%s%u goroutines, ", printer->bold, ids->len);
    else
        fprintf(printer->out, "\n%sgoroutine ", printer->bold);
    for (unsigned i = 0; i < MIN(ids->len, MOST_IDS); i++)
        fprintf(printer->out, "%s%" PRIu64, i ? " " : "", g_array_index(ids, uint64_t, i));
    fprintf(printer->out, "%s%s: %s", ids->len > MOST_IDS ? " ..." : "", printer->plain,
            group->reason);
    if (group->lock)
        fprintf(printer->out, " on %s", group->lock);
    for (unsigned i = 0; i < MIN(group->threads->len, MOST_IDS); i++)
        fprintf(printer->out, "%s %d", i ? "" : " on thread",
                g_array_index(group->threads, pid_t, i));
    if (group->longest_ns)
        fprintf(printer->out, ", %sfor %s or more", ids->len > 1 ? "the longest " : "",
                text_duration(group->longest_ns).text);
    fputc('\n', printer->out);
}

static void print_group(const DumpPrinter *printer, const GoroutineGroup *group)
{
    print_title(printer, group);
    if (group->path)
        dump_print_stack(printer, group->path);
    if (!group->creator)
        return;
    const SourceFrame *frame = call_path_frames(group->creator, 0).frames;
    g_autofree char *function = text_printable(frame->name), *source = dump_source(frame);
    fprintf(printer->out, "  created by %s%s%s\n", function, *source ? " at " : "", source);
}

void dump_print_goroutines(const DumpPrinter *printer, const Evidence *evidence)
{
    for (unsigned i = 0; i < evidence->processes->len; i++) {
        const ProcessEvidence *process = evidence->processes->pdata[i];
        const GPtrArray *groups = process->goroutines;
        if (!groups)
            continue;
        unsigned all = 0, shown = 0;
        for (unsigned j = 0; j < groups->len; j++) {
            all += ((const GoroutineGroup *)groups->pdata[j])->ids->len;
            shown = j < MOST_GROUPS ? all : shown;
        }
        fprintf(printer->out, "\n%u goroutine%s in process %d, besides the runtime's own\n", all,
                all == 1 ? "" : "s", process->pid);
        for (unsigned j = 0; j < MIN(groups->len, MOST_GROUPS); j++)
            print_group(printer, groups->pdata[j]);
        if (shown < all)
            fprintf(printer->out, "\nand %u more goroutines, which --json lists\n", all - shown);
    }
}

static json_t *group_json(const GoroutineGroup *group, pid_t pid, FramesJson *frames_json)
{
    json_t *ids = json_array(), *threads = json_array();
    for (unsigned i = 0; i < group->ids->len; i++)
        json_array_append_new(ids,
                              json_integer((json_int_t)g_array_index(group->ids, uint64_t, i)));
    for (unsigned i = 0; i < group->threads->len; i++)
        json_array_append_new(threads, json_integer(g_array_index(group->threads, pid_t, i)));
    json_auto_t *creator = frames_json(group->creator);
    return json_pack(
        "{si si so ss ss? sb so so so sO?}", "pid", pid, "count", group->ids->len, "ids", ids,
        "reason", group->reason, "lock", group->lock, "stuck", group->progress == LOCK_STUCK,
        "blocked_ns", group->longest_ns ? json_integer(group->longest_ns) : json_null(), "threads",
        threads, "frames", frames_json(group->path), "created_by", json_array_get(creator, 0));
}

json_t *dump_goroutines_json(const Evidence *evidence, FramesJson *frames_json)
{
    json_t *list = json_array();
    for (unsigned i = 0; i < evidence->processes->len; i++) {
        const ProcessEvidence *process = evidence->processes->pdata[i];
        for (unsigned j = 0; process->goroutines && j < process->goroutines->len; j++)
            json_array_append_new(
                list, group_json(process->goroutines->pdata[j], process->pid, frames_json));
    }
    return list;
}
