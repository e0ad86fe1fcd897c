#include "symbols/dwarf_unit.h"

#include <stdlib.h>

enum {
    MAX_SPECS = 64
};

DwarfUnit *dwarf_unit_new(DwarfFile *file, Reader *section)
{
    DwarfUnit unit = {.file = file, .offset = section->address};
    DwarfFormat *format = &unit.format;
    Reader header = dwarf_read_table(section, format);
    unsigned type = DW_UT_compile;
    if (format->version >= 5) {
        type = reader_unsigned(&header, 1);
        format->address_size = reader_unsigned(&header, 1);
    }
    unit.abbrev_offset = reader_unsigned(&header, format->offset_size);
    if (format->version < 5)
        format->address_size = reader_unsigned(&header, 1);
    if (type == DW_UT_skeleton || type == DW_UT_split_compile)
        unit.dwo_id = reader_unsigned(&header, 8);
    if (header.failed || type == DW_UT_type || type == DW_UT_split_type ||
        (format->address_size != 4 && format->address_size != 8))
        return NULL;
    unit.entries = header;

    DwarfUnit *made = g_memdup2(&unit, sizeof unit);
    made->skeleton = made;
    return made;
}

static void forget_shapes(DwarfUnit *unit)
{
    g_clear_pointer(&unit->shapes, g_array_unref);
    g_clear_pointer(&unit->specs, g_array_unref);
}

void dwarf_unit_free(DwarfUnit *unit)
{
    if (!unit)
        return;
    forget_shapes(unit);
    g_clear_pointer(&unit->functions, g_array_unref);
    g_clear_pointer(&unit->scopes, g_hash_table_unref);
    g_free(unit);
}

GPtrArray *dwarf_file_units(DwarfFile *file)
{
    if (file->units)
        return file->units;
    file->units = g_ptr_array_new_with_free_func((GDestroyNotify)dwarf_unit_free);
    for (Reader section = dwarf_file_at(file, SECTION_INFO, 0); section.left;) {
        DwarfUnit *unit = dwarf_unit_new(file, &section);
        if (unit)
            g_ptr_array_add(file->units, unit);
    }
    return file->units;
}

static Attribute attribute_named(uint64_t name)
{
    static const uint8_t standard[] = {
        [DW_AT_sibling] = AT_SIBLING,
        [DW_AT_name] = AT_NAME,
        [DW_AT_linkage_name] = AT_LINKAGE_NAME,
        [DW_AT_abstract_origin] = AT_ORIGIN,
        [DW_AT_specification] = AT_ORIGIN,
        [DW_AT_low_pc] = AT_LOW_PC,
        [DW_AT_high_pc] = AT_HIGH_PC,
        [DW_AT_ranges] = AT_RANGES,
        [DW_AT_decl_line] = AT_DECL_LINE,
        [DW_AT_call_file] = AT_CALL_FILE,
        [DW_AT_call_line] = AT_CALL_LINE,
        [DW_AT_stmt_list] = AT_LINE_TABLE,
        [DW_AT_comp_dir] = AT_DIRECTORY,
        [DW_AT_dwo_name] = AT_DWO_NAME,
        [DW_AT_addr_base] = AT_ADDR_BASE,
        [DW_AT_str_offsets_base] = AT_STR_OFFSETS_BASE,
        [DW_AT_rnglists_base] = AT_RNGLISTS_BASE,
    };
    static const uint16_t older[][2] = {
        {DW_AT_MIPS_linkage_name, AT_LINKAGE_NAME},
        {DW_AT_GNU_dwo_name, AT_DWO_NAME},
        {DW_AT_GNU_dwo_id, AT_DWO_ID},
        {DW_AT_GNU_addr_base, AT_ADDR_BASE},
        {DW_AT_GNU_ranges_base, AT_RANGES_BASE},
    };
    if (name < G_N_ELEMENTS(standard))
        return standard[name];
    for (size_t i = 0; i < G_N_ELEMENTS(older); i++)
        if (older[i][0] == name)
            return older[i][1];
    return AT_OTHER;
}

static bool read_shape(DwarfUnit *unit, Reader *table, EntryShape *shape, AttributeSpec *specs)
{
    *shape = (EntryShape){.code = reader_uleb(table)};
    shape->tag = reader_uleb(table);
    shape->has_children = reader_unsigned(table, 1);
    while (shape->code && shape->spec_count < MAX_SPECS) {
        uint64_t name = reader_uleb(table), form = reader_uleb(table);
        if (!form)
            return !table->failed && dwarf_file_spend(unit->file);
        AttributeSpec spec = {form, dwarf_form_size(&unit->format, form), attribute_named(name),
                              form == DW_FORM_implicit_const ? reader_leb128(table, true) : 0};
        specs[shape->spec_count++] = spec;
        shape->attributes |= 1U << spec.attribute;
        shape->size = shape->size < 0 || spec.size < 0 ? -1 : shape->size + spec.size;
    }
    return false;
}

static int compare_codes(const void *first, const void *second)
{
    const EntryShape *a = first, *b = second;
    return (a->code > b->code) - (a->code < b->code);
}

/* All of the unit's shapes or, if `only_code` is not 0, that one. */
static void load_shapes(DwarfUnit *unit, uint32_t only_code)
{
    unit->shapes = g_array_new(FALSE, FALSE, sizeof(EntryShape));
    unit->specs = g_array_new(FALSE, FALSE, sizeof(AttributeSpec));
    Reader table = dwarf_file_at(unit->file, SECTION_ABBREV, unit->abbrev_offset);
    AttributeSpec specs[MAX_SPECS];
    for (EntryShape shape; read_shape(unit, &table, &shape, specs);) {
        if (only_code && shape.code != only_code)
            continue;
        shape.first_spec = unit->specs->len;
        g_array_append_val(unit->shapes, shape);
        g_array_append_vals(unit->specs, specs, shape.spec_count);
        if (only_code)
            break;
    }
    g_array_sort(unit->shapes, compare_codes);
}

const EntryShape *dwarf_next_shape(DwarfUnit *unit, Reader *reader)
{
    static const EntryShape end_of_children;
    uint32_t code = reader_uleb(reader);
    if (reader->failed || !dwarf_file_spend(unit->file))
        return NULL;
    if (!code)
        return &end_of_children;
    if (!unit->shapes)
        load_shapes(unit, 0);
    const EntryShape *shapes = (const void *)unit->shapes->data;
    size_t count = unit->shapes->len;
    if (code <= count && shapes[code - 1].code == code)
        return &shapes[code - 1];
    return count
               ? bsearch(&(EntryShape){.code = code}, shapes, count, sizeof *shapes, compare_codes)
               : NULL;
}

static const AttributeSpec *spec_of(const DwarfUnit *unit, const EntryShape *shape, size_t index)
{
    return &g_array_index(unit->specs, AttributeSpec, shape->first_spec + index);
}

void dwarf_skip_values(DwarfUnit *unit, Reader *reader, const EntryShape *shape)
{
    size_t skipped = MAX(shape->size, 0);
    for (size_t i = 0; shape->size < 0 && i < shape->spec_count; i++) {
        const AttributeSpec *spec = spec_of(unit, shape, i);
        if (spec->size >= 0) {
            skipped += spec->size;
        } else {
            reader_take(reader, skipped);
            dwarf_read_value(reader, &unit->format, spec->form);
            skipped = 0;
        }
    }
    reader_take(reader, skipped);
}

void dwarf_read_values(DwarfUnit *unit, Reader *reader, const EntryShape *shape, DwarfEntry *entry)
{
    entry->unit = unit;
    entry->shape = *shape;
    for (size_t i = 0; i < shape->spec_count; i++) {
        const AttributeSpec *spec = spec_of(unit, shape, i);
        entry->values[spec->attribute] = spec->form == DW_FORM_implicit_const
                                             ? (DwarfValue){spec->form, {spec->constant}}
                                             : dwarf_read_value(reader, &unit->format, spec->form);
    }
}

Reader dwarf_unit_at(const DwarfUnit *unit, uint64_t offset)
{
    return reader_from(unit->entries, offset - unit->entries.address);
}

bool dwarf_read_entry(DwarfUnit *unit, uint64_t offset, DwarfEntry *entry)
{
    Reader reader = dwarf_unit_at(unit, offset);
    const EntryShape *shape = dwarf_next_shape(unit, &reader);
    if (shape)
        dwarf_read_values(unit, &reader, shape, entry);
    entry->offset = offset;
    return shape && !reader.failed;
}

bool dwarf_unit_read_root(DwarfUnit *unit, DwarfEntry *root)
{
    /* Every unit's root is read, so the shapes of the others must not be kept for that. */
    bool was_loaded = unit->shapes;
    Reader reader = unit->entries;
    if (!was_loaded)
        load_shapes(unit, reader_uleb(&reader));
    bool found = dwarf_read_entry(unit, unit->entries.address, root);
    if (!was_loaded)
        forget_shapes(unit);
    if (!found)
        return false;

    uint64_t *const fields[AT_COUNT] = {
        [AT_DWO_ID] = &unit->dwo_id,
        [AT_ADDR_BASE] = &unit->addr_base,
        [AT_STR_OFFSETS_BASE] = &unit->str_offsets_base,
        [AT_RNGLISTS_BASE] = &unit->rnglists_base,
        [AT_RANGES_BASE] = &unit->ranges_base,
    };
    for (Attribute attribute = 0; attribute < AT_COUNT; attribute++)
        if (fields[attribute] && shape_has(&root->shape, attribute))
            *fields[attribute] = dwarf_number(root, attribute);
    return true;
}

static int compare_with_unit(const void *key, const void *element)
{
    const uint64_t *offset = key;
    const DwarfUnit *unit = *(DwarfUnit *const *)element;
    return *offset < unit->offset ? -1 : *offset >= unit->entries.address + unit->entries.left;
}

static bool read_entry_in_file(DwarfFile *file, uint64_t offset, DwarfEntry *entry)
{
    GPtrArray *units = file ? dwarf_file_units(file) : NULL;
    DwarfUnit **unit = units && units->len ? bsearch(&offset, units->pdata, units->len,
                                                     sizeof *unit, compare_with_unit)
                                           : NULL;
    return unit && dwarf_read_entry(*unit, offset, entry);
}

bool dwarf_follow(DwarfEntry *entry, Attribute attribute)
{
    if (!shape_has(&entry->shape, attribute))
        return false;
    DwarfUnit *unit = entry->unit;
    DwarfValue value = entry->values[attribute];
    switch (value.form) {
    case DW_FORM_ref1 ... DW_FORM_ref_udata:
        return dwarf_read_entry(unit, unit->offset + value.number, entry);
    case DW_FORM_ref_addr:
        return !unit->file->split && read_entry_in_file(unit->file, value.number, entry);
    case DW_FORM_GNU_ref_alt:
    case DW_FORM_ref_sup4:
    case DW_FORM_ref_sup8:
        return read_entry_in_file(unit->file->shared, value.number, entry);
    default:
        return false;
    }
}

static const char *string_at(DwarfFile *file, DwarfSection section, uint64_t offset)
{
    Reader reader = file ? dwarf_file_at(file, section, offset) : (Reader){0};
    return reader_string(&reader);
}

const char *dwarf_value_string(const DwarfUnit *unit, DwarfValue value)
{
    switch (value.form) {
    case DW_FORM_string:
        return value.text;
    case DW_FORM_strp:
        return string_at(unit->file, SECTION_STR, value.number);
    case DW_FORM_line_strp:
        return string_at(unit->file, SECTION_LINE_STR, value.number);
    case DW_FORM_GNU_strp_alt:
    case DW_FORM_strp_sup:
        return string_at(unit->file->shared, SECTION_STR, value.number);
    case DW_FORM_GNU_str_index:
    case DW_FORM_strx:
    case DW_FORM_strx1 ... DW_FORM_strx4: {
        size_t size = unit->format.offset_size;
        Reader slot = dwarf_file_at(unit->file, SECTION_STR_OFFSETS,
                                    unit->str_offsets_base + value.number * size);
        uint64_t offset = reader_unsigned(&slot, size);
        return slot.failed ? NULL : string_at(unit->file, SECTION_STR, offset);
    }
    default:
        return NULL;
    }
}

const char *dwarf_string(const DwarfEntry *entry, Attribute attribute)
{
    if (!shape_has(&entry->shape, attribute))
        return NULL;
    return dwarf_value_string(entry->unit, entry->values[attribute]);
}
