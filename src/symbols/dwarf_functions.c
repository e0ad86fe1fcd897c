#include "symbols/dwarf_functions.h"

#include "symbols/dwarf_ranges.h"
#include "symbols/names.h"

enum {
    MAX_NESTING = 1024,
    MAX_INLINES = 256,
    MAX_ORIGINS = 8,
    MAX_SCOPES = 16,
};

static bool has_code(const EntryShape *shape)
{
    return shape_has(shape, AT_HIGH_PC) || shape_has(shape, AT_RANGES);
}

/* gcc gives no linkage name to what is private to a file, so that must be named by its scopes. */
static bool needs_scopes(const EntryShape *shape)
{
    return shape->tag == DW_TAG_subprogram && shape_has(shape, AT_NAME) &&
           !shape_has(shape, AT_LINKAGE_NAME);
}

/* `path` leads from the unit's root to an entry. */
static void note_scopes(DwarfUnit *unit, const uint64_t *path, size_t depth)
{
    while (depth > 1 && g_hash_table_insert(unit->scopes, GSIZE_TO_POINTER(path[depth]),
                                            GSIZE_TO_POINTER(path[depth - 1])))
        depth--;
}

static void index_unit(DwarfUnit *unit)
{
    if (unit->functions)
        return;
    unit->functions = range_index_new();
    unit->scopes = g_hash_table_new(NULL, NULL);
    uint64_t path[MAX_NESTING];
    Reader reader = unit->entries;
    for (size_t depth = 0; depth < MAX_NESTING;) {
        path[depth] = reader.address;
        const EntryShape *shape = dwarf_next_shape(unit, &reader);
        if (!shape)
            break;
        if (shape->tag == DW_TAG_subprogram && has_code(shape)) {
            DwarfEntry function;
            dwarf_read_values(unit, &reader, shape, &function);
            dwarf_add_ranges(&function, unit->functions, path[depth]);
        } else {
            dwarf_skip_values(unit, &reader, shape);
        }
        if (needs_scopes(shape))
            note_scopes(unit, path, depth);
        depth += shape->tag ? shape->has_children : -1;
    }
    range_index_sort(unit->functions);
}

/* `reader` is just past the values of an entry that has children. */
static void skip_children(const DwarfEntry *entry, Reader *reader)
{
    uint64_t sibling = entry->unit->offset + dwarf_number(entry, AT_SIBLING);
    if (sibling > reader->address && entry->values[AT_SIBLING].form != DW_FORM_ref_addr) {
        *reader = dwarf_unit_at(entry->unit, sibling);
        return;
    }
    const EntryShape *shape;
    for (size_t depth = 1; depth && (shape = dwarf_next_shape(entry->unit, reader));) {
        dwarf_skip_values(entry->unit, reader, shape);
        depth += shape->tag ? shape->has_children : -1;
    }
}

void dwarf_find_calls(DwarfUnit *unit, uint64_t address, GArray *calls)
{
    index_unit(unit);
    const AddressRange *function = range_index_find(unit->functions, address);
    if (!function)
        return;
    Reader reader = dwarf_unit_at(unit, function->value);
    size_t depth = 0; /* below the last call found */
    do {
        DwarfEntry entry;
        entry.offset = reader.address;
        const EntryShape *shape = dwarf_next_shape(unit, &reader);
        if (!shape)
            return;
        if (shape->tag != DW_TAG_subprogram && shape->tag != DW_TAG_inlined_subroutine) {
            dwarf_skip_values(unit, &reader, shape);
            depth += shape->tag ? shape->has_children : -1;
            continue;
        }
        dwarf_read_values(unit, &reader, shape, &entry);
        if (dwarf_covers(&entry, address)) {
            g_array_append_val(calls, entry);
            depth = shape->has_children;
        } else if (shape->has_children) {
            skip_children(&entry, &reader);
        }
    } while (depth && calls->len < MAX_INLINES);
}

/* Leaves `entry` at the declaration. Its strings are not copied. */
static FunctionName describe(DwarfEntry *entry, const char **plain_name)
{
    FunctionName function = {0};
    DwarfEntry origin = *entry;
    *plain_name = NULL;
    int origins = 0;
    do {
        *entry = origin;
        if (!function.linkage_name)
            function.linkage_name = dwarf_string(entry, AT_LINKAGE_NAME);
        if (!*plain_name)
            *plain_name = dwarf_string(entry, AT_NAME);
        if (!function.line)
            function.line = dwarf_number(entry, AT_DECL_LINE) & INT_MAX;
    } while (++origins < MAX_ORIGINS && dwarf_follow(&origin, AT_ORIGIN));
    return function;
}

static bool read_scope(DwarfEntry *entry)
{
    index_unit(entry->unit);
    void *parent = g_hash_table_lookup(entry->unit->scopes, GSIZE_TO_POINTER(entry->offset));
    return parent && dwarf_read_entry(entry->unit, GPOINTER_TO_SIZE(parent), entry);
}

static void prepend_scope(GString *name, const char *scope)
{
    g_string_prepend_len(g_string_prepend(name, "::"), scope, strnlen(scope, MAX_NAME_LENGTH));
}

static char *qualified_name(DwarfEntry *entry, const char *plain_name)
{
    GString *name = g_string_new_len(plain_name, strnlen(plain_name, MAX_NAME_LENGTH));
    for (int i = 0; i < MAX_SCOPES && read_scope(entry); i++) {
        if (entry->shape.tag == DW_TAG_lexical_block)
            continue;
        const char *scope;
        const char *linkage_name = describe(entry, &scope).linkage_name;
        if (entry->shape.tag == DW_TAG_subprogram && name_is_mangled(linkage_name)) {
            g_autofree char *function = name_for_people(linkage_name);
            prepend_scope(name, function);
            break;
        }
        if (!scope && entry->shape.tag == DW_TAG_namespace)
            scope = "(anonymous namespace)";
        else if (!scope)
            scope = g_str_has_prefix(name->str, "operator()") ? "{lambda}" : "{unnamed type}";
        prepend_scope(name, scope);
    }
    return g_string_free(name, FALSE);
}

FunctionName dwarf_function_name(const DwarfEntry *function)
{
    DwarfEntry declaration = *function;
    const char *plain_name;
    FunctionName found = describe(&declaration, &plain_name);
    if (plain_name && !name_is_mangled(found.linkage_name))
        found.name = qualified_name(&declaration, plain_name);
    return found;
}
