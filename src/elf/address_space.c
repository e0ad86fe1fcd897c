#include "elf/address_space.h"

#include <stdlib.h>

struct AddressSpace {
    Image *image;
    Maps *maps;
    size_t count;
    CodeRange ranges[];
};

/* lld packs segments, so a page of the file may belong to two. The executable one decides. */
static uint64_t load_bias(const ElfFile *file, const Mapping *mapping)
{
    uint64_t bias = mapping->start - mapping->offset;
    uint64_t end_offset = mapping->offset + (mapping->end - mapping->start);
    const GElf_Phdr *best = NULL;
    for (size_t i = 0; file && i < file->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(file->segments, GElf_Phdr, i);
        if (segment->p_type == PT_LOAD && segment->p_offset < end_offset &&
            mapping->offset < segment->p_offset + segment->p_filesz &&
            !(best && best->p_flags & PF_X))
            best = segment;
    }
    return best ? bias + best->p_offset - best->p_vaddr : bias;
}

/* A JIT reserves addresses, and turns them into code as it goes. Nothing announces that, not even
 * the size of the process, so the reserve counts as code from the start. */
static uint64_t end_of_reserve(const Maps *maps, const Mapping *code)
{
    const Mapping *next = code + 1;
    bool is_reserve = next < maps->mappings + maps->count && next->start == code->end &&
                      !next->inode && !next->readable && !next->executable;
    return is_reserve ? next->end : code->end;
}

/* Files are loaded at once, while the process still lives and they still exist. */
AddressSpace *address_space_new(ModuleStore *store, Image *image, Maps *maps)
{
    size_t count = 0;
    for (size_t i = 0; i < maps->count; i++)
        count += maps->mappings[i].executable;
    AddressSpace *space = g_malloc(sizeof *space + count * sizeof(CodeRange));
    *space = (AddressSpace){image_ref(image), maps_ref(maps), 0};

    for (size_t i = 0; i < maps->count; i++) {
        const Mapping *mapping = &maps->mappings[i];
        if (!mapping->executable)
            continue;
        Module *module = module_store_get(store, image, maps, mapping);
        uint64_t bias = module ? load_bias(module_file(module), mapping) : 0;
        uint64_t end = module ? mapping->end : end_of_reserve(maps, mapping);
        space->ranges[space->count++] =
            (CodeRange){mapping->start, end, mapping->offset, bias, module};
    }
    return space;
}

void address_space_free(AddressSpace *space)
{
    if (!space)
        return;
    for (size_t i = 0; i < space->count; i++) {
        if (space->ranges[i].module)
            module_note_unmapped(space->ranges[i].module, space->image);
        g_clear_pointer(&space->ranges[i].module, module_unref);
    }
    image_unref(space->image);
    maps_unref(space->maps);
    g_free(space);
}

Image *address_space_image(const AddressSpace *space)
{
    return space->image;
}

const Maps *address_space_maps(const AddressSpace *space)
{
    return space->maps;
}

static int compare_with_range(const void *key, const void *element)
{
    const uint64_t *address = key;
    const CodeRange *range = element;
    return *address < range->start ? -1 : *address >= range->end;
}

const CodeRange *address_space_find_code(AddressSpace *space, uint64_t address)
{
    return bsearch(&address, space->ranges, space->count, sizeof(CodeRange), compare_with_range);
}

Module *address_space_find_data(AddressSpace *space, uint64_t address, uint64_t *link_address)
{
    for (size_t i = 0; i < space->count; i++) {
        const CodeRange *range = &space->ranges[i];
        const ElfFile *file = range->module ? module_file(range->module) : NULL;
        if (file && elf_file_segment_at(file, address - range->bias)) {
            *link_address = address - range->bias;
            return range->module;
        }
    }
    return NULL;
}
