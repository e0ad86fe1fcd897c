#include "unwind/rows.h"

#include "base/clock.h"
#include "unwind/go_rows.h"
#include "unwind/sections.h"
#include "unwind/unwind.h"

enum {
    MAX_ROWS = 1 << 17, /* for each module; about 20 MiB */
    FEW_ROWS = 1000,
    MAX_SEARCHED_FILE_SIZE = 64 << 20,
};

/* Most addresses are sampled only once, and their rows would pile up for as long as wcprof runs. */
static const int64_t LIFE_NS = 30 * NS_PER_S;

typedef struct {
    EntryTable *entries;
    GoTable go;
    GHashTable *rows;
    GHashTable *escapes; /* row_escapes, by the start of the function */
    int64_t emptied_ns;
} Tables;

static void row_free(void *data)
{
    Row *row = data;
    g_free(row->program);
    g_free(row);
}

static void tables_free(void *data)
{
    Tables *tables = data;
    entry_table_free(tables->entries);
    g_hash_table_unref(tables->rows);
    g_hash_table_unref(tables->escapes);
    g_free(tables);
}

static Tables *tables_of(Module *module)
{
    Tables *tables = module_data(module, MODULE_UNWIND_DATA);
    if (!tables) {
        tables = g_new(Tables, 1);
        *tables = (Tables){entry_table_new(module), go_table_read(module),
                           g_hash_table_new_full(NULL, NULL, NULL, row_free),
                           g_hash_table_new(NULL, NULL), clock_now_ns()};
        module_set_data(module, MODULE_UNWIND_DATA, tables, tables_free);
    }
    return tables;
}

GoTable go_table_open(Module *module)
{
    return tables_of(module)->go;
}

static RowKind describe_entry(const UnwindEntry *entry, const Code *code, uint64_t address,
                              Row *row, RuleSet *rules)
{
    static const RowKind kinds[] = {[CFI_CORRUPT] = ROW_BROKEN,
                                    [CFI_OUTERMOST] = ROW_OUTERMOST,
                                    [CFI_RULES] = ROW_RULES,
                                    [CFI_THROWING] = ROW_RULES,
                                    [CFI_PROGRAM] = ROW_PROGRAM};
    row->start = entry->start;
    row->end = entry->end;
    CfiResult result = cfi_decode(entry, address, rules, &row->program);
    /* Up to 2.22, glibc waits for a mutex in such a stub. */
    row->interrupted = row->program && cfi_program_jumps_back(row->program);
    if ((result == CFI_THROWING && arch_installs_handler(code, row->pc)) ||
        (rules->kept & register_bit(REGISTER_FP) && !row->after_call &&
         arch_has_replaced_fp(code, row->start, row->pc)))
        return ROW_BROKEN;
    return !rules->count || arch_correct_rules(code, row->pc, rules) ? kinds[result] : ROW_BROKEN;
}

/* Asks each source in turn, the most exact first. */
static RowKind describe(Module *module, const Code *code, bool behind, Row *row, RuleSet *rules)
{
    Tables *tables = tables_of(module);
    uint64_t pc = row->pc, address = pc - behind;
    if (arch_signal_rules(code, pc, rules)) {
        row->planted = row->interrupted = true;
        return ROW_RULES;
    }
    if (arch_ends_stack(code, pc)) {
        row->planted = !row->after_call;
        return ROW_OUTERMOST;
    }
    GoFrame frame;
    if (go_table_find(&tables->go, address, &frame))
        return go_row_describe(&frame, code, row, rules);
    UnwindEntry entry;
    if (entry_table_find(tables->entries, address, &entry))
        return describe_entry(&entry, code, address, row, rules);
    if (arch_starts_program(code, module_entry_point(module), address))
        return ROW_OUTERMOST;
    return arch_trace_rules(code, pc, behind && row->after_call, rules) ? ROW_RULES : ROW_UNKNOWN;
}

static Row *row_new(Module *module, uint64_t pc, bool behind)
{
    Code code = module_code(module, pc - behind);
    Instruction call = arch_call_before(&code, pc);
    Row row = {
        .after_call = call.operation == OP_CALL,
        .after_syscall = arch_follows_syscall(&code, pc),
        .starts_thread = arch_starts_thread(&code, pc),
        .call_kind = call.target,
        .call_target = call.value,
        .pc = pc,
    };
    RuleSet rules = {0};
    row.kind = describe(module, &code, behind, &row, &rules);
    row.rule_count = rules.count;
    row.kept = rules.kept;
    Row *copy = g_malloc(sizeof row + rules.count * sizeof(Rule));
    *copy = row;
    memcpy(copy->rules, rules.rules, rules.count * sizeof(Rule));
    return copy;
}

Row *row_at(Module *module, uint64_t pc, bool behind)
{
    GHashTable *rows = tables_of(module)->rows;
    void *key = GSIZE_TO_POINTER(pc << 1 | behind);
    Row *row = g_hash_table_lookup(rows, key);
    if (!row) {
        row = row_new(module, pc, behind);
        g_hash_table_insert(rows, key, row);
    }
    return row;
}

void rows_trim(Module *module)
{
    Tables *tables = tables_of(module);
    unsigned count = g_hash_table_size(tables->rows);
    if (count > MAX_ROWS || (count > FEW_ROWS && clock_now_ns() > tables->emptied_ns + LIFE_NS)) {
        g_hash_table_remove_all(tables->rows);
        tables->emptied_ns = clock_now_ns();
    }
}

FrameSize row_frame_size(Row *row, Module *module)
{
    if (!row->sized) {
        Code code = module_code(module, row->start);
        row->frame_size = arch_frame_size(&code, row->start, row->end, row->pc);
        row->sized = true;
    }
    return row->frame_size;
}

RegisterMask row_restored(Row *row, Module *module)
{
    if (!row->scanned && !row->after_call) {
        Code code = module_code(module, row->pc);
        row->restored = arch_restored_registers(&code, row->start, row->end, row->pc);
    }
    row->scanned = true;
    return row->restored;
}

/* Data, relocations and exported symbols all hold an address as a whole word. */
static bool file_refers_to(Module *module, uint64_t address)
{
    const GArray *segments = module_file(module)->segments;
    size_t searched = 0;
    for (size_t i = 0; i < segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(segments, GElf_Phdr, i);
        if (segment->p_type != PT_LOAD)
            continue;
        Code code = module_code(module, segment->p_vaddr);
        searched += code.size + 1;
        if (searched > MAX_SEARCHED_FILE_SIZE ||
            (code.size && memmem(code.bytes, code.size, &address, sizeof address)) ||
            (segment->p_flags & PF_X && arch_refers_to(&code, address)))
            return true;
    }
    return false;
}

bool row_escapes(const Row *row, Module *module)
{
    if (!row->start)
        return true;
    GHashTable *known = tables_of(module)->escapes;
    void *key = GSIZE_TO_POINTER(row->start), *escapes;
    if (!g_hash_table_lookup_extended(known, key, NULL, &escapes)) {
        escapes = GINT_TO_POINTER(file_refers_to(module, row->start));
        g_hash_table_insert(known, key, escapes);
    }
    return escapes;
}

static bool ends_function(void *module, uint64_t address)
{
    UnwindEntry entry;
    return entry_table_find(tables_of(module)->entries, address - 1, &entry) &&
           entry.end == address;
}

Reach row_calls(Row *row, Module *module, const Row *callee)
{
    if (callee && callee->start == row->call_target)
        return REACH_SURELY;
    uint64_t goal = !callee ? UINT64_MAX : callee->start ? callee->start : callee->pc;
    if (row->asked != goal) {
        Code code = module_code(module, row->call_target);
        row->answer =
            arch_reaches(&code, row->call_target, goal, (FunctionEnds){ends_function, module});
        row->asked = goal;
    }
    return row->answer;
}

SlotTarget row_link(Row *row, Module *module)
{
    if (!row->linked)
        row->link = elf_slot_target(module_file(module), row->call_target);
    row->linked = true;
    return row->link;
}

bool row_imports(Row *row, Module *module, const Row *callee, Module *callee_module)
{
    if (row->call_kind == TARGET_DIRECT || row->call_kind == TARGET_COMPUTED || !callee->start)
        return false;
    row_link(row, module);
    return row->link.name
               ? elf_exports_at(module_file(callee_module), row->link.name, callee->start)
               : module == callee_module && row->link.address == callee->start;
}

bool unwind_function_start(Module *module, uint64_t address, uint64_t *start)
{
    Tables *tables = tables_of(module);
    UnwindEntry entry;
    GoFrame frame;
    if (entry_table_find(tables->entries, address, &entry))
        *start = entry.start;
    else if (go_table_find(&tables->go, address, &frame))
        *start = frame.start;
    else
        return false;
    return true;
}
