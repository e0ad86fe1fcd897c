#include "elf/elf_file.h"

#include "base/inflate.h"
#include "elf/symbol_list.h"

enum {
    MAX_SEGMENTS = 256,
    MAX_SECTIONS = 4096,
    MAX_SECTION_NAME = 64,
    MAX_BUILD_ID = 64,
    FIRST_BYTES = 4096,  /* reaches past the program headers and the build id */
    MAX_INFLATION = 200, /* debug information shrinks about fivefold */
    METHOD_ZSTD = 2,
};

#define MAX_INFLATED_SIZE (UINT64_C(4) << 30)

typedef struct {
    Elf_Scn *handle;
    GElf_Shdr header;
    bool old_packing; /* named .zdebug_*: "ZLIB", a big-endian size, and the data */
    bool unpacked;    /* if it is compressed, that has been tried */
    GBytes *bytes;    /* the result */
} Section;

static const uint8_t *file_start(const ElfFile *file)
{
    return g_bytes_get_data(file->bytes, NULL);
}

static GArray *read_segments(Elf *elf, size_t file_size)
{
    GArray *segments = g_array_new(FALSE, FALSE, sizeof(GElf_Phdr));
    GElf_Phdr segment;
    for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(elf, i, &segment); i++) {
        segment.p_filesz = MIN(segment.p_filesz, file_size - MIN(segment.p_offset, file_size));
        g_array_append_val(segments, segment);
    }
    return segments;
}

static void section_free(void *data)
{
    g_autofree Section *section = data;
    g_bytes_unref(section->bytes);
}

static void read_sections(ElfFile *file)
{
    size_t names;
    for (size_t i = 1; i < MAX_SECTIONS && !elf_getshdrstrndx(file->elf, &names); i++) {
        Section section = {.handle = elf_getscn(file->elf, i)};
        const GElf_Shdr *header = gelf_getshdr(section.handle, &section.header);
        if (!header)
            break;
        const char *name = elf_strptr(file->elf, names, header->sh_name);
        if (!name || strlen(name) > MAX_SECTION_NAME || header->sh_type == SHT_NOBITS ||
            !header->sh_size ||
            !g_bytes_get_region(file->bytes, 1, header->sh_offset, header->sh_size))
            continue;
        section.old_packing = g_str_has_prefix(name, ".zdebug_");
        char *key = section.old_packing ? g_strconcat(".", name + 2, NULL) : g_strdup(name);
        g_hash_table_insert(file->sections, key, g_memdup2(&section, sizeof section));
    }
}

char *build_id_text(const uint8_t *bytes, size_t size)
{
    GString *hex = g_string_new(NULL);
    for (size_t i = 0; i < size && size <= MAX_BUILD_ID; i++)
        g_string_append_printf(hex, "%02x", bytes[i]);
    return g_string_free(hex, FALSE);
}

static char *build_id_in(Elf_Data *notes)
{
    GElf_Nhdr note;
    size_t name, value;
    for (size_t at = 0; notes && (at = gelf_getnote(notes, at, &note, &name, &value));) {
        const uint8_t *bytes = notes->d_buf;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
            memcmp(bytes + name, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0)
            return build_id_text(bytes + value, note.n_descsz);
    }
    return NULL;
}

/* Debug files may lack true segments, and stripped programs sections. */
static char *read_build_id(const ElfFile *file)
{
    char *id = NULL;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; !id && (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_NOTE)
            id = build_id_in(elf_getdata(section, NULL));
    for (size_t i = 0; !id && i < file->segments->len; i++) {
        const GElf_Phdr *notes = &g_array_index(file->segments, GElf_Phdr, i);
        if (notes->p_type == PT_NOTE)
            id = build_id_in(elf_getdata_rawchunk(file->elf, notes->p_offset, notes->p_filesz,
                                                  notes->p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR));
    }
    return id ? id : g_strdup("");
}

/* It also refuses extended section numbers, for which libelf would allocate without limit. */
static bool is_native(GBytes *bytes)
{
    const Elf64_Ehdr *header = g_bytes_get_region(bytes, sizeof *header, 0, 1);
    return header && memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
           header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_ident[EI_DATA] == ELFDATA2LSB &&
           (header->e_shnum || !header->e_shoff);
}

ElfFile *elf_file_new(GBytes *bytes)
{
    if (!bytes)
        return NULL;
    g_autoptr(ElfFile) file = g_new0(ElfFile, 1);
    size_t size = g_bytes_get_size(bytes);
    file->bytes = bytes;
    file->sections = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, section_free);
    elf_version(EV_CURRENT);
    file->elf = is_native(bytes) ? elf_memory((char *)file_start(file), size) : NULL;
    if (elf_kind(file->elf) != ELF_K_ELF)
        return NULL;
    file->segments = read_segments(file->elf, size);
    file->build_id = read_build_id(file);
    file->first_bytes = g_bytes_new(file_start(file), MIN(size, FIRST_BYTES));
    read_sections(file);
    elf_file_locate_symbols(file);
    return g_steal_pointer(&file);
}

void elf_file_free(ElfFile *file)
{
    if (!file)
        return;
    elf_end(file->elf);
    g_bytes_unref(file->bytes);
    g_bytes_unref(file->first_bytes);
    g_hash_table_unref(file->sections);
    g_clear_pointer(&file->segments, g_array_unref);
    g_free(file->build_id);
    g_free(file);
}

bool elf_file_is_intact(const ElfFile *file)
{
    size_t size;
    const void *first_bytes = g_bytes_get_data(file->first_bytes, &size);
    return memcmp(first_bytes, file_start(file), size) == 0;
}

const GElf_Phdr *elf_file_segment(const ElfFile *file, uint32_t type)
{
    for (size_t i = 0; i < file->segments->len; i++)
        if (g_array_index(file->segments, GElf_Phdr, i).p_type == type)
            return &g_array_index(file->segments, GElf_Phdr, i);
    return NULL;
}

const GElf_Phdr *elf_file_segment_at(const ElfFile *file, uint64_t address)
{
    for (size_t i = 0; i < file->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(file->segments, GElf_Phdr, i);
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_memsz)
            return segment;
    }
    return NULL;
}

const uint8_t *elf_file_bytes_at(const ElfFile *file, uint64_t address, size_t *available)
{
    const GElf_Phdr *segment = elf_file_segment_at(file, address);
    if (!segment || address - segment->p_vaddr >= segment->p_filesz)
        return NULL;
    *available = segment->p_filesz - (address - segment->p_vaddr);
    return file_start(file) + segment->p_offset + (address - segment->p_vaddr);
}

const GElf_Shdr *elf_file_section_header(const ElfFile *file, const char *name)
{
    const Section *section = g_hash_table_lookup(file->sections, name);
    return section ? &section->header : NULL;
}

Elf_Scn *elf_file_section_handle(const ElfFile *file, const char *name)
{
    const Section *section = g_hash_table_lookup(file->sections, name);
    return section ? section->handle : NULL;
}

static GBytes *inflate(uint32_t method, const uint8_t *packed, size_t packed_size, uint64_t size)
{
    if (size > MAX_INFLATED_SIZE || size / MAX_INFLATION > packed_size)
        return NULL;
    if (method == METHOD_ZSTD)
        return inflate_zstd(packed, packed_size, size);
    return method == ELFCOMPRESS_ZLIB ? inflate_zlib(packed, packed_size, size) : NULL;
}

static GBytes *inflate_section(const ElfFile *file, const Section *section)
{
    const GElf_Shdr *header = &section->header;
    const uint8_t *stored = file_start(file) + header->sh_offset;
    Elf64_Chdr packing;
    if (header->sh_size <= sizeof packing)
        return NULL;
    size_t skipped = sizeof packing;
    memcpy(&packing, stored, sizeof packing);
    if (section->old_packing) {
        memcpy(&packing.ch_size, stored + 4, sizeof packing.ch_size);
        packing = (Elf64_Chdr){ELFCOMPRESS_ZLIB, .ch_size = GUINT64_FROM_BE(packing.ch_size)};
        skipped = 12;
    }
    return inflate(packing.ch_type, stored + skipped, header->sh_size - skipped, packing.ch_size);
}

const uint8_t *elf_file_section(const ElfFile *file, const char *name, size_t *size)
{
    Section *section = g_hash_table_lookup(file->sections, name);
    if (!section)
        return NULL;
    if (!section->old_packing && !(section->header.sh_flags & SHF_COMPRESSED)) {
        *size = section->header.sh_size;
        return file_start(file) + section->header.sh_offset;
    }
    if (!section->unpacked)
        section->bytes = inflate_section(file, section);
    section->unpacked = true;
    return section->bytes ? g_bytes_get_data(section->bytes, size) : NULL;
}
