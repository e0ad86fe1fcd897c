#include "symbols/go_lines.h"

#include "symbols/go_version.h"
#include "unwind/sections.h"

/* Offsets in the runtime's pcHeader and _func, and indexes of a function's further tables. */
enum {
    HEADER_UNITS = 40,
    HEADER_FILES = 48,
    FUNCTION_FILES = 20,
    FUNCTION_LINES = 24,
    FUNCTION_TABLE_COUNT = 28,
    FUNCTION_UNIT = 32,
    FUNCTION_START_LINE = 36,
    TABLE_OF_INLINES = 2,
    DATA_OF_INLINES = 3,
};

enum {
    OLDEST_MINOR = 18,
    NEWEST_MINOR = 26,
    MAX_INLINES = 256,
};

/* Go 1.20 changed these. */
struct GoLineLayout {
    unsigned module_function_data, function_size, call_size, call_name, call_address;
    bool has_start_lines;
};
static const GoLineLayout OLD_LAYOUT = {304, 40, 20, 12, 16, false};
static const GoLineLayout NEW_LAYOUT = {320, 44, 16, 4, 8, true};

static uint64_t number_at(Reader reader, uint64_t offset, size_t size)
{
    reader = reader_from(reader, offset);
    return reader_unsigned(&reader, size);
}

/* The runtime's moduledata begins with pointers to the table and to its names. */
static Reader find_function_data(Module *module, const GoLines *lines)
{
    Reader data = module_section(module, ".go.module");
    if (data.failed)
        data = module_section(module, ".noptrdata");
    for (; data.left; reader_take(&data, 8))
        if (number_at(data, 0, 8) == lines->table.all.address &&
            number_at(data, 8, 8) == lines->table.names.address)
            return module_reader(module, number_at(data, lines->layout->module_function_data, 8));
    return (Reader){.failed = true};
}

GoLines go_lines_open(Module *module)
{
    GoLines lines = {go_table_open(module), .function_data.failed = true};
    int minor = go_minor_version(module_file(module));
    if (!lines.table.count || minor < OLDEST_MINOR || minor > NEWEST_MINOR)
        return lines;
    Reader all = lines.table.all;
    lines.layout = minor < 20 ? &OLD_LAYOUT : &NEW_LAYOUT;
    lines.units = reader_from(all, number_at(all, HEADER_UNITS, 8));
    lines.files = reader_from(all, number_at(all, HEADER_FILES, 8));
    lines.function_data = find_function_data(module, &lines);
    return lines;
}

/* -1 if the function's table at this field has none. */
static int32_t value_at(const GoLines *lines, Reader function, uint64_t field, uint64_t offset)
{
    int32_t value;
    uint32_t table = number_at(function, field, 4);
    return table && go_table_value(&lines->table, table, offset, &value) ? value : -1;
}

static const char *keep_string(NameCache *names, Reader strings, uint64_t offset)
{
    strings = reader_from(strings, offset);
    return name_cache_keep(names, reader_string(&strings) ?: "");
}

static SourceFrame frame_at(const GoLines *lines, Reader function, uint64_t offset,
                            NameCache *names)
{
    int32_t file = value_at(lines, function, FUNCTION_FILES, offset);
    int32_t line = value_at(lines, function, FUNCTION_LINES, offset);
    if (file < 0 || line < 0)
        return (SourceFrame){.file = ""};
    uint64_t path = number_at(lines->units, 4 * (number_at(function, FUNCTION_UNIT, 4) + file), 4);
    return (SourceFrame){.file = keep_string(names, lines->files, path), .line = line};
}

void go_lines_find(const GoLines *lines, uint64_t address, NameCache *names, GArray *frames)
{
    GoFrame found = {0};
    go_table_find(&lines->table, address, &found); /* it also fails for a frame of absurd size */
    if (lines->function_data.failed || !found.record.left)
        return;
    const GoLineLayout *layout = lines->layout;
    Reader function = found.record;
    uint64_t table_count = number_at(function, FUNCTION_TABLE_COUNT, 4);
    uint64_t data_field = layout->function_size + 4 * (table_count + DATA_OF_INLINES);
    Reader calls = reader_from(lines->function_data, number_at(function, data_field, 4));
    uint64_t offset = address - found.start, inlines = layout->function_size + 4 * TABLE_OF_INLINES;
    for (int depth = 0; depth < MAX_INLINES && table_count > TABLE_OF_INLINES; depth++) {
        int32_t index = value_at(lines, function, inlines, offset);
        if (index < 0)
            break;
        Reader call = reader_from(calls, (uint64_t)index * layout->call_size);
        SourceFrame frame = frame_at(lines, function, offset, names);
        frame.name = frame.system_name =
            keep_string(names, lines->table.names, number_at(call, layout->call_name, 4));
        frame.start_line = layout->has_start_lines ? number_at(call, 12, 4) & INT_MAX : 0;
        if (call.left < layout->call_size || !*frame.name) {
            g_array_set_size(frames, frames->len - depth);
            return;
        }
        g_array_append_val(frames, frame);
        offset = number_at(call, layout->call_address, 4);
    }
    SourceFrame frame = frame_at(lines, function, offset, names);
    frame.name = frame.system_name = keep_string(names, found.name, 0);
    if (layout->has_start_lines)
        frame.start_line = number_at(function, FUNCTION_START_LINE, 4) & INT_MAX;
    g_array_append_val(frames, frame);
}
