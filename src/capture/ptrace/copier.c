#include "capture/ptrace/copier.h"

#include "arch/syscalls.h"
#include "base/fd.h"
#include "capture/ptrace/guard.h"
#include "capture/ptrace/open_files.h"

enum {
    MAX_LOOKS = 3,
    MAX_ABANDONED = 3, /* after that, a process's runtime is not read */
    UNKNOWN_WINDOW = 64 << 10,
    STACK_LIMIT = RING_SIZE / 4 * 3, /* the rest is kept for reports with no stack */
    /* Below this the sampler is not woken: it takes reports at its next tick. */
    BATCH_SIZE = RING_SIZE / 8,
};

typedef struct {
    Description *description;
    Maps maps;
    Memory memory; /* no more of it than a copy needs */
    WalkTables tables;
    int abandoned_copies;
} Process;

struct Copier {
    GHashTable *processes; /* by id; owns them */
    Process unknown;
    CopyPlan unknown_plan;
    unsigned descriptions;
    OpenFiles files;
    HeldWalker *walker;
    uint8_t buffer[COPY_BUFFER_SIZE];
};

static void process_free(void *process)
{
    g_free(((Process *)process)->description);
    g_free(process);
}

Copier *copier_new(void)
{
    Copier *copier = g_new0(Copier, 1);
    copier->processes = g_hash_table_new_full(NULL, NULL, NULL, process_free);
    copier->unknown_plan.window = UNKNOWN_WINDOW;
    copier->unknown.memory = (Memory){.maps = &copier->unknown.maps, .plan = &copier->unknown_plan};
    return copier;
}

void copier_describe(Copier *copier, pid_t pid, const Description *description)
{
    const Process *old = g_hash_table_lookup(copier->processes, GINT_TO_POINTER(pid));
    int abandoned_copies = old ? old->abandoned_copies : 0;
    if (!description || description->is_new_program)
        open_files_close(&copier->files, pid, OPEN_MEMORY);
    g_hash_table_remove(copier->processes, GINT_TO_POINTER(pid));
    if (!description)
        return;
    Process *process = g_new0(Process, 1);
    Description *own = process->description = g_memdup2(description, description->size);
    process->maps = (Maps){.count = own->mapping_count, .mappings = (Mapping *)(own + 1)};
    process->abandoned_copies = abandoned_copies;
    own->plan.copier = own->plan.copier && abandoned_copies < MAX_ABANDONED ? &own->copier : NULL;
    process->memory =
        (Memory){.maps = &process->maps, .plan = &own->plan, .stack_start = own->stack_start};
    process->tables =
        (WalkTables){&process->maps, (void *)(process->maps.mappings + own->mapping_count),
                     own->table_count, ++copier->descriptions};
    g_hash_table_insert(copier->processes, GINT_TO_POINTER(pid), process);
    if (own->table_count && !copier->walker)
        copier->walker = held_walker_new();
}

static Process *process_of(Copier *copier, const Request *request)
{
    Process *process = g_hash_table_lookup(copier->processes, GINT_TO_POINTER(request->pid));
    return process ? process : &copier->unknown;
}

typedef struct {
    const Memory *memory;
    CopySource source;
    uint8_t *buffer;
    Snapshot *snapshot;
    bool succeeded;
} CopyJob;

static void run_copy(void *context)
{
    CopyJob *job = context;
    job->succeeded = stack_copy_from(job->memory, &job->source, job->buffer, job->snapshot);
}

static bool copy_as(Copier *copier, Process *process, const Request *request, Report *report)
{
    int fd = open_files_get(&copier->files, request->pid, request->tid, OPEN_MEMORY);
    process->memory.fd = fd;
    CopyJob job = {
        &process->memory,
        {fd, request->tid, report->hints.thread_pointer, &report->hints.for_runtime,
         &report->snapshot},
        copier->buffer,
        .snapshot = &report->snapshot,
    };
    if (fd >= 0 && !guard_run(run_copy, &job) && ++process->abandoned_copies >= MAX_ABANDONED)
        process->memory.plan->copier = NULL;
    return job.succeeded;
}

static void copy(Copier *copier, const Request *request, Report *report)
{
    Process *process = process_of(copier, request);
    bool has_execed = report->call.number == SYS_execve || report->call.number == SYS_execveat;
    report->is_unfamiliar =
        has_execed || !memory_knows(&process->memory, &report->snapshot.registers);
    /* It may be another program by now. After vfork, the old memory would even live on. */
    if (report->is_unfamiliar)
        open_files_close(&copier->files, request->pid, OPEN_MEMORY);
    if (!has_execed && copy_as(copier, process, request, report)) {
        g_auto(Fd) maps_fd = -1;
        report->libraries =
            libraries_look(&process->memory, &maps_fd, request->tid, &report->snapshot);
        return;
    }
    report->is_unfamiliar = true;
    open_files_close(&copier->files, request->pid, OPEN_MEMORY);
    if (!copy_as(copier, &copier->unknown, request, report))
        report->kind = REPORT_NO_STACK;
}

void copier_copy_stopped(Copier *copier, const Request *request, const RawRegisters *raw,
                         Report *report)
{
    report->call = arch_syscall(raw);
    report->hints = request->hints;
    report->hints.thread_pointer = arch_thread_pointer(raw);
    report->snapshot = (Snapshot){.registers = arch_registers(raw),
                                  .in_syscall = report->call.number != NO_SYSCALL};
    if (arch_is_native(raw))
        copy(copier, request, report);
    else
        report->kind = REPORT_NO_STACK;
}

void copier_rehearse(Copier *copier, const Request *request)
{
    Report rehearsal = {.hints = request->hints};
    rehearsal.snapshot.registers.value[REGISTER_SP] = request->last_sp;
    copy_as(copier, process_of(copier, request), request, &rehearsal);
}

void copier_walk(Copier *copier, const Request *request, Report *report)
{
    if (copier->walker && report->kind == REPORT_STOPPED && !report->is_unfamiliar)
        report->walk =
            held_walker_walk(copier->walker, request->tid, &process_of(copier, request)->tables,
                             report->snapshot.in_syscall);
}

bool copier_read_sched(Copier *copier, const Request *request, SchedStat *sched)
{
    const char *text = open_files_read(&copier->files, request->pid, request->tid, OPEN_SCHEDSTAT);
    return text && proc_parse_schedstat(text, sched);
}

static bool locate(Copier *copier, const Request *request, SyscallStat *blocked)
{
    const char *text = open_files_read(&copier->files, request->pid, request->tid, OPEN_SYSCALL);
    return text && proc_parse_syscall(text, blocked);
}

/* Returns false if the thread ran meanwhile. */
static bool copy_blocked(Copier *copier, const Request *request, const SyscallStat *blocked,
                         Report *report)
{
    Report sample = {REPORT_BLOCKED, request->tid, .call = blocked->call, .hints = request->hints};
    sample.snapshot.registers = arch_blocked_registers(&blocked->call, blocked->sp, blocked->pc);
    sample.snapshot.in_syscall = blocked->call.number != NO_SYSCALL;
    SchedStat before = {0}, after = {0};
    SyscallStat still;
    copier_read_sched(copier, request, &before);
    copy(copier, request, &sample);
    if (!locate(copier, request, &still) || still.sp != blocked->sp || still.pc != blocked->pc ||
        (copier_read_sched(copier, request, &after) && after.run_ns != before.run_ns))
        return false;
    *report = sample;
    return true;
}

static bool is_in_same_wait(const Request *request, const SyscallStat *blocked)
{
    int number = blocked->call.number;
    return request->is_asleep && blocked->sp == request->last_sp &&
           (number == request->last_call || number == SYS_restart_syscall);
}

bool copier_needs_stop(Copier *copier, const Request *request, Report *report)
{
    for (int i = 0; i < MAX_LOOKS; i++) {
        SyscallStat blocked;
        if (!locate(copier, request, &blocked)) {
            report->kind = REPORT_REFUSED;
            return false;
        }
        if (blocked.running || is_in_same_wait(request, &blocked))
            return true;
        if (!blocked.pc || copy_blocked(copier, request, &blocked, report))
            return false;
    }
    return false;
}

static const void *append(uint8_t **tail, const void *bytes, size_t size)
{
    const void *copy = size ? memcpy(*tail, bytes, size) : NULL;
    *tail += size;
    return copy;
}

static bool queue_with_stack(Ring *ring, Report report)
{
    MemoryCopy *parts = report.snapshot.parts, *runtime = &report.snapshot.runtime;
    size_t walk_size = held_walk_size(report.walk), size = walk_size + runtime->size;
    for (size_t i = 0; i < SNAPSHOT_PARTS; i++)
        size += parts[i].size;
    Report *queued = ring_reserve(ring, sizeof report + size, size ? STACK_LIMIT : RING_SIZE);
    if (!queued)
        return false;
    uint8_t *tail = (uint8_t *)(queued + 1);
    report.walk = append(&tail, report.walk, walk_size);
    for (size_t i = 0; i < SNAPSHOT_PARTS; i++)
        parts[i].bytes = append(&tail, parts[i].bytes, parts[i].size);
    runtime->bytes = append(&tail, runtime->bytes, runtime->size);
    *queued = report;
    ring_commit(ring);
    return true;
}

void copier_send(Inbox *reports, Report *report)
{
    if (!queue_with_stack(reports->ring, *report)) {
        report->kind = REPORT_NO_STACK;
        report->snapshot = (Snapshot){0};
        report->walk = NULL;
        queue_with_stack(reports->ring, *report);
    }
    /* New mappings are best read while the process lives. */
    if (reports->wants_bell || report->is_unfamiliar || ring_used(reports->ring) > BATCH_SIZE)
        inbox_ring(reports);
}
