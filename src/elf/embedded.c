#include "elf/embedded.h"

enum {
    SMALLEST_PAGE = 4096,
    MAX_BYTES_BEFORE_CODE = 256 << 20,
};

bool segment_is_mapped(const GElf_Phdr *segment, uint64_t start, const Mapping *mapping)
{
    uint64_t offset = mapping->offset - start;
    return segment->p_type == PT_LOAD &&
           segment->p_offset < offset + (mapping->end - mapping->start) &&
           offset < segment->p_offset + segment->p_filesz;
}

/* lld packs segments, so a page of the file may belong to two. The executable one decides. */
const GElf_Phdr *mapped_segment(const ElfFile *file, uint64_t start, const Mapping *mapping)
{
    const GElf_Phdr *best = NULL;
    for (size_t i = 0; file && i < file->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(file->segments, GElf_Phdr, i);
        if (segment_is_mapped(segment, start, mapping) && !(best && best->p_flags & PF_X))
            best = segment;
    }
    return best;
}

/* It can only have been mapped if it starts on a page. */
ElfFile *embedded_file_new(GBytes *container, const Mapping *mapping, uint64_t *start)
{
    if (!container)
        return NULL;
    g_autoptr(GBytes) bytes = container;
    for (uint64_t at = mapping->offset; at && mapping->offset - at < MAX_BYTES_BEFORE_CODE;
         at -= MIN(at, SMALLEST_PAGE)) {
        const void *magic = g_bytes_get_region(bytes, 1, at, SELFMAG);
        if (!magic || memcmp(magic, ELFMAG, SELFMAG) != 0)
            continue;
        g_autoptr(ElfFile) file =
            elf_file_new(g_bytes_new_from_bytes(bytes, at, g_bytes_get_size(bytes) - at));
        const GElf_Phdr *segment = mapped_segment(file, at, mapping);
        *start = at;
        return segment && segment->p_flags & PF_X ? g_steal_pointer(&file) : NULL;
    }
    return NULL;
}
