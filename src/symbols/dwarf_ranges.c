#include "symbols/dwarf_ranges.h"

typedef struct {
    const DwarfUnit *unit;
    Reader list;
    uint64_t base;
    uint64_t start, end; /* the current range, which may be empty */
} RangeWalk;

static uint64_t indexed_address(const DwarfUnit *unit, uint64_t index)
{
    Reader table = dwarf_file_at(unit->skeleton->file, SECTION_ADDR, unit->skeleton->addr_base);
    return reader_element(table, index, unit->format.address_size);
}

static bool is_address_index(uint32_t form)
{
    return form == DW_FORM_addrx || form == DW_FORM_GNU_addr_index ||
           (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4);
}

static uint64_t address_of(const DwarfEntry *entry, Attribute attribute)
{
    DwarfValue value = entry->values[attribute];
    return is_address_index(value.form) ? indexed_address(entry->unit, value.number) : value.number;
}

uint64_t dwarf_low_pc(const DwarfEntry *entry)
{
    return shape_has(&entry->shape, AT_LOW_PC) ? address_of(entry, AT_LOW_PC) : 0;
}

static Reader range_list(const DwarfUnit *unit, DwarfValue value)
{
    if (unit->format.version < 5) {
        uint64_t base = unit->file->split ? unit->skeleton->ranges_base : 0;
        return dwarf_file_at(unit->skeleton->file, SECTION_RANGES, base + value.number);
    }
    if (value.form != DW_FORM_rnglistx)
        return dwarf_file_at(unit->file, SECTION_RNGLISTS, value.number);
    Reader lists = dwarf_file_at(unit->file, SECTION_RNGLISTS, unit->rnglists_base);
    return reader_from(lists, reader_element(lists, value.number, unit->format.offset_size));
}

static RangeWalk walk_begin(const DwarfEntry *entry)
{
    RangeWalk walk = {.unit = entry->unit, .base = entry->unit->skeleton->base_address};
    if (shape_has(&entry->shape, AT_RANGES)) {
        walk.list = range_list(entry->unit, entry->values[AT_RANGES]);
    } else if (shape_has(&entry->shape, AT_HIGH_PC)) {
        uint32_t form = entry->values[AT_HIGH_PC].form;
        bool is_length = form != DW_FORM_addr && !is_address_index(form);
        walk.start = dwarf_low_pc(entry);
        walk.end = address_of(entry, AT_HIGH_PC) + (is_length ? walk.start : 0);
    }
    return walk;
}

static uint64_t read_address(RangeWalk *walk, bool is_index)
{
    return is_index ? indexed_address(walk->unit, reader_uleb(&walk->list))
                    : reader_unsigned(&walk->list, walk->unit->format.address_size);
}

static bool step_version_4(RangeWalk *walk)
{
    uint64_t start = read_address(walk, false), end = read_address(walk, false);
    if (start == UINT64_MAX >> (64 - 8 * walk->unit->format.address_size)) {
        walk->base = end;
    } else {
        walk->start = walk->base + start;
        walk->end = walk->base + end;
    }
    return start || end;
}

static bool step_version_5(RangeWalk *walk)
{
    unsigned kind = reader_unsigned(&walk->list, 1);
    bool is_index = kind <= DW_RLE_startx_length;
    switch (kind) {
    case DW_RLE_base_address:
    case DW_RLE_base_addressx:
        walk->base = read_address(walk, is_index);
        return true;
    case DW_RLE_offset_pair:
        walk->start = walk->base + reader_uleb(&walk->list);
        walk->end = walk->base + reader_uleb(&walk->list);
        if (!walk->base) /* an offset into discarded code */
            walk->end = 0;
        return true;
    case DW_RLE_start_end:
    case DW_RLE_startx_endx:
        walk->start = read_address(walk, is_index);
        walk->end = read_address(walk, is_index);
        return true;
    case DW_RLE_start_length:
    case DW_RLE_startx_length:
        walk->start = read_address(walk, is_index);
        walk->end = walk->start + reader_uleb(&walk->list);
        return true;
    default:
        return false;
    }
}

static bool walk_step(RangeWalk *walk)
{
    walk->start = walk->end = 0;
    if (!walk->list.left || !dwarf_file_spend(walk->unit->file))
        return false;
    bool more = walk->unit->format.version < 5 ? step_version_4(walk) : step_version_5(walk);
    return more && !walk->list.failed;
}

void dwarf_add_ranges(const DwarfEntry *entry, RangeIndex *index, uint64_t value)
{
    RangeWalk walk = walk_begin(entry);
    do {
        if (code_was_kept(walk.start, walk.end))
            range_index_add(index, walk.start, walk.end, value);
    } while (walk_step(&walk));
}

bool dwarf_covers(const DwarfEntry *entry, uint64_t address)
{
    RangeWalk walk = walk_begin(entry);
    do {
        if (walk.start <= address && address < walk.end)
            return true;
    } while (walk_step(&walk));
    return false;
}
