#include "target/elf_file.h"

enum {
    MAX_SEGMENTS = 256,
    MAX_BUILD_ID = 64,
    HASHED_HEADER = 2048, /* reaches past the program headers and the build id */
};

static const uint8_t *file_start(const ElfFile *file)
{
    return g_bytes_get_data(file->bytes, NULL);
}

static unsigned hash_header(const ElfFile *file)
{
    g_autoptr(GBytes) header =
        g_bytes_new_static(file_start(file), MIN(g_bytes_get_size(file->bytes), HASHED_HEADER));
    return g_bytes_hash(header);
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

static char *build_id_in(Elf_Data *notes)
{
    GElf_Nhdr note;
    size_t name, value;
    for (size_t at = 0; notes && (at = gelf_getnote(notes, at, &note, &name, &value));) {
        const uint8_t *bytes = notes->d_buf;
        if (note.n_type != NT_GNU_BUILD_ID || note.n_descsz > MAX_BUILD_ID ||
            note.n_namesz != sizeof ELF_NOTE_GNU ||
            memcmp(bytes + name, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) != 0)
            continue;
        GString *hex = g_string_new(NULL);
        for (size_t i = 0; i < note.n_descsz; i++)
            g_string_append_printf(hex, "%02x", bytes[value + i]);
        return g_string_free(hex, FALSE);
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

ElfFile *elf_file_new(GBytes *bytes)
{
    if (!bytes)
        return NULL;
    g_autoptr(ElfFile) file = g_new0(ElfFile, 1);
    size_t size = g_bytes_get_size(bytes);
    file->bytes = bytes;
    elf_version(EV_CURRENT);
    file->elf = elf_memory((char *)file_start(file), size);
    if (elf_kind(file->elf) != ELF_K_ELF)
        return NULL;
    file->segments = read_segments(file->elf, size);
    file->build_id = read_build_id(file);
    file->header_hash = hash_header(file);
    return g_steal_pointer(&file);
}

void elf_file_free(ElfFile *file)
{
    if (!file)
        return;
    elf_end(file->elf);
    g_bytes_unref(file->bytes);
    g_clear_pointer(&file->segments, g_array_unref);
    g_free(file->build_id);
    g_free(file);
}

bool elf_file_is_intact(const ElfFile *file)
{
    return hash_header(file) == file->header_hash;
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

const uint8_t *elf_file_section_bytes(const ElfFile *file, const GElf_Shdr *header)
{
    if (header->sh_type == SHT_NOBITS || !header->sh_size)
        return NULL;
    return g_bytes_get_region(file->bytes, 1, header->sh_offset, header->sh_size);
}

const uint8_t *elf_file_section(const ElfFile *file, const char *name, GElf_Shdr *header)
{
    size_t names;
    if (elf_getshdrstrndx(file->elf, &names))
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, header) &&
            !g_strcmp0(elf_strptr(file->elf, names, header->sh_name), name))
            return elf_file_section_bytes(file, header);
    return NULL;
}
