#include "diagnose/evidence.h"

#include "base/text.h"

static void thread_evidence_free(void *data)
{
    ThreadEvidence *thread = data;
    wait_clear(&thread->wait);
    g_clear_pointer(&thread->activity.lock_shares, g_array_unref);
    g_free(thread);
}

static void process_evidence_free(void *data)
{
    ProcessEvidence *process = data;
    g_clear_pointer(&process->cpu.rivals, g_array_unref);
    g_clear_pointer(&process->goroutines, g_ptr_array_unref);
    g_ptr_array_unref(process->threads);
    g_free(process);
}

Evidence *evidence_new(int64_t watched_ns)
{
    Evidence *evidence = g_new(Evidence, 1);
    *evidence = (Evidence){
        .watched_ns = watched_ns,
        .threads = g_ptr_array_new_with_free_func(thread_evidence_free),
        .processes = g_ptr_array_new_with_free_func(process_evidence_free),
        .notes = g_ptr_array_new(),
        .strings = g_string_chunk_new(4096),
        .kernel_places = g_ptr_array_new_with_free_func((GDestroyNotify)kernel_place_free),
        .unsampled = g_ptr_array_new_with_free_func(g_free),
    };
    return evidence;
}

void evidence_free(Evidence *evidence)
{
    g_ptr_array_unref(evidence->threads);
    g_ptr_array_unref(evidence->processes);
    g_ptr_array_unref(evidence->notes);
    g_string_chunk_free(evidence->strings);
    g_ptr_array_unref(evidence->kernel_places);
    g_ptr_array_unref(evidence->unsampled);
    g_free(evidence);
}

ThreadEvidence *evidence_add_thread(Evidence *evidence, const TrackedThread *sampled)
{
    GPtrArray *processes = evidence->processes;
    ProcessEvidence *process = processes->len ? processes->pdata[processes->len - 1] : NULL;
    if (!process || process->pid != sampled->labels.pid) {
        process = g_new(ProcessEvidence, 1);
        *process = (ProcessEvidence){sampled->labels.pid, sampled->labels.tid,
                                     .threads = g_ptr_array_new()};
        g_ptr_array_add(processes, process);
    }
    ThreadEvidence *thread = g_new(ThreadEvidence, 1);
    *thread = (ThreadEvidence){sampled, process, .blocked_ns = -1};
    g_ptr_array_add(process->threads, thread);
    g_ptr_array_add(evidence->threads, thread);
    return thread;
}

const char *evidence_text(Evidence *evidence, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *bytes = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *text = text_printable(bytes);
    return g_string_chunk_insert_const(evidence->strings, text);
}

void evidence_note(Evidence *evidence, const char *sentence)
{
    char *note = g_string_chunk_insert_const(evidence->strings, sentence);
    if (!g_ptr_array_find(evidence->notes, note, NULL))
        g_ptr_array_add(evidence->notes, note);
}

int64_t activity_on_cpu_ns(const Activity *activity)
{
    return activity->running_ns - activity->queued_ns - activity->throttled_ns;
}

Activity process_activity(const ProcessEvidence *process)
{
    Activity sum = {0};
    for (unsigned i = 0; i < process->threads->len; i++) {
        const Activity *each = &((const ThreadEvidence *)process->threads->pdata[i])->activity;
        sum.running_ns += each->running_ns;
        sum.queued_ns += each->queued_ns;
        sum.throttled_ns += each->throttled_ns;
    }
    return sum;
}
