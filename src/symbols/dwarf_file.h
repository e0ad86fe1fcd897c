/* The DWARF sections of one ELF file, and the values that they are made of.
 *
 * libdw is not used for this: it opens .dwo and dwz files by itself, at paths that the target
 * chose, and inflates every section before it answers anything. */
#pragma once

#include "elf/elf_file.h"
#include "unwind/reader.h"

#include <dwarf.h>

typedef enum {
    SECTION_INFO,
    SECTION_ABBREV,
    SECTION_STR,
    SECTION_STR_OFFSETS,
    SECTION_LINE,
    SECTION_LINE_STR,
    SECTION_ADDR,
    SECTION_RANGES,
    SECTION_RNGLISTS,
    SECTION_COUNT,
} DwarfSection;

typedef struct DwarfFile DwarfFile;
struct DwarfFile {
    const ElfFile *elf;
    bool split;        /* a .dwo or .dwp file */
    DwarfFile *shared; /* dwz's file of what several programs have in common, or NULL */
    Reader sections[SECTION_COUNT];
    bool loaded[SECTION_COUNT];
    GPtrArray *units; /* of DwarfUnit, in file order; NULL until they are listed */
    /* Tables refer to each other, so a small corrupt file can describe endless work. Each record
     * read costs one unit. Real files never run out. */
    int64_t fuel;
};

/* `elf` must outlive it. */
DwarfFile *dwarf_file_new(const ElfFile *elf, bool split);
void dwarf_file_free(DwarfFile *file);

static inline bool dwarf_file_spend(DwarfFile *file)
{
    return --file->fuel > 0;
}

/* From an offset to the end of the section, which is inflated when first needed.
 * A reader's `address` is its offset. */
Reader dwarf_file_at(DwarfFile *file, DwarfSection section, uint64_t offset);
Reader elf_section_reader(const ElfFile *elf, const char *name);

static inline uint64_t reader_uleb(Reader *reader)
{
    return reader_leb128(reader, false);
}

/* Of an array of numbers; 0 past its end. */
static inline uint64_t reader_element(Reader array, uint64_t index, size_t size)
{
    array = reader_from(array, index * size);
    return reader_unsigned(&array, size);
}

typedef struct {
    uint8_t version, offset_size, address_size;
} DwarfFormat;

/* Splits off a unit or table that begins with its length and version. */
Reader dwarf_read_table(Reader *section, DwarfFormat *format);

/* What it stands for depends on its form, and on its unit. */
typedef struct {
    uint32_t form; /* 0 if there is no value */
    union {
        uint64_t number;
        const char *text; /* for DW_FORM_string */
    };
} DwarfValue;

DwarfValue dwarf_read_value(Reader *reader, const DwarfFormat *format, uint32_t form);
/* How many bytes a value takes, or -1 if that varies. */
int dwarf_form_size(const DwarfFormat *format, uint32_t form);
