#include "capture/perf/record.h"

#include "arch/perf.h"

#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <time.h>

struct perf_event_attr perf_record_attributes(bool kernel_frames)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = PERF_TYPE_SOFTWARE,
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD |
                       PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = arch_perf_register_mask(),
        .sample_stack_user = PERF_STACK_SIZE,
        .exclude_callchain_user = true,
        .exclude_callchain_kernel = !kernel_frames,
        .sample_id_all = true,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
        .disabled = true,
    };
}

size_t perf_origin_offset(const struct perf_event_header *header)
{
    return header->type == PERF_RECORD_SAMPLE ? sizeof *header : header->size - sizeof(PerfOrigin);
}

typedef struct {
    const uint64_t *at, *end;
} Words;

/* NULL if there are not so many. */
static const uint64_t *take(Words *words, uint64_t count)
{
    if (!words->at || count > (uint64_t)(words->end - words->at))
        return words->at = NULL;
    words->at += count;
    return words->at - count;
}

static uint64_t take_word(Words *words)
{
    const uint64_t *word = take(words, 1);
    return word ? *word : 0;
}

static bool decode_sample(Words words, bool in_kernel, PerfSample *sample)
{
    take(&words, sizeof(PerfOrigin) / sizeof(uint64_t));
    *sample = (PerfSample){.period_ns = take_word(&words), .in_kernel = in_kernel};
    uint64_t depth = take_word(&words);
    const uint64_t *calls = take(&words, depth);
    if (calls && depth) /* the first only says that they are the kernel's */
        sample->kernel_calls = (KernelCalls){calls + 1, depth - 1};
    uint64_t abi = take_word(&words);
    if (abi == PERF_SAMPLE_REGS_ABI_NONE)
        return words.at;
    const uint64_t *values = take(&words, __builtin_popcountll(arch_perf_register_mask()));
    uint64_t room = take_word(&words);
    const uint64_t *stack = take(&words, room / sizeof *stack);
    uint64_t size = room ? take_word(&words) : 0;
    if (!words.at || size > room / sizeof *stack * sizeof *stack)
        return false;
    sample->user = abi == PERF_SAMPLE_REGS_ABI_64 ? PERF_USER_NATIVE : PERF_USER_FOREIGN;
    sample->is_full = size == room;
    Snapshot *snapshot = &sample->snapshot;
    snapshot->registers = arch_perf_registers(values);
    snapshot->in_syscall = in_kernel && arch_perf_is_in_syscall(values);
    snapshot->parts[0] =
        (MemoryCopy){snapshot->registers.value[REGISTER_SP], size, (const uint8_t *)stack};
    return true;
}

/* The text that fills the rest of a record, or NULL. */
static const char *take_text(Words words)
{
    return words.at && memchr(words.at, 0, (words.end - words.at) * sizeof *words.at)
               ? (const char *)words.at
               : NULL;
}

static bool decode_mapping(Words words, Mapping *mapping)
{
    const struct {
        uint32_t pid, tid;
        uint64_t start, size, offset;
        uint32_t major, minor;
        uint64_t inode, generation;
        uint32_t protection, flags;
    } *body = (const void *)take(&words, sizeof *body / sizeof(uint64_t));
    const char *path = take_text(words);
    if (!path || body->start + body->size <= body->start)
        return false;
    *mapping = (Mapping){
        .start = body->start,
        .end = body->start + body->size,
        .offset = body->inode ? body->offset : 0,
        .device = makedev(body->major, body->minor),
        .inode = body->inode,
        .readable = body->protection & PROT_READ,
        .writable = body->protection & PROT_WRITE,
        .executable = body->protection & PROT_EXEC,
        .shared = body->flags & MAP_SHARED,
        .path = g_str_equal(path, "//anon") ? "" : path,
    };
    return true;
}

void perf_record_decode(const struct perf_event_header *header, PerfRecord *record)
{
    Words words = {(const uint64_t *)(header + 1),
                   (const uint64_t *)header + MAX(header->size / sizeof(uint64_t), 1)};
    bool in_kernel = (header->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
    const uint32_t *ids;
    record->kind = PERF_OTHER;
    switch (header->type) {
    case PERF_RECORD_SAMPLE:
        if (decode_sample(words, in_kernel, &record->sample))
            record->kind = PERF_SAMPLE;
        break;
    case PERF_RECORD_MMAP2:
        if (decode_mapping(words, &record->mapping))
            record->kind = PERF_MAPPING;
        break;
    case PERF_RECORD_COMM:
        ids = (const uint32_t *)take(&words, 1); /* process and thread */
        if ((record->name = take_text(words))) {
            record->kind = header->misc & PERF_RECORD_MISC_COMM_EXEC ? PERF_EXEC : PERF_RENAME;
            record->id = (pid_t)ids[1];
        }
        break;
    case PERF_RECORD_FORK:
        ids = (const uint32_t *)take(&words, 2); /* process, its parent, thread, its parent */
        if (ids && ids[0] == ids[2]) {
            record->kind = PERF_FORK;
            record->id = (pid_t)ids[0];
        }
        break;
    default:
        break;
    }
}
