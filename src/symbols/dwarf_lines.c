#include "symbols/dwarf_lines.h"

#include "symbols/dwarf_ranges.h"

#include <limits.h>

enum {
    ROWS_PER_STRETCH = 64
};

typedef struct {
    const char *name;
    uint64_t directory;
    char *path; /* made when first needed */
} FileName;

/* The line program between two of its rows. */
typedef struct {
    size_t position;
    uint64_t address;
    uint32_t file, line;
    bool ends_sequence;
} LineState;

/* Rows are many and few are ever asked for. So only every so often is the program's state kept,
 * and a look-up runs it on from there. */
struct LineTable {
    const DwarfUnit *unit;
    DwarfFormat format;
    uint8_t instruction_size, line_range, opcode_base;
    int8_t line_base;
    Reader operand_counts, program;
    GArray *directories, *files; /* of FileName; the first directory is the unit's own */
    GArray *states;
    RangeIndex *stretches; /* to an index of `states` */
};

static void read_names_version_4(Reader *header, GArray *names, bool are_files)
{
    for (FileName file = {0}; (file.name = reader_string(header)) && *file.name;) {
        if (are_files) {
            file.directory = reader_uleb(header);
            reader_uleb(header); /* time */
            reader_uleb(header); /* size */
        }
        g_array_append_val(names, file);
    }
}

static void read_names_version_5(LineTable *table, Reader *header, GArray *names)
{
    unsigned field_count = reader_unsigned(header, 1);
    Reader first_field = *header;
    for (unsigned i = 0; i < 2 * field_count; i++)
        reader_uleb(header);
    uint64_t count = reader_uleb(header);
    for (count = MIN(count, header->left); count-- && !header->failed;) {
        FileName file = {0};
        Reader fields = first_field;
        for (unsigned i = 0; i < field_count && dwarf_file_spend(table->unit->file); i++) {
            uint64_t meaning = reader_uleb(&fields);
            DwarfValue value = dwarf_read_value(header, &table->format, reader_uleb(&fields));
            if (meaning == DW_LNCT_path)
                file.name = dwarf_value_string(table->unit, value);
            else if (meaning == DW_LNCT_directory_index)
                file.directory = value.number;
        }
        g_array_append_val(names, file);
    }
}

static bool read_header(LineTable *table, const DwarfEntry *root)
{
    DwarfFile *file = root->unit->file;
    Reader section = dwarf_file_at(file, SECTION_LINE, dwarf_number(root, AT_LINE_TABLE));
    table->program = dwarf_read_table(&section, &table->format);
    unsigned version = table->format.version;
    reader_take(&table->program, version >= 5 ? 2 : 0); /* the sizes of addresses and segments */
    uint64_t size = reader_unsigned(&table->program, table->format.offset_size);
    Reader header = reader_take(&table->program, size);
    if ((file->fuel -= header.left) <= 0)
        return false;

    table->instruction_size = reader_unsigned(&header, 1);
    reader_take(&header, version >= 4 ? 2 : 1); /* operations per instruction, default is_stmt */
    table->line_base = reader_signed(&header, 1);
    table->line_range = reader_unsigned(&header, 1);
    table->opcode_base = reader_unsigned(&header, 1);
    table->operand_counts = reader_take(&header, table->opcode_base - 1);
    if (version >= 5) {
        read_names_version_5(table, &header, table->directories);
        read_names_version_5(table, &header, table->files);
    } else {
        FileName own = {.name = dwarf_string(root, AT_DIRECTORY)};
        g_array_append_val(table->directories, own);
        g_array_set_size(table->files, 1); /* numbers begin at 1 */
        read_names_version_4(&header, table->directories, false);
        read_names_version_4(&header, table->files, true);
    }
    return !header.failed && table->line_range;
}

static void run_extended(Reader *program, LineState *state)
{
    Reader operation = reader_take(program, reader_uleb(program));
    unsigned opcode = reader_unsigned(&operation, 1);
    if (opcode == DW_LNE_set_address)
        state->address = reader_unsigned(&operation, MIN(operation.left, 8));
    state->ends_sequence = opcode == DW_LNE_end_sequence;
}

/* Runs one operation, and tells whether that made a row. */
static bool run_operation(const LineTable *table, Reader *program, LineState *state)
{
    unsigned opcode = reader_unsigned(program, 1);
    if (opcode >= table->opcode_base) {
        unsigned step = opcode - table->opcode_base;
        state->address += step / table->line_range * table->instruction_size;
        state->line += table->line_base + step % table->line_range;
        return true;
    }
    switch (opcode) {
    case 0:
        run_extended(program, state);
        return state->ends_sequence;
    case DW_LNS_advance_pc:
        state->address += reader_uleb(program) * table->instruction_size;
        break;
    case DW_LNS_const_add_pc:
        state->address += (255 - table->opcode_base) / table->line_range * table->instruction_size;
        break;
    case DW_LNS_fixed_advance_pc:
        state->address += reader_unsigned(program, 2);
        break;
    case DW_LNS_advance_line:
        state->line += reader_leb128(program, true);
        break;
    case DW_LNS_set_file:
        state->file = reader_uleb(program);
        break;
    default:
        for (unsigned count = table->operand_counts.next[opcode - 1]; count--;)
            reader_uleb(program);
    }
    return opcode == DW_LNS_copy;
}

static bool next_row(const LineTable *table, LineState *state)
{
    Reader program = reader_from(table->program, state->position);
    if (state->ends_sequence)
        *state = (LineState){.file = 1, .line = 1};
    while (program.left && dwarf_file_spend(table->unit->file))
        if (run_operation(table, &program, state)) {
            state->position = table->program.left - program.left;
            return true;
        }
    return false;
}

static void index_rows(LineTable *table)
{
    LineState state = {.ends_sequence = true}, first = state;
    uint64_t sequence_start = 0;
    for (size_t rows = 0; next_row(table, &state); rows++) {
        if (first.ends_sequence) {
            sequence_start = state.address;
        } else if (rows < ROWS_PER_STRETCH && !state.ends_sequence) {
            continue;
        } else if (code_was_kept(sequence_start, state.address)) {
            range_index_add(table->stretches, first.address, state.address, table->states->len);
            g_array_append_val(table->states, first);
        }
        first = state;
        rows = 0;
    }
    range_index_sort(table->stretches);
}

static void file_name_clear(void *data)
{
    g_free(((FileName *)data)->path);
}

LineTable *line_table_new(const DwarfEntry *root)
{
    LineTable *table = g_new(LineTable, 1);
    *table = (LineTable){
        .unit = root->unit,
        .format = root->unit->format,
        .directories = g_array_new(FALSE, TRUE, sizeof(FileName)),
        .files = g_array_new(FALSE, TRUE, sizeof(FileName)),
        .states = g_array_new(FALSE, FALSE, sizeof(LineState)),
        .stretches = range_index_new(),
    };
    g_array_set_clear_func(table->files, file_name_clear);
    if (shape_has(&root->shape, AT_LINE_TABLE) && read_header(table, root))
        index_rows(table);
    return table;
}

void line_table_free(LineTable *table)
{
    g_array_unref(table->directories);
    g_array_unref(table->files);
    g_array_unref(table->states);
    g_array_unref(table->stretches);
    g_free(table);
}

static void prepend_directory(const LineTable *table, GString *path, uint64_t number)
{
    const char *name = number < table->directories->len
                           ? g_array_index(table->directories, FileName, number).name
                           : NULL;
    if (name && *name && path->str[0] != '/')
        g_string_prepend_len(g_string_prepend_c(path, '/'), name, strnlen(name, PATH_MAX));
}

static char *full_path(const LineTable *table, const FileName *file)
{
    g_autoptr(GString) path = g_string_new_len(file->name, strnlen(file->name, PATH_MAX));
    if (file->directory)
        prepend_directory(table, path, file->directory);
    prepend_directory(table, path, 0);
    g_autofree char *tidy = g_canonicalize_filename(path->str, "/");
    return g_strdup(path->str[0] == '/' ? tidy : tidy + 1);
}

const char *line_table_file(LineTable *table, uint64_t number)
{
    FileName *file =
        number < table->files->len ? &g_array_index(table->files, FileName, number) : NULL;
    if (!file || !file->name)
        return "";
    if (!file->path)
        file->path = full_path(table, file);
    return file->path;
}

void line_table_find(LineTable *table, uint64_t address, const char **file, int *line)
{
    const AddressRange *stretch = range_index_find(table->stretches, address);
    if (!stretch)
        return;
    LineState row = g_array_index(table->states, LineState, stretch->value);
    for (LineState next = row; next_row(table, &next) && next.address <= address;)
        row = next;
    *file = line_table_file(table, row.file);
    *line = row.line & INT_MAX;
}
