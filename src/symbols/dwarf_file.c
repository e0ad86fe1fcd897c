#include "symbols/dwarf_file.h"

enum {
    FIRST_FUEL = 1 << 20,
    FUEL_PER_BYTE = 4,
};

DwarfFile *dwarf_file_new(const ElfFile *elf, bool split)
{
    DwarfFile *file = g_new(DwarfFile, 1);
    *file = (DwarfFile){.elf = elf, .split = split, .fuel = FIRST_FUEL};
    return file;
}

void dwarf_file_free(DwarfFile *file)
{
    if (!file)
        return;
    dwarf_file_free(file->shared);
    g_clear_pointer(&file->units, g_ptr_array_unref);
    g_free(file);
}

Reader elf_section_reader(const ElfFile *elf, const char *name)
{
    size_t size = 0;
    const uint8_t *bytes = elf_file_section(elf, name, &size);
    return (Reader){.next = bytes, .left = size, .failed = !bytes};
}

Reader dwarf_file_at(DwarfFile *file, DwarfSection section, uint64_t offset)
{
    static const char *const names[SECTION_COUNT] = {
        "info", "abbrev", "str", "str_offsets", "line", "line_str", "addr", "ranges", "rnglists",
    };
    if (!file->loaded[section]) {
        g_autofree char *name =
            g_strconcat(".debug_", names[section], file->split ? ".dwo" : "", NULL);
        file->sections[section] = elf_section_reader(file->elf, name);
        file->loaded[section] = true;
        file->fuel += FUEL_PER_BYTE * file->sections[section].left;
    }
    return reader_from(file->sections[section], offset);
}

Reader dwarf_read_table(Reader *section, DwarfFormat *format)
{
    uint64_t length = reader_unsigned(section, 4);
    format->offset_size = length == UINT32_MAX ? 8 : 4;
    Reader table =
        reader_take(section, length == UINT32_MAX ? reader_unsigned(section, 8) : length);
    format->version = reader_unsigned(&table, 2);
    if (format->version < 2 || format->version > 5)
        return (Reader){.failed = true};
    return table;
}

/* How a form is stored. Values below STORED_OFFSET are a size in bytes, plus one. */
enum {
    STORED_UNKNOWN,
    STORED_OFFSET = 32,
    STORED_ADDRESS,
    STORED_ULEB,
    STORED_SLEB,
    STORED_STRING,
    STORED_BLOCK, /* plus the size of its length, or 0 for ULEB */
};

#define BYTES(count) ((count) + 1)

static unsigned form_storage(const DwarfFormat *format, uint32_t form)
{
    static const uint8_t standard[] = {
        [DW_FORM_addr] = STORED_ADDRESS,
        [DW_FORM_addrx] = STORED_ULEB,
        [DW_FORM_addrx1] = BYTES(1),
        [DW_FORM_addrx2] = BYTES(2),
        [DW_FORM_addrx3] = BYTES(3),
        [DW_FORM_addrx4] = BYTES(4),
        [DW_FORM_block] = STORED_BLOCK,
        [DW_FORM_block1] = STORED_BLOCK + 1,
        [DW_FORM_block2] = STORED_BLOCK + 2,
        [DW_FORM_block4] = STORED_BLOCK + 4,
        [DW_FORM_data1] = BYTES(1),
        [DW_FORM_data2] = BYTES(2),
        [DW_FORM_data4] = BYTES(4),
        [DW_FORM_data8] = BYTES(8),
        [DW_FORM_data16] = BYTES(16),
        [DW_FORM_exprloc] = STORED_BLOCK,
        [DW_FORM_flag] = BYTES(1),
        [DW_FORM_flag_present] = BYTES(0),
        [DW_FORM_implicit_const] = BYTES(0),
        [DW_FORM_line_strp] = STORED_OFFSET,
        [DW_FORM_loclistx] = STORED_ULEB,
        [DW_FORM_ref1] = BYTES(1),
        [DW_FORM_ref2] = BYTES(2),
        [DW_FORM_ref4] = BYTES(4),
        [DW_FORM_ref8] = BYTES(8),
        [DW_FORM_ref_addr] = STORED_OFFSET,
        [DW_FORM_ref_sig8] = BYTES(8),
        [DW_FORM_ref_sup4] = BYTES(4),
        [DW_FORM_ref_sup8] = BYTES(8),
        [DW_FORM_ref_udata] = STORED_ULEB,
        [DW_FORM_rnglistx] = STORED_ULEB,
        [DW_FORM_sdata] = STORED_SLEB,
        [DW_FORM_sec_offset] = STORED_OFFSET,
        [DW_FORM_string] = STORED_STRING,
        [DW_FORM_strp] = STORED_OFFSET,
        [DW_FORM_strp_sup] = STORED_OFFSET,
        [DW_FORM_strx] = STORED_ULEB,
        [DW_FORM_strx1] = BYTES(1),
        [DW_FORM_strx2] = BYTES(2),
        [DW_FORM_strx3] = BYTES(3),
        [DW_FORM_strx4] = BYTES(4),
        [DW_FORM_udata] = STORED_ULEB,
    };
    if (form == DW_FORM_ref_addr && format->version == 2)
        return STORED_ADDRESS;
    if (form < G_N_ELEMENTS(standard))
        return standard[form];
    if (form == DW_FORM_GNU_addr_index || form == DW_FORM_GNU_str_index)
        return STORED_ULEB;
    bool is_dwz = form == DW_FORM_GNU_ref_alt || form == DW_FORM_GNU_strp_alt;
    return is_dwz ? STORED_OFFSET : STORED_UNKNOWN;
}

int dwarf_form_size(const DwarfFormat *format, uint32_t form)
{
    int storage = form_storage(format, form);
    if (storage == STORED_OFFSET || storage == STORED_ADDRESS)
        return storage == STORED_OFFSET ? format->offset_size : format->address_size;
    return storage < STORED_OFFSET ? storage - 1 : -1;
}

DwarfValue dwarf_read_value(Reader *reader, const DwarfFormat *format, uint32_t form)
{
    DwarfValue value = {.form = form == DW_FORM_indirect ? reader_uleb(reader) : form};
    unsigned storage = form_storage(format, value.form);
    int size = dwarf_form_size(format, value.form);
    if (size > (int)sizeof value.number)
        reader_take(reader, size);
    else if (size >= 0)
        value.number = reader_unsigned(reader, size);
    else if (storage == STORED_ULEB || storage == STORED_SLEB)
        value.number = reader_leb128(reader, storage == STORED_SLEB);
    else if (storage == STORED_STRING)
        value.text = reader_string(reader);
    else if (storage == STORED_BLOCK)
        reader_take(reader, reader_uleb(reader));
    else if (storage > STORED_BLOCK)
        reader_take(reader, reader_unsigned(reader, storage - STORED_BLOCK));
    else
        *reader = (Reader){.failed = true};
    return value;
}
