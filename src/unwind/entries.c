#include "unwind/entries.h"

#include "unwind/sections.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

enum {
    MAX_AUGMENTATION_LENGTH = 8,
    MAX_CIE_SIZE = 1 << 10,
    MAX_FDE_SIZE = 256 << 10,
};

typedef struct {
    uint64_t start, offset;
} IndexItem;

typedef struct {
    Reader bytes;
    bool is_debug_frame;
    Reader linker_index;  /* the sorted pairs of .eh_frame_hdr, if it has them */
    uint64_t linker_base; /* what those count from */
    GArray *own_index;    /* otherwise, of IndexItem */
    GByteArray *copy;     /* of the last entry read */
} FrameSection;

struct EntryTable {
    Module *module;
    FrameSection eh_frame, debug_frame;
};

static uint64_t read_pointer(Reader *reader, uint8_t encoding)
{
    static const uint8_t sizes[8] = {
        [DW_EH_PE_absptr] = 8, [DW_EH_PE_udata2] = 2, [DW_EH_PE_udata4] = 4, [DW_EH_PE_udata8] = 8};
    uint64_t base = (encoding & 0x70) == DW_EH_PE_pcrel ? reader->address : 0;
    bool is_signed = encoding & DW_EH_PE_signed;
    size_t size = sizes[encoding & 7];
    if ((encoding & 0x70) > DW_EH_PE_pcrel || !size)
        *reader = (Reader){.failed = true};
    return base +
           (is_signed ? (uint64_t)reader_signed(reader, size) : reader_unsigned(reader, size));
}

/* A CIE or an FDE. */
typedef struct {
    Reader bytes;
    size_t id_offset, id_size;
    uint64_t id;
} Record;

static Record take_record(Reader *reader)
{
    Reader header = *reader;
    uint64_t length = reader_unsigned(&header, 4);
    size_t id_offset = length == UINT32_MAX ? 12 : 4, id_size = length == UINT32_MAX ? 8 : 4;
    Reader body = reader_take(&header, id_size == 8 ? reader_unsigned(&header, 8) : length);
    Reader bytes = reader_between(*reader, &header);
    *reader = header;
    uint64_t id = reader_signed(&body, id_size);
    return (Record){body.failed ? body : bytes, id_offset, id_size, id};
}

static void copy_record(GByteArray *copy, const Record *record, uint64_t id)
{
    size_t start = copy->len;
    g_byte_array_append(copy, record->bytes.next, record->bytes.left);
    memcpy(copy->data + start + record->id_offset, &id, record->id_size);
}

/* Puts the FDE at `offset` right behind its CIE, where it keeps its address. */
static Reader copy_entry(const FrameSection *section, uint64_t offset)
{
    Reader at = reader_from(section->bytes, offset);
    Record fde = take_record(&at);
    at = reader_from(section->bytes,
                     section->is_debug_frame ? fde.id : offset + fde.id_offset - fde.id);
    Record cie = take_record(&at);
    uint64_t cie_id = section->is_debug_frame ? UINT64_MAX : 0;
    if (fde.id == cie_id || cie.id != cie_id || fde.bytes.left - 1 >= MAX_FDE_SIZE ||
        cie.bytes.left - 1 >= MAX_CIE_SIZE)
        return (Reader){.failed = true};

    static const uint8_t padding[ENTRY_PADDING];
    GByteArray *copy = g_byte_array_set_size(section->copy, 0);
    copy_record(copy, &cie, 0);
    copy_record(copy, &fde, cie.bytes.left + fde.id_offset);
    size_t size = copy->len;
    g_byte_array_append(copy, padding, sizeof padding);
    const char *augmentation = (char *)copy->data + cie.id_offset + cie.id_size + 1;
    if (*augmentation && (*augmentation != 'z' || strlen(augmentation) > MAX_AUGMENTATION_LENGTH))
        return (Reader){.failed = true};
    return (Reader){copy->data, size, fde.bytes.address - cie.bytes.left, false};
}

static Reader part_of(Reader section, const uint8_t *start, const uint8_t *end)
{
    section = reader_from(section, start - section.next);
    return reader_take(&section, end - start);
}

static uint8_t address_encoding(const Dwarf_CIE *cie)
{
    Reader data = {cie->augmentation_data, cie->augmentation_data_size, 0, false};
    uint8_t encoding = DW_EH_PE_absptr;
    for (const char *letter = cie->augmentation; *letter; letter++) {
        if (*letter == 'R')
            encoding = reader_unsigned(&data, 1);
        else if (*letter == 'P')
            read_pointer(&data, reader_unsigned(&data, 1));
        else if (*letter == 'L')
            reader_take(&data, 1);
    }
    return data.failed ? DW_EH_PE_omit : encoding;
}

static bool read_entry(const FrameSection *section, uint64_t offset, UnwindEntry *entry)
{
    static const uint8_t ident[EI_NIDENT] = {[EI_CLASS] = ELFCLASS64, [EI_DATA] = ELFDATA2LSB};
    Reader copy = entry->section = copy_entry(section, offset);
    Elf_Data data = {.d_buf = (void *)copy.next, .d_size = copy.left};
    Dwarf_CFI_Entry first, second;
    Dwarf_Off next;
    if (dwarf_next_cfi(ident, &data, true, 0, &next, &first) != 0 || !dwarf_cfi_cie_p(&first) ||
        dwarf_next_cfi(ident, &data, true, next, &next, &second) != 0 || dwarf_cfi_cie_p(&second))
        return false;
    const Dwarf_CIE *cie = &first.cie;
    uint8_t encoding = address_encoding(cie);
    Reader fde = part_of(copy, second.fde.start, second.fde.end);
    entry->start = read_pointer(&fde, encoding);
    entry->end = entry->start + read_pointer(&fde, encoding & 0x0f);
    reader_take(&fde, *cie->augmentation ? reader_leb128(&fde, false) : 0);
    entry->instructions[0] =
        part_of(copy, cie->initial_instructions, cie->initial_instructions_end);
    entry->instructions[1] = fde;
    return !fde.failed && entry->start < entry->end;
}

static int compare_items(const void *a, const void *b)
{
    const IndexItem *first = a, *second = b;
    return (first->start > second->start) - (first->start < second->start);
}

static void build_index(FrameSection *section)
{
    section->own_index = g_array_new(false, false, sizeof(IndexItem));
    for (Reader rest = section->bytes; rest.left; take_record(&rest)) {
        uint64_t offset = section->bytes.left - rest.left;
        UnwindEntry entry;
        /* Linkers move the entries of discarded functions to address 0. */
        if (read_entry(section, offset, &entry) && entry.start)
            g_array_append_vals(section->own_index, &(IndexItem){entry.start, offset}, 1);
    }
    g_array_sort(section->own_index, compare_items);
}

static IndexItem index_item(const FrameSection *section, size_t position)
{
    if (section->own_index)
        return g_array_index(section->own_index, IndexItem, position);
    Reader pair = reader_from(section->linker_index, position * 8);
    uint64_t start = section->linker_base + reader_signed(&pair, 4);
    uint64_t entry = section->linker_base + reader_signed(&pair, 4);
    return (IndexItem){start, entry - section->bytes.address};
}

static bool search(const FrameSection *section, uint64_t address, UnwindEntry *entry)
{
    size_t low = 0;
    size_t high = section->own_index ? section->own_index->len : section->linker_index.left / 8;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (index_item(section, middle).start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && read_entry(section, index_item(section, low - 1).offset, entry) &&
           entry->start <= address && address < entry->end;
}

static bool use_linker_index(FrameSection *section, Module *module)
{
    Reader header = module_segment(module, PT_GNU_EH_FRAME);
    section->linker_base = header.address;
    uint8_t version = reader_unsigned(&header, 1), frame_encoding = reader_unsigned(&header, 1),
            count_encoding = reader_unsigned(&header, 1), encoding = reader_unsigned(&header, 1);
    section->bytes = module_reader(module, read_pointer(&header, frame_encoding));
    section->linker_index = reader_take(&header, read_pointer(&header, count_encoding) * 8);
    return version == 1 && encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4) &&
           section->linker_index.left;
}

EntryTable *entry_table_new(Module *module)
{
    EntryTable *table = g_new0(EntryTable, 1);
    table->module = module;
    table->eh_frame.copy = table->debug_frame.copy = g_byte_array_new();
    if (!use_linker_index(&table->eh_frame, module)) {
        table->eh_frame.bytes = module_section(module, ".eh_frame");
        build_index(&table->eh_frame);
    }
    return table;
}

void entry_table_free(EntryTable *table)
{
    g_clear_pointer(&table->eh_frame.own_index, g_array_unref);
    g_clear_pointer(&table->debug_frame.own_index, g_array_unref);
    g_byte_array_unref(table->eh_frame.copy);
    g_free(table);
}

static const FrameSection *debug_frame(EntryTable *table)
{
    FrameSection *section = &table->debug_frame;
    if (!section->own_index) {
        section->is_debug_frame = true;
        section->bytes = module_section(table->module, ".debug_frame");
        build_index(section);
    }
    return section;
}

bool entry_table_find(EntryTable *table, uint64_t address, UnwindEntry *entry)
{
    return search(&table->eh_frame, address, entry) || search(debug_frame(table), address, entry);
}
