#include "capture/perf/drain.h"

#include "base/clock.h"
#include "capture/discovery.h"
#include "capture/perf/method.h"
#include "capture/perf/probe.h"
#include "capture/ptrace/exemption.h"

#include <sys/syscall.h>

/* Stops go on for this long after the last sample that needed one. */
static const int64_t DEEP_STACK_LASTS_NS = 10 * NS_PER_S, RUNTIME_LASTS_NS = 60 * NS_PER_S;

static bool may_stop(const WatchedThread *thread)
{
    const Watch *watch = thread->process->watch;
    return watch->settings.stop == STOP_AUTO && watch->now_ns >= thread->samples.spare_until_ns &&
           !exemption_rules_out_repair(thread);
}

bool drain_leaves_to_stops(const WatchedThread *thread)
{
    int64_t until_ns = MAX(thread->samples.stop_until_ns, thread->process->samples.stop_until_ns);
    return may_stop(thread) && thread->process->watch->now_ns < until_ns;
}

/* The main thread's stack ends in the program's path and a word of zeros. */
static bool reaches_top_of_main_stack(const MemoryCopy *copy)
{
    static const uint8_t zeros[1 + sizeof(uint64_t)];
    const uint8_t *end = copy->bytes + copy->size;
    return copy->size > sizeof zeros && !memcmp(end - sizeof zeros, zeros, sizeof zeros) &&
           g_ascii_isgraph(*(end - sizeof zeros - 1));
}

/* Trims the copy to the stack, and sees to it that later ones are whole. */
static Finality check_copy(WatchedThread *thread, PerfSample *sample)
{
    WatchedProcess *process = thread->process;
    Watch *watch = process->watch;
    Memory *memory = &process->memory;
    MemoryCopy *copy = &sample->snapshot.parts[0];
    bool is_read = memory->maps;
    uint64_t size = is_read ? stack_copy_top(memory, copy->address, thread->hints.thread_pointer) -
                                  copy->address
                            : 0;
    if (size)
        copy->size = MIN(copy->size, size);
    if (is_read)
        stack_copy_code(memory, &sample->snapshot);
    if (!is_read && !sample->is_full && !reaches_top_of_main_stack(copy)) {
        process->forked_ns = 0; /* so that /proc is read, however young it is */
        return FINAL_IF_WHOLE;
    }
    /* The kernel's copy ends at a page that was never touched, as inside a large array. A read
     * through /proc maps it. */
    if (size > copy->size && !sample->is_full) {
        memory_read(memory, copy->address, watch->buffer, MIN(size, MAX_PERF_RECORD_SIZE));
        return FINAL_IF_WHOLE;
    }
    /* The top of a stack is only a guess, so a walk must also have run out of its copy. */
    bool may_be_deep = sample->is_full && (!is_read || size > MAX_PERF_RECORD_SIZE);
    bool is_on_two_stacks = arch_find_interrupted_sp(copy->address, copy->bytes, copy->size) ||
                            stack_links_need_stop(&memory->code.plan->links, &sample->snapshot);
    if (is_on_two_stacks || (may_be_deep && memory->code.plan->window > MAX_PERF_RECORD_SIZE))
        thread->samples.stop_until_ns = watch->now_ns + DEEP_STACK_LASTS_NS;
    if (!may_stop(thread))
        return FINAL;
    return may_be_deep || is_on_two_stacks ? FINAL_IF_WHOLE : FINAL_IF_ON_ONE_STACK;
}

static bool runtime_needs_stop(WatchedThread *thread, const Snapshot *snapshot)
{
    WatchedProcess *process = thread->process;
    const RuntimeCopier *copier = process->memory.code.plan->copier;
    if (!copier || !copier->needs_stop || !copier->needs_stop(copier->layout, snapshot))
        return false;
    process->samples.stop_until_ns = process->watch->now_ns + RUNTIME_LASTS_NS;
    return may_stop(thread);
}

/* A stack is also empty if an interrupt finds SP on a page that was never touched. */
static bool has_lost_stack_to_exec(const Snapshot *snapshot)
{
    const Registers *registers = &snapshot->registers;
    return !snapshot->parts[0].size &&
           (SAMPLES_TELL_CALLS || arch_is_in_call(registers, 0, &(Syscall){.number = SYS_execve}) ||
            arch_is_in_call(registers, 0, &(Syscall){.number = SYS_execveat}));
}

static StackForm form_of(ProcessCode *code, const PerfSample *sample)
{
    if (sample->user != PERF_USER_NATIVE)
        return sample->user == PERF_USER_NONE ? STACK_EXITING : STACK_NOT_STOPPED;
    if (!code->maps || code->lacks_records)
        return STACK_LOST;
    /* Until an exec is done, the registers are still those of the old program. */
    const Snapshot *snapshot = &sample->snapshot;
    bool is_mapped = process_code_announce(code) &&
                     maps_find(code->maps, snapshot->registers.value[REGISTER_PC]);
    if (snapshot->in_syscall && (!is_mapped || has_lost_stack_to_exec(snapshot)))
        return STACK_STARTING;
    return code->announced ? STACK_COPIED : STACK_LOST;
}

static void on_sample(WatchedThread *thread, PerfSample *sample, int64_t time_ns)
{
    Watch *watch = thread->process->watch;
    bool was_left_to_stops = drain_leaves_to_stops(thread);
    StackEvent stack = {
        form_of(&thread->process->memory.code, sample),
        .kernel_calls = sample->kernel_calls,
        .mode = sample->in_kernel ? MODE_KERNEL : MODE_USER,
        .stands_for_ns =
            sample->period_ns & 1 ? 0 : perf_events_period_at(watch->samples.events, time_ns),
    };
    if (stack.form == STACK_COPIED) {
        stack.finality = check_copy(thread, sample);
        if (runtime_needs_stop(thread, &sample->snapshot))
            stack.finality = PROVISIONAL;
        stack.snapshot = sample->snapshot;
        stack.snapshot.taken_ns = time_ns;
    }
    probe_disarm(thread);
    if (was_left_to_stops)
        return;
    if (stack.finality == FINAL_IF_WHOLE && !thread->samples.has_stack)
        channel_hurry(watch->channel);
    thread->samples.has_stack |=
        stack.finality < FINAL_IF_WHOLE || watch->now_ns > thread->found_ns + NS_PER_S;
    thread->samples.sampled_ns += stack.stands_for_ns;
    watch_send_sample(thread, stack);
}

static void on_exec(WatchedProcess *process)
{
    memory_clear(&process->memory);
    process_code_exec(&process->memory.code);
    process->memory.stack_start = 0; /* so that /proc is not taken to show one more */
    process->samples.stop_until_ns = 0;
    WatchedThread *leader = g_hash_table_lookup(process->threads, GINT_TO_POINTER(process->pid));
    if (leader) {
        perf_forget_thread(leader);
        leader->samples = (ThreadSamples){0};
        leader->found_ns = process->watch->now_ns;
    }
}

/* An exit may be noticed only after the records of the next process with that id. */
static void note_reuse(Watch *watch, PerfReader *reader, const PerfEntry *fork)
{
    PerfRecord record;
    perf_reader_decode(reader, fork, &record);
    WatchedProcess *old = record.kind == PERF_FORK
                              ? g_hash_table_lookup(watch->by_pid, GINT_TO_POINTER(record.id))
                              : NULL;
    if (old && (int64_t)fork->origin.time_ns > old->found_ns)
        old->samples.is_replaced |= !proc_lives(old->pid, old->start_time);
}

/* The first look and a brief run fill the rings as a matter of course, and read /proc anyway. */
static bool relies_on_records(const Watch *watch)
{
    return !watch->attaching && !watch->settings.is_brief;
}

void drain_record(void *context, PerfReader *reader, const PerfEntry *entry)
{
    Watch *watch = context;
    if (perf_entry_is_fork(entry))
        note_reuse(watch, reader, entry);
    WatchedProcess *process =
        g_hash_table_lookup(watch->by_pid, GINT_TO_POINTER(entry->origin.pid));
    if (!process || process->samples.is_replaced)
        return;
    watch->in_hand = process;
    ProcessCode *code = &process->memory.code;
    int64_t time_ns = (int64_t)entry->origin.time_ns;
    PerfRecord record;
    perf_reader_decode(reader, entry, &record);
    code->lacks_records |= relies_on_records(watch) && perf_reader_may_have_missed(reader, entry);
    if (record.kind == PERF_SAMPLE && time_ns > code->changed_ns && !watch->attaching &&
        !process->has_ended) {
        on_sample(discovery_find_thread(process, (pid_t)entry->origin.tid), &record.sample,
                  time_ns);
    } else if (record.kind == PERF_FORK && watch->settings.children) {
        discovery_adopt_forked(process, record.id);
    } else if (record.kind == PERF_MAPPING) {
        process_code_add(code, &record.mapping, time_ns);
    } else if (record.kind == PERF_EXEC || record.kind == PERF_RENAME) {
        if (record.kind == PERF_EXEC && time_ns > code->read_ns)
            on_exec(process);
        if (record.id == process->pid)
            discovery_rename(process, record.name);
    }
}

void drain_records(Watch *watch)
{
    if (perf_events_drain(watch->samples.events, drain_record, watch))
        return;
    watch->samples.has_overflowed = true;
    if (!relies_on_records(watch))
        return;
    watch_note(watch,
               "The kernel's buffer for samples ran full, because wcprof got too little of a "
               "CPU. Some stacks are [lost], but no time is. A lower -f avoids it.");
    for (size_t i = 0; i < watch->processes->len; i++)
        ((WatchedProcess *)watch->processes->pdata[i])->memory.code.lacks_records = true;
}
