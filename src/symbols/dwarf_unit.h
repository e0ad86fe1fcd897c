/* A compilation unit of .debug_info, and its entries. */
#pragma once

#include "symbols/dwarf_file.h"
#include "symbols/range_index.h"

/* The attributes that matter here. */
typedef enum {
    AT_OTHER,
    AT_SIBLING,
    AT_NAME,
    AT_LINKAGE_NAME,
    AT_ORIGIN, /* the abstract instance or the declaration that an entry completes */
    AT_LOW_PC,
    AT_HIGH_PC,
    AT_RANGES,
    AT_DECL_LINE,
    AT_CALL_FILE,
    AT_CALL_LINE,
    AT_LINE_TABLE,
    AT_DIRECTORY,
    AT_DWO_NAME,
    AT_DWO_ID,
    AT_ADDR_BASE,
    AT_STR_OFFSETS_BASE,
    AT_RNGLISTS_BASE,
    AT_RANGES_BASE,
    AT_COUNT,
} Attribute;

typedef struct {
    uint16_t form;
    int8_t size;       /* -1 if it varies */
    uint8_t attribute; /* an Attribute */
    uint32_t constant; /* for DW_FORM_implicit_const */
} AttributeSpec;

/* What the entries with one abbreviation code look like. */
typedef struct {
    uint32_t code, tag;
    uint32_t attributes; /* one bit for each Attribute */
    uint32_t first_spec, spec_count;
    int32_t size; /* of all values; -1 if it varies */
    bool has_children;
} EntryShape;

typedef struct DwarfUnit DwarfUnit;
struct DwarfUnit {
    DwarfFile *file;
    DwarfFormat format;
    uint64_t offset; /* of its header */
    Reader entries;
    uint64_t abbrev_offset, dwo_id;
    uint64_t base_address, addr_base, str_offsets_base, rnglists_base, ranges_base;
    DwarfUnit *skeleton; /* what stands for a split unit in the program; else the unit itself */

    /* Made when first needed. */
    GArray *shapes, *specs;
    RangeIndex *functions; /* to the offset of an entry */
    GHashTable *scopes;    /* from an entry's offset to its parent's, where names need it */
};

typedef struct {
    DwarfUnit *unit;
    uint64_t offset;
    EntryShape shape; /* its tag is 0 at the end of a list of children */
    DwarfValue values[AT_COUNT];
} DwarfEntry;

/* Takes the next unit's header from `section`. NULL if it is not understood. */
DwarfUnit *dwarf_unit_new(DwarfFile *file, Reader *section);
void dwarf_unit_free(DwarfUnit *unit);
/* Reads the unit's own entry, and learns from it where its other tables are. */
bool dwarf_unit_read_root(DwarfUnit *unit, DwarfEntry *root);

/* The file's units, listed when first needed. */
GPtrArray *dwarf_file_units(DwarfFile *file);

/* Begins the next entry, whose values must then be skipped or read. NULL when there is none. */
const EntryShape *dwarf_next_shape(DwarfUnit *unit, Reader *reader);
void dwarf_skip_values(DwarfUnit *unit, Reader *reader, const EntryShape *shape);
void dwarf_read_values(DwarfUnit *unit, Reader *reader, const EntryShape *shape, DwarfEntry *entry);

/* From an offset in the section to the end of the unit. */
Reader dwarf_unit_at(const DwarfUnit *unit, uint64_t offset);
bool dwarf_read_entry(DwarfUnit *unit, uint64_t offset, DwarfEntry *entry);
/* Replaces the entry with the one that its attribute refers to. */
bool dwarf_follow(DwarfEntry *entry, Attribute attribute);

static inline bool shape_has(const EntryShape *shape, Attribute attribute)
{
    return shape->attributes >> attribute & 1;
}

/* 0 if the entry does not have it. */
static inline uint64_t dwarf_number(const DwarfEntry *entry, Attribute attribute)
{
    return shape_has(&entry->shape, attribute) ? entry->values[attribute].number : 0;
}

/* NULL if it is not there. */
const char *dwarf_string(const DwarfEntry *entry, Attribute attribute);
const char *dwarf_value_string(const DwarfUnit *unit, DwarfValue value);
