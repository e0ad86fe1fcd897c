#include "unwind/go_table.h"

#include "unwind/sections.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

enum {
    FLAG_TOP_FRAME = 1,
    FLAG_WRITES_SP = 2,
};

static const struct {
    const char *name;
    GoKind kind;
} special_functions[] = {
    /* These two park the goroutine and never return: the scheduler's stack begins here. */
    {"runtime.mcall", GO_OUTERMOST},
    {"runtime.morestack", GO_OUTERMOST},
    {"runtime.systemstack", GO_ENTERS_SYSTEM_STACK},
    {"runtime.clone", GO_STARTS_THREAD},
    {"runtime.sigtramp", GO_ORDINARY}, /* the runtime stops here, but we can pass a signal frame */
    {"runtime.asyncPreempt", GO_INJECTED},
    {"runtime.sigpanic", GO_INJECTED},
};

GoTable go_table_open(Module *module)
{
    Reader all = module_section(module, ".gopclntab");
    if (all.failed)
        all = module_section(module, ".data.rel.ro.gopclntab");
    Reader header = all;
    uint32_t magic = reader_unsigned(&header, 8);
    if (magic != MAGIC_1_18 && magic != MAGIC_1_20)
        return (GoTable){0};

    GoTable table = {.flags_offset = magic == MAGIC_1_18 ? 37 : 41};
    table.count = reader_unsigned(&header, 8);
    reader_take(&header, 8); /* the number of files */
    table.text = reader_unsigned(&header, 8);
    table.names = reader_from(all, reader_unsigned(&header, 8));
    reader_take(&header, 16); /* the tables of units and files */
    table.values = reader_from(all, reader_unsigned(&header, 8));
    table.functions = reader_from(all, reader_unsigned(&header, 8));
    if (!table.text)
        table.text = module_section(module, ".text").address;
    return table.count < table.functions.left / 8 ? table : (GoTable){0};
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

/* The values are pairs: a change of the value, in zigzag form, and for how many bytes it holds. */
static bool find_value(Reader values, uint64_t offset, int32_t *result)
{
    uint32_t value = -1;
    for (uint64_t end = 0; end <= offset;) {
        uint32_t change = reader_leb128(&values, false);
        uint64_t length = reader_leb128(&values, false);
        if (!change || !length)
            return false;
        value += change >> 1 ^ -(change & 1);
        end += length;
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
    Reader function = reader_from(table->functions, field(table->functions, low * 8 + 4, 4));
    frame->start = function_start(table, low);
    frame->name = reader_from(table->names, field(function, 4, 4));
    frame->kind = kind_of(table, function, frame->name);
    uint32_t sizes = field(function, 16, 4);
    return sizes && find_value(reader_from(table->values, sizes), address - frame->start,
                               &frame->frame_size);
}
