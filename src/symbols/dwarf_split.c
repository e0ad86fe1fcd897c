#include "symbols/dwarf_split.h"

enum {
    COLUMN_COUNT = 9,
    COLUMN_RNGLISTS = 8,
};

/* Finds where a unit's share of each section of a package begins. */
static bool find_in_package(DwarfFile *file, Reader index, uint64_t id, uint64_t *starts)
{
    reader_take(&index, 4); /* version */
    uint64_t column_count = reader_unsigned(&index, 4);
    reader_take(&index, 4); /* unit count */
    uint64_t slot_count = reader_unsigned(&index, 4);
    Reader ids = reader_take(&index, 8 * slot_count), rows = reader_take(&index, 4 * slot_count);
    Reader columns = reader_take(&index, 4 * column_count);

    uint64_t mask = slot_count - 1, slot = id & mask, row;
    while ((row = reader_element(rows, slot, 4)) && reader_element(ids, slot, 8) != id) {
        if (!dwarf_file_spend(file))
            return false;
        slot = (slot + ((id >> 32 & mask) | 1)) & mask;
    }
    for (uint64_t i = 0; row && i < MIN(column_count, COLUMN_COUNT); i++)
        if (reader_element(columns, i, 4) < COLUMN_COUNT)
            starts[reader_element(columns, i, 4)] =
                reader_element(index, (row - 1) * column_count + i, 4);
    return row;
}

static bool completes(DwarfUnit *unit, DwarfUnit *skeleton, const uint64_t *starts)
{
    unit->skeleton = skeleton;
    unit->abbrev_offset += starts[DW_SECT_ABBREV];
    unit->str_offsets_base = starts[DW_SECT_STR_OFFSETS];
    if (unit->format.version >= 5) { /* these tables have headers */
        size_t length_size = unit->format.offset_size == 8 ? 12 : 4;
        unit->str_offsets_base += length_size + 4;
        unit->rnglists_base = starts[COLUMN_RNGLISTS] + length_size + 8;
    }
    DwarfEntry root;
    return dwarf_unit_read_root(unit, &root) && unit->dwo_id == skeleton->dwo_id;
}

DwarfUnit *dwarf_split_unit(DwarfFile *file, DwarfUnit *skeleton)
{
    uint64_t starts[COLUMN_COUNT] = {0};
    Reader index = elf_section_reader(file->elf, ".debug_cu_index");
    if (index.left && !find_in_package(file, index, skeleton->dwo_id, starts))
        return NULL;
    for (Reader info = dwarf_file_at(file, SECTION_INFO, starts[DW_SECT_INFO]); info.left;) {
        DwarfUnit *unit = dwarf_unit_new(file, &info);
        if (unit && completes(unit, skeleton, starts))
            return unit;
        dwarf_unit_free(unit);
    }
    return NULL;
}
