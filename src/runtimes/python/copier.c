#include "runtimes/python/copier.h"

#include "base/hash.h"
#include "runtimes/python/chain.h"
#include "runtimes/python/locks.h"
#include "runtimes/python/objects.h"
#include "runtimes/python/threads.h"

#include <unistd.h>

enum {
    WORD = sizeof(uint64_t),
    LONGEST_NAME = 512,
    LONGEST_FILE = 4096,
    LONGEST_LINES = 128 << 10,
    LINE_BYTES_PER_CODE_BYTE = 6, /* at most, but for absurd tables */
    LARGEST_FRAME = sizeof(CopiedFrame) + LONGEST_NAME + LONGEST_FILE + LONGEST_LINES,
    COPY_SIZE = MAX_RUNTIME_COPY_SIZE - HEAP_STORE_SIZE,
    RECENT_SIZE = 64,
    JOIN_DEPTH = 2,
    OLD_CODE_FLAGS = 36, /* the offset of co_flags before 3.11 */
};

/* For python_field. */
enum {
    BYTES_SIZE = 0,
    BYTES_DATA = 2,
    CODE_FLAGS = 4,
};

typedef struct {
    PythonLayout layout;
    uint64_t last_found; /* the one thing that a copy changes; see thread_find_state */
} Plan;

G_STATIC_ASSERT(sizeof(Plan) <= sizeof((RuntimeCopier *)NULL)->layout);
G_STATIC_ASSERT(sizeof(ThreadHint) <= sizeof(RuntimeHint));

typedef struct {
    Heap heap;
    Chain chain;
    CopyHeader header;
    uint8_t *out;
    size_t used;
    uint64_t last_file;
    uint16_t recent[RECENT_SIZE]; /* frames by the hash of their instruction */
} Copy;

static uint16_t find_repeat(Copy *copy, size_t index)
{
    const ChainFrame *frame = &copy->chain.frames[index];
    uint16_t *slot = &copy->recent[hash_add(frame->code, frame->instruction) % RECENT_SIZE];
    const ChainFrame *earlier = &copy->chain.frames[*slot];
    if (*slot < index && earlier->code == frame->code && earlier->instruction == frame->instruction)
        return *slot;
    *slot = (uint16_t)index;
    return REPEATS_NONE;
}

static uint32_t copy_lines(Heap *heap, uint64_t table, int32_t bytecode_offset, uint8_t *out)
{
    uint64_t size = heap_word(heap, python_field(heap->layout, table, BYTES_SIZE));
    uint64_t needed = ((uint64_t)MAX(bytecode_offset, 0) + 16) * LINE_BYTES_PER_CODE_BYTE;
    size = MIN(MIN(size, needed), LONGEST_LINES);
    return heap_read(heap, python_field(heap->layout, table, BYTES_DATA), out, size) ? size : 0;
}

static bool copy_code(Copy *copy, const ChainFrame *frame, CopiedFrame *copied, uint8_t *out)
{
    Heap *heap = &copy->heap;
    const PythonLayout *layout = heap->layout;
    uint64_t code = frame->code, file = heap_word(heap, code + layout->at.code_file);
    int64_t offset = chain_bytecode_offset(heap, frame);
    copied->bytecode_offset = offset >= -2 && offset < INT32_MAX ? (int32_t)offset : INT32_MAX;
    copied->first_line = heap_int(heap, code + layout->at.code_first_line);
    copied->code_flags = heap_int(
        heap, layout->minor < 11 ? code + OLD_CODE_FLAGS : python_field(layout, code, CODE_FLAGS));
    copied->name_size =
        string_read(heap, heap_word(heap, code + layout->at.code_name), (char *)out, LONGEST_NAME);
    out += copied->name_size;
    if (!file || file != copy->last_file) {
        copied->file_size = string_read(heap, file, (char *)out, LONGEST_FILE);
        if (!copied->file_size)
            return false;
    }
    copy->last_file = file;
    copied->lines_size = copy_lines(heap, heap_word(heap, code + layout->at.code_lines),
                                    copied->bytecode_offset, out + copied->file_size);
    return copied->name_size;
}

/* Before 3.11 a name has no class. */
static bool is_method(const Copy *copy, const char *name, const char *qualified)
{
    return !strcmp(name, copy->heap.layout->minor < 11 ? strchr(qualified, '.') + 1 : qualified);
}

/* In some of the threading module's methods, `self` is the thread or what it waits for. */
static void note_self(Copy *copy, size_t index, const char *name, ThreadHint *hint)
{
    Heap *heap = &copy->heap;
    CopyHeader *header = &copy->header;
    const ChainFrame *frame = &copy->chain.frames[index];
    if (index == copy->chain.depth - 1 && is_method(copy, name, "Thread._bootstrap"))
        hint->thread_object = chain_self(heap, frame);
    if (header->futex && !index && is_method(copy, name, "Condition.wait"))
        header->condition = chain_self(heap, frame);
    if (header->futex && index < JOIN_DEPTH && is_method(copy, name, "Thread.join"))
        header->joined = object_small_int(
            heap, heap_word(heap, object_find_slot(heap, chain_self(heap, frame), "_native_id")));
}

static CopyOutcome copy_frames(Copy *copy, ThreadHint *hint)
{
    if (!chain_follow(&copy->heap, hint->state, &copy->chain))
        return COPY_BROKEN;
    memset(copy->recent, 0, sizeof copy->recent);
    copy->last_file = 0;
    for (size_t i = 0; i < copy->chain.depth; i++) {
        if (copy->used + LARGEST_FRAME > COPY_SIZE)
            return COPY_CUT;
        const ChainFrame *frame = &copy->chain.frames[i];
        CopiedFrame copied = {frame->evaluator, .repeats = find_repeat(copy, i)};
        uint8_t *rest = copy->out + copy->used + sizeof copied;
        if (copied.repeats == REPEATS_NONE) {
            if (!copy_code(copy, frame, &copied, rest))
                return COPY_BROKEN;
            note_self(copy, i, (char *)rest, hint);
        }
        memcpy(copy->out + copy->used, &copied, sizeof copied);
        copy->used += sizeof copied + copied.name_size + copied.file_size + copied.lines_size;
        copy->header.depth++;
    }
    return copy->chain.is_cut ? COPY_CUT : copy->chain.depth ? COPY_WHOLE : COPY_NO_FRAMES;
}

/* A thread that runs Python has return addresses into the interpreter on its stack. */
static bool is_in_interpreter(const void *plan, const Snapshot *snapshot)
{
    const PythonLayout *layout = &((const Plan *)plan)->layout;
    uint64_t word = snapshot->registers.value[REGISTER_PC];
    bool found = interval_holds(layout->code, word);
    for (const MemoryCopy *part = snapshot->parts; part < snapshot->parts + SNAPSHOT_PARTS; part++)
        for (uint64_t at = part->address; !found && copy_read(part, at, &word); at += WORD)
            found = interval_holds(layout->code, word);
    return found;
}

static size_t copy_thread(const void *shared, const CopySource *source, uint8_t *out)
{
    /* Just before a stop, a copy with no registers may be asked for, to warm the caches. Ours would
     * take longer than the stop takes to arrive. */
    if (!source->snapshot->registers.known)
        return 0;
    Plan *plan = (Plan *)shared;
    Copy copy;
    heap_init(&copy.heap, &plan->layout, source, out + COPY_SIZE);
    copy.header = (CopyHeader){.futex = lock_futex(source->snapshot)};
    copy.out = out;
    copy.used = sizeof copy.header;
    ThreadHint hint;
    memcpy(&hint, source->hint, sizeof hint);

    bool may_run_python =
        hint.state || !source->snapshot->parts[0].size || is_in_interpreter(plan, source->snapshot);
    bool has_state = may_run_python && thread_find_state(&copy.heap, &hint, &plan->last_found);
    if (has_state) {
        copy.header.outcome = copy_frames(&copy, &hint);
        thread_read_name(&copy.heap, &hint, copy.header.thread_name,
                         sizeof copy.header.thread_name);
    } else {
        hint.state = 0;
    }
    if (copy.header.futex && may_run_python)
        copy.header.lock = lock_find(&copy.heap, hint.state, copy.header.futex);
    hint.awaited_lock = copy.header.lock;
    memcpy(source->hint, &hint, sizeof hint);
    memcpy(out, &copy.header, sizeof copy.header);
    return copy.used;
}

static uint64_t awaited_lock(const void *plan, const CopySource *source, const Syscall *call)
{
    (void)plan, (void)call;
    ThreadHint hint;
    memcpy(&hint, source->hint, sizeof hint);
    return lock_has_holder(hint.awaited_lock) ? hint.awaited_lock : 0;
}

static bool read_word(void *memory_fd, uint64_t address, uint64_t *word)
{
    return pread(*(int *)memory_fd, word, sizeof *word, (off_t)address) == sizeof *word;
}

static pid_t find_holder(const void *plan, int memory_fd, uint64_t lock,
                         G_GNUC_UNUSED const RuntimeHint *hint)
{
    pid_t holder = lock_holder(&((const Plan *)plan)->layout, lock, read_word, &memory_fd);
    return MAX(holder, 0);
}

RuntimeCopier python_copier(const PythonLayout *layout)
{
    RuntimeCopier copier = {
        .copy = copy_thread,
        .needs_stop = is_in_interpreter,
        .awaited_lock = awaited_lock,
        .lock_holder = find_holder,
    };
    memcpy(copier.layout, &(Plan){.layout = *layout}, sizeof(Plan));
    return copier;
}
