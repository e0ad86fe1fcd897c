#include "unwind/go_table.h"

#include "arch/code.h"
#include "unwind/sections.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

enum {
    FLAG_TOP_FRAME = 1,
    FLAG_WRITES_SP = 2,
    /* Offsets in the record of a function. */
    FIELD_NAME = 4,
    FIELD_FRAME_SIZES = 16,
    /* How many functions are compared with the code, and how many of them may differ. */
    PROBES = 24,
    ODD_PROBES = 2,
    FUNCTION_ALIGNMENT = 16,
    MAX_CODE_BEFORE = 64 << 20,
};

static const struct {
    const char *name;
    GoKind kind;
} special_functions[] = {
    /* These two park the goroutine and never return: the scheduler's stack begins here. */
    {"runtime.mcall", GO_OUTERMOST},
    {"runtime.morestack", GO_OUTERMOST},
    {"runtime.systemstack", GO_ENTERS_SYSTEM_STACK},
    {"runtime.asmcgocall", GO_CALLS_C},
    {"runtime.clone", GO_STARTS_THREAD},
    {"runtime.sigtramp", GO_ORDINARY}, /* the runtime stops here, but we can pass a signal frame */
    {"runtime.asyncPreempt", GO_INJECTED},
    {"runtime.sigpanic", GO_INJECTED},
};

static bool is_magic(uint32_t word)
{
    return word == MAGIC_1_18 || word == MAGIC_1_20;
}

static uint32_t field(Reader record, uint64_t offset, size_t size)
{
    record = reader_from(record, offset);
    return reader_unsigned(&record, size);
}

static uint64_t function_start(const GoTable *table, uint64_t index)
{
    return table->text + field(table->functions, index * 8, 4);
}

static Reader function_record(const GoTable *table, uint64_t index)
{
    return reader_from(table->functions, field(table->functions, index * 8 + 4, 4));
}

/* Where the table says that a prologue first lowers SP, and by how much. */
typedef struct {
    uint64_t offset;
    int64_t size;
} Probe;

static size_t choose_probes(const GoTable *table, Probe probes[PROBES])
{
    size_t count = 0;
    for (uint64_t index = 0; index < table->count && count < PROBES; index++) {
        Reader function = function_record(table, index);
        Reader sizes = reader_from(table->values, field(function, FIELD_FRAME_SIZES, 4));
        bool starts_empty = reader_leb128(&sizes, false) == 2;
        uint64_t length = reader_leb128(&sizes, false), change = reader_leb128(&sizes, false);
        if (!starts_empty || !change || change & 1)
            continue;
        probes[count++] =
            (Probe){field(function, 0, 4) + length * CODE_ALIGNMENT, (int64_t)(change >> 1)};
        index = MAX(index, count * table->count / (2 * PROBES));
    }
    return count;
}

static bool fits_code(const Probe probes[PROBES], const Code *code, uint64_t text)
{
    size_t odd = 0;
    for (size_t i = 0; i < PROBES && odd <= ODD_PROBES; i++)
        odd += !arch_grew_frame(code, text + probes[i].offset, probes[i].size);
    return odd <= ODD_PROBES;
}

/* From Go 1.26 the table does not say where its code starts, and an external linker puts other code
 * first. So the start is where the prologues are as the table describes them. That also refuses a
 * table whose layout has changed. */
static uint64_t find_text(const GoTable *table, Module *module, uint64_t claimed)
{
    Probe probes[PROBES];
    if (choose_probes(table, probes) < PROBES)
        return 0;
    Reader section = module_section(module, ".text");
    Code code = {section.address, section.left, section.next};
    if (fits_code(probes, &code, claimed))
        return claimed;
    for (uint64_t at = 0; at < MIN(code.size, MAX_CODE_BEFORE); at += FUNCTION_ALIGNMENT)
        if (fits_code(probes, &code, code.address + at))
            return code.address + at;
    return 0;
}

static Reader find_table(Module *module)
{
    Reader all = module_section(module, ".gopclntab");
    if (all.failed)
        all = module_section(module, ".data.rel.ro.gopclntab");
    if (!all.failed || module_section(module, ".go.buildinfo").failed)
        return all;
    /* An external linker merges it with other data in a shared library or a PIE. */
    all = module_section(module, ".data.rel.ro");
    while (all.left &&
           !(is_magic(field(all, 0, 4)) && field(all, 4, 2) == 0 && field(all, 7, 1) == 8))
        reader_take(&all, 8);
    return all;
}

GoTable go_table_read(Module *module)
{
    Reader all = find_table(module), header = all;
    uint32_t magic = reader_unsigned(&header, 8);
    if (!is_magic(magic))
        return (GoTable){0};

    GoTable table = {.all = all, .flags_offset = magic == MAGIC_1_18 ? 37 : 41};
    table.count = reader_unsigned(&header, 8);
    reader_take(&header, 8); /* the number of files */
    uint64_t claimed_text = reader_unsigned(&header, 8);
    table.names = reader_from(all, reader_unsigned(&header, 8));
    reader_take(&header, 16); /* the tables of units and files */
    table.values = reader_from(all, reader_unsigned(&header, 8));
    table.functions = reader_from(all, reader_unsigned(&header, 8));
    if (table.count < table.functions.left / 8)
        table.text = find_text(&table, module, claimed_text);
    return table.text ? table : (GoTable){0};
}

/* The values are pairs: a change of the value, in zigzag form, and for how long it holds. */
bool go_table_value(const GoTable *table, uint32_t start, uint64_t offset, int32_t *result)
{
    Reader values = reader_from(table->values, start);
    uint32_t value = -1;
    for (uint64_t end = 0; end <= offset;) {
        uint32_t change = reader_leb128(&values, false);
        uint64_t length = reader_leb128(&values, false);
        if ((!change && end) || !length) /* only the first may leave the value as it is */
            return false;
        value += change >> 1 ^ -(change & 1);
        end += length * CODE_ALIGNMENT;
    }
    *result = value;
    return value < INT32_MAX / 2;
}

static GoKind kind_of(const GoTable *table, Reader function, Reader name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(special_functions); i++) {
        size_t size = strlen(special_functions[i].name) + 1;
        if (size <= name.left && memcmp(name.next, special_functions[i].name, size) == 0)
            return special_functions[i].kind;
    }
    uint8_t flags = field(function, table->flags_offset, 1);
    if (flags & FLAG_TOP_FRAME)
        return GO_OUTERMOST;
    return flags & FLAG_WRITES_SP ? GO_SWITCHES_STACK : GO_ORDINARY;
}

bool go_table_find(const GoTable *table, uint64_t address, GoFrame *frame)
{
    /* The index has one more item than there are functions, for the end of the last. */
    uint64_t low = 0, high = table->count;
    if (!high || address < function_start(table, low) || address >= function_start(table, high))
        return false;
    while (high - low > 1) {
        uint64_t middle = low + (high - low) / 2;
        if (function_start(table, middle) <= address)
            low = middle;
        else
            high = middle;
    }
    Reader function = function_record(table, low);
    frame->record = function;
    frame->start = function_start(table, low);
    frame->end = function_start(table, low + 1);
    frame->name = reader_from(table->names, field(function, FIELD_NAME, 4));
    frame->kind = kind_of(table, function, frame->name);
    uint32_t sizes = field(function, FIELD_FRAME_SIZES, 4);
    return sizes && go_table_value(table, sizes, address - frame->start, &frame->frame_size);
}
