/* docs/hangs.md describes the shape. */
#include "report/dump.h"

#include "base/text.h"
#include "report/dump_goroutines.h"

#include <inttypes.h>
#include <jansson.h>

static json_t *printable(const char *bytes)
{
    g_autofree char *text = bytes && bytes[0] ? text_printable(bytes) : NULL;
    return text ? json_string(text) : json_null();
}

static json_t *known(int64_t number, int64_t least)
{
    return number >= least ? json_integer(number) : json_null();
}

static json_t *strings_json(char *const *strings, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, printable(strings[i]));
    return list;
}

static json_t *ids_json(const GPtrArray *threads)
{
    json_t *list = json_array();
    for (unsigned i = 0; i < threads->len; i++)
        json_array_append_new(list,
                              json_integer(((const ThreadReport *)threads->pdata[i])->labels->tid));
    return list;
}

static json_t *finding_json(const Finding *finding)
{
    return json_pack("{ss ss so so so so}", "kind", finding_kind_name(finding->kind), "headline",
                     finding->headline, "details",
                     strings_json((char **)finding->details->pdata, finding->details->len),
                     "duration_ns", known(finding->duration_ns, 0), "threads",
                     ids_json(finding->threads), "behind", ids_json(finding->behind));
}

static json_t *parties_json(const Wait *wait)
{
    json_t *list = json_array();
    for (size_t i = 0; i < wait_party_count(wait); i++) {
        const Party *party = wait_party(wait, i);
        json_array_append_new(list, json_pack("{si so ss}", "pid", party->pid, "tid",
                                              known(party->tid, 1), "name", party->name));
    }
    return list;
}

static json_t *polled_json(const GArray *polled)
{
    json_t *list = json_array();
    for (unsigned i = 0; i < polled->len; i++)
        json_array_append_new(list,
                              json_pack("{si ss}", "fd", g_array_index(polled, Polled, i).number,
                                        "text", g_array_index(polled, Polled, i).text));
    return list;
}

static json_t *wait_json(const Wait *wait, pid_t tid)
{
    static const char *const timeouts[] = {
        [TIMEOUT_NONE] = "none", [TIMEOUT_SET] = "set", [TIMEOUT_UNKNOWN] = "unknown"};
    if (wait->kind == WAIT_NONE)
        return json_null();
    g_autofree char *text = wait_text(wait, tid);
    json_t *object =
        json_pack("{ss ss ss so ss* ss*}", "kind", wait_kind_name(wait->kind), "text", text,
                  "timeout", timeouts[wait->timeout], "parties", parties_json(wait), "object",
                  wait->kind == WAIT_SLEEP ? NULL : wait->object, "filesystem", wait->filesystem);
    if (wait->address)
        json_object_set_new(object, "address", json_sprintf("0x%" PRIx64, wait->address));
    if (wait->dead_owner > 0)
        json_object_set_new(object, "dead_owner", json_integer(wait->dead_owner));
    if (wait->sleep_ns)
        json_object_set_new(object, "sleep_ns", json_integer(wait->sleep_ns));
    if (wait->polled) {
        json_object_set_new(object, "descriptors", polled_json(wait->polled));
        json_object_set_new(object, "descriptor_count", json_integer(wait_polled_count(wait)));
    }
    return object;
}

static json_t *thread_json(const ThreadReport *thread, unsigned stack)
{
    const Labels *labels = thread->labels;
    return json_pack("{si si ss ss ss so so sI so si}", "pid", labels->pid, "tid", labels->tid,
                     "process", labels->process, "name", labels->thread, "state",
                     state_name(labels->state), "syscall", printable(labels->syscall), "blocked_ns",
                     known(thread->seen->blocked_ns, 0), "running_ns",
                     (json_int_t)thread->seen->activity.running_ns, "wait",
                     wait_json(thread->wait, labels->tid), "stack", stack);
}

static json_t *frames_json(const CallPath *path)
{
    json_t *list = json_array();
    for (size_t i = 0; path && i < path->depth; i++) {
        const CodeRange *range = site_range(path->sites[i]);
        const char *module = range && range->module ? module_path(range->module) : NULL;
        SourceFrames frames = call_path_shown_frames(path, i);
        for (size_t j = 0; j < frames.count; j++) {
            const SourceFrame *frame = &frames.frames[j];
            json_array_append_new(
                list, json_pack("{so so so sb so}", "function", printable(frame->name), "file",
                                printable(frame->file), "line", known(frame->line, 1), "inlined",
                                j + 1 < frames.count, "module", printable(module)));
        }
    }
    return list;
}

static json_t *stack_json(const ThreadEvidence *thread)
{
    char **kernel = thread->kernel ? thread->kernel->stack : NULL;
    return json_pack("{so so ss?}", "frames", frames_json(thread->sampled->path), "kernel",
                     kernel ? strings_json(kernel, g_strv_length(kernel)) : json_null(), "wchan",
                     thread->kernel ? thread->kernel->wchan : NULL);
}

void dump_print_json(const Diagnosis *diagnosis, const Filter *filter, FILE *out)
{
    json_t *findings = json_array(), *threads = json_array(), *stacks = json_array();
    for (unsigned i = 0; i < diagnosis->findings->len; i++)
        json_array_append_new(findings, finding_json(diagnosis->findings->pdata[i]));
    for (unsigned i = 0; i < diagnosis->groups->len; i++) {
        const GPtrArray *group = diagnosis->groups->pdata[i];
        size_t before = json_array_size(threads);
        for (unsigned j = 0; j < group->len; j++)
            if (!filter || filter_accepts(filter, ((ThreadReport *)group->pdata[j])->labels))
                json_array_append_new(threads,
                                      thread_json(group->pdata[j], json_array_size(stacks)));
        if (json_array_size(threads) > before)
            json_array_append_new(stacks, stack_json(((ThreadReport *)group->pdata[0])->seen));
    }
    const Finding *verdict = diagnosis->findings->pdata[0];
    json_t *dump =
        json_pack("{ss sI so so so so}", "verdict", finding_kind_name(verdict->kind), "watched_ns",
                  (json_int_t)diagnosis->evidence->watched_ns, "findings", findings, "notes",
                  strings_json((char **)diagnosis->notes->pdata, diagnosis->notes->len), "threads",
                  threads, "stacks", stacks);
    json_object_set_new(dump, "goroutines", dump_goroutines_json(diagnosis->evidence, frames_json));
    json_dumpf(dump, out, JSON_INDENT(2));
    fputc('\n', out);
    json_decref(dump);
}
