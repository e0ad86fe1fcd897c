#include "capture/ptrace/walk_tables.h"

#include <elf.h>

enum {
    MAX_SEGMENTS = 32
};

/* The mapping of the start of the file that `code` is part of. */
static const Mapping *find_file_start(const Maps *maps, const Mapping *code)
{
    if (!code->inode)
        return strcmp(code->path, "[vdso]") ? NULL : code;
    for (size_t i = code - maps->mappings + 1; i-- > 0;)
        if (maps->mappings[i].inode == code->inode && !maps->mappings[i].offset)
            return &maps->mappings[i];
    return NULL;
}

/* Where the .eh_frame_hdr of `code` is loaded, or 0. */
static uint64_t find_table_header(const Memory *memory, const Mapping *code)
{
    const Mapping *start = find_file_start(memory->maps, code);
    Elf64_Ehdr file;
    Elf64_Phdr segments[MAX_SEGMENTS];
    if (!start || !memory_read(memory, start->start, &file, sizeof file) ||
        memcmp(file.e_ident, ELFMAG, SELFMAG) != 0 || file.e_phnum > MAX_SEGMENTS ||
        !memory_read(memory, start->start + file.e_phoff, segments,
                     file.e_phnum * sizeof *segments))
        return 0;
    const Elf64_Phdr *loaded = NULL, *table = NULL;
    for (const Elf64_Phdr *each = segments; each < segments + file.e_phnum; each++) {
        if (each->p_type == PT_GNU_EH_FRAME)
            table = each;
        if (each->p_type == PT_LOAD && each->p_flags & PF_X && !loaded &&
            code->offset < each->p_offset + each->p_filesz)
            loaded = each;
    }
    if (!loaded || !table)
        return 0;
    return code->start - code->offset + loaded->p_offset - loaded->p_vaddr + table->p_vaddr;
}

GArray *walk_tables_find(const Memory *memory)
{
    GArray *tables = g_array_new(false, false, sizeof(WalkTable));
    /* Version 1, and the one encoding that linkers write and libunwind searches. */
    static const uint8_t usual_format[] = {1, 0x1b, 0x03, 0x3b};
    for (size_t i = 0; i < memory->maps->count; i++) {
        const Mapping *code = &memory->maps->mappings[i];
        uint64_t address = code->executable ? find_table_header(memory, code) : 0;
        struct {
            uint8_t format[4];
            uint32_t frames, count;
        } header;
        if (address && memory_read(memory, address, &header, sizeof header) &&
            !memcmp(header.format, usual_format, sizeof usual_format)) {
            WalkTable table = {code->start, code->end, address, address + sizeof header,
                               header.count};
            g_array_append_val(tables, table);
        }
    }
    return tables;
}
