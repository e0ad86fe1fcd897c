#include "elf/exports.h"

#include <string.h>

enum {
    LONGEST_CHAIN = 1000
};

/* Link-time addresses; 0 for a table that is absent. */
typedef struct {
    const ElfFile *file;
    uint64_t symbols, names, gnu_hash, hash;
} Tables;

static bool read_at(const ElfFile *file, uint64_t address, void *out, size_t size)
{
    size_t available;
    const uint8_t *bytes = elf_file_bytes_at(file, address, &available);
    return bytes && available >= size && memcpy(out, bytes, size);
}

static uint32_t word_at(const Tables *tables, uint64_t table, uint64_t index)
{
    uint32_t word;
    return read_at(tables->file, table + index * sizeof word, &word, sizeof word) ? word : 0;
}

static Tables find_tables(const ElfFile *file)
{
    Tables tables = {.file = file};
    const GElf_Phdr *dynamic = elf_file_segment(file, PT_DYNAMIC);
    Elf64_Dyn entry;
    for (uint64_t at = 0; dynamic && at < dynamic->p_filesz &&
                          read_at(file, dynamic->p_vaddr + at, &entry, sizeof entry) && entry.d_tag;
         at += sizeof entry) {
        if (entry.d_tag == DT_SYMTAB)
            tables.symbols = entry.d_un.d_ptr;
        else if (entry.d_tag == DT_STRTAB)
            tables.names = entry.d_un.d_ptr;
        else if (entry.d_tag == DT_GNU_HASH)
            tables.gnu_hash = entry.d_un.d_ptr;
        else if (entry.d_tag == DT_HASH)
            tables.hash = entry.d_un.d_ptr;
    }
    return tables;
}

static bool defines(const Tables *tables, uint64_t index, const char *name, Elf64_Sym *symbol)
{
    if (!read_at(tables->file, tables->symbols + index * sizeof *symbol, symbol, sizeof *symbol))
        return false;
    size_t available, size = strlen(name) + 1;
    const uint8_t *own =
        elf_file_bytes_at(tables->file, tables->names + symbol->st_name, &available);
    return own && available >= size && !memcmp(own, name, size) && symbol->st_shndx != SHN_UNDEF;
}

static bool find_by_gnu_hash(const Tables *tables, const char *name, Elf64_Sym *symbol)
{
    uint64_t table = tables->gnu_hash;
    uint64_t bucket_count = word_at(tables, table, 0), first = word_at(tables, table, 1);
    uint64_t buckets = 4 + 2 * (uint64_t)word_at(tables, table, 2);
    /* GLib's hash of ASCII is the same function. */
    uint64_t index =
        bucket_count ? word_at(tables, table, buckets + g_str_hash(name) % bucket_count) : 0;
    for (int i = 0; index && index >= first && i < LONGEST_CHAIN; i++, index++) {
        if (defines(tables, index, name, symbol))
            return true;
        if (word_at(tables, table, buckets + bucket_count + index - first) & 1)
            break;
    }
    return false;
}

static bool find_by_hash(const Tables *tables, const char *name, Elf64_Sym *symbol)
{
    uint64_t table = tables->hash, bucket_count = word_at(tables, table, 0);
    uint64_t index = bucket_count ? word_at(tables, table, 2 + elf_hash(name) % bucket_count) : 0;
    for (int i = 0; index && i < LONGEST_CHAIN; i++) {
        if (defines(tables, index, name, symbol))
            return true;
        index = word_at(tables, table, 2 + bucket_count + index);
    }
    return false;
}

bool elf_file_find_export(const ElfFile *file, const char *name, Elf64_Sym *symbol)
{
    Tables tables = find_tables(file);
    if (tables.gnu_hash)
        return find_by_gnu_hash(&tables, name, symbol);
    return tables.hash && find_by_hash(&tables, name, symbol);
}
