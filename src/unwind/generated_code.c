#include "unwind/generated_code.h"

#include "arch/code.h"
#include "base/clock.h"
#include "isolate/remote_memory.h"

enum {
    BYTES_BEFORE = 4 << 10,
    BYTES_READ = 16 << 10,
    MAX_ROWS = 1 << 14, /* for each process; about 3 MiB */
};

/* A JIT reuses addresses without notice, so rows and processes are forgotten after a while. */
static const int64_t ROW_LIFETIME_NS = 2 * NS_PER_S;
static const int64_t IDLE_LIFETIME_NS = 10 * NS_PER_S;

typedef struct {
    const Image *image; /* only to tell one program from the next */
    RemoteMemory *memory;
    GHashTable *rows;
    int64_t used_ns;
} ProcessRows;

struct GeneratedCode {
    GHashTable *processes; /* by pid */
    uint8_t bytes[BYTES_READ];
};

static void process_free(void *data)
{
    g_autofree ProcessRows *process = data;
    remote_memory_free(process->memory);
    g_hash_table_unref(process->rows);
}

GeneratedCode *generated_code_new(void)
{
    GeneratedCode *cache = g_new(GeneratedCode, 1);
    cache->processes = g_hash_table_new_full(NULL, NULL, NULL, process_free);
    return cache;
}

void generated_code_free(GeneratedCode *cache)
{
    g_hash_table_unref(cache->processes);
    g_free(cache);
}

static gboolean is_idle(G_GNUC_UNUSED void *pid, void *process, void *now_ns)
{
    return *(int64_t *)now_ns - ((ProcessRows *)process)->used_ns > IDLE_LIFETIME_NS;
}

static ProcessRows *rows_of(GeneratedCode *cache, const Image *image, int64_t now_ns)
{
    ProcessRows *process = g_hash_table_lookup(cache->processes, GINT_TO_POINTER(image->pid));
    if (!process || process->image != image) {
        g_hash_table_foreach_remove(cache->processes, is_idle, &now_ns);
        process = g_new(ProcessRows, 1);
        *process = (ProcessRows){image, remote_memory_new(image->pid),
                                 g_hash_table_new_full(NULL, NULL, NULL, g_free), 0};
        g_hash_table_insert(cache->processes, GINT_TO_POINTER(image->pid), process);
    }
    if (g_hash_table_size(process->rows) > MAX_ROWS)
        g_hash_table_remove_all(process->rows);
    process->used_ns = now_ns;
    return process;
}

static GeneratedRow describe(const Code *code, uint64_t pc, bool behind)
{
    GeneratedRow row = {
        .is_read = true,
        .after_call = arch_call_before(code, pc).operation == OP_CALL,
        .uses_fp = arch_uses_fp(code, pc),
    };
    if (!arch_trace_rules(code, pc, behind && row.after_call, &row.rules) && !behind)
        arch_edge_rules(code, pc, &row.rules);
    return row;
}

const GeneratedRow *generated_row_at(GeneratedCode *cache, const Image *image,
                                     const CodeRange *range, uint64_t pc, bool behind,
                                     size_t *reads_left)
{
    int64_t now_ns = clock_now_ns();
    ProcessRows *process = rows_of(cache, image, now_ns);
    void *key = GSIZE_TO_POINTER(pc << 1 | behind);
    GeneratedRow *row = g_hash_table_lookup(process->rows, key);
    if (!row)
        g_hash_table_insert(process->rows, key, row = g_new0(GeneratedRow, 1));
    if ((row->read_ns && now_ns - row->read_ns < ROW_LIFETIME_NS) || !*reads_left)
        return row;
    --*reads_left;
    uint64_t start = pc - MIN(pc - range->start, BYTES_BEFORE);
    RemoteRead read = {start, MIN(range->end - start, BYTES_READ), cache->bytes, 0};
    remote_memory_read_many(process->memory, &read, 1);
    /* What was read last still serves the final samples of a process that has exited. */
    if (start + read.copied > pc - behind)
        *row = describe(&(Code){start, read.copied, cache->bytes}, pc, behind);
    row->read_ns = now_ns;
    return row;
}
