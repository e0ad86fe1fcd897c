#include "unwind/entries.h"

#include "arch/arch.h"
#include "unwind/sections.h"

#include <dwarf.h>

enum {
    MAX_AUGMENTATION_LENGTH = 8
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
    if ((encoding & 0x70) > DW_EH_PE_pcrel || (encoding & 7) > DW_EH_PE_udata8)
        *reader = (Reader){.failed = true};
    if (!size)
        return base + reader_leb128(reader, is_signed);
    return base +
           (is_signed ? (uint64_t)reader_signed(reader, size) : reader_unsigned(reader, size));
}

/* A CIE or an FDE. */
typedef struct {
    Reader body;
    bool is_cie;
    uint64_t cie_offset;
} Record;

static Record read_record(const FrameSection *section, Reader *reader)
{
    uint64_t length = reader_unsigned(reader, 4);
    size_t id_size = length == UINT32_MAX ? 8 : 4;
    Reader body = reader_take(reader, id_size == 8 ? reader_unsigned(reader, 8) : length);
    uint64_t here = body.address - section->bytes.address;
    uint64_t id = reader_signed(&body, id_size);
    if (section->is_debug_frame)
        return (Record){body, id == UINT64_MAX, id};
    return (Record){body, id == 0, here - id};
}

/* Returns how the FDEs encode addresses. */
static uint8_t read_augmentation(Reader *data, const char *letters)
{
    for (; *letters; letters++) {
        if (*letters == 'R')
            return reader_unsigned(data, 1);
        if (*letters == 'P')
            read_pointer(data, reader_unsigned(data, 1));
        else if (*letters == 'L')
            reader_take(data, 1);
    }
    return DW_EH_PE_absptr;
}

static bool read_entry(const FrameSection *section, uint64_t offset, UnwindEntry *entry)
{
    Reader at = reader_from(section->bytes, offset);
    Record fde = read_record(section, &at);
    at = reader_from(section->bytes, fde.cie_offset);
    Record cie = read_record(section, &at);
    if (fde.is_cie || !cie.is_cie)
        return false;

    uint64_t version = reader_unsigned(&cie.body, 1);
    char letters[MAX_AUGMENTATION_LENGTH];
    for (size_t i = 0; (letters[i] = reader_unsigned(&cie.body, 1)); i++)
        if (i + 1 == sizeof letters || letters[0] != 'z')
            return false;
    if (version >= 4)
        reader_take(&cie.body, 2); /* the sizes of an address and a segment */
    Reader factors = cie.body;
    reader_leb128(&cie.body, false);
    reader_leb128(&cie.body, true);
    entry->factors = reader_between(factors, &cie.body);
    if (reader_unsigned(&cie.body, 1) != REGISTER_PC)
        return false;

    Reader data = reader_take(&cie.body, letters[0] ? reader_leb128(&cie.body, false) : 0);
    uint8_t encoding = read_augmentation(&data, letters);
    entry->start = read_pointer(&fde.body, encoding);
    entry->end = entry->start + read_pointer(&fde.body, encoding & 0x0f);
    reader_take(&fde.body, letters[0] ? reader_leb128(&fde.body, false) : 0);
    entry->initial_instructions = cie.body;
    entry->instructions = fde.body;
    return !data.failed && !fde.body.failed && entry->start < entry->end;
}

static int compare_items(const void *a, const void *b)
{
    const IndexItem *first = a, *second = b;
    return (first->start > second->start) - (first->start < second->start);
}

static void build_index(FrameSection *section)
{
    section->own_index = g_array_new(false, false, sizeof(IndexItem));
    for (Reader rest = section->bytes; rest.left; read_record(section, &rest)) {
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
