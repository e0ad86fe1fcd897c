#include "elf/address_space.h"

#include "elf/embedded.h"
#include "elf/symbol_list.h"

#include <stdlib.h>

enum {
    /* Between code that has been moved and its file's data. */
    MAX_MAPPINGS_TO_DATA = 8,
    HUGE_PAGE = 2 << 20,
};

struct AddressSpace {
    Image *image;
    Maps *maps;
    size_t count;
    CodeRange ranges[];
};

/* For a segment of an ELF file that starts at offset `start` of the mapped file. */
static uint64_t load_bias(const GElf_Phdr *segment, uint64_t start, const Mapping *mapping)
{
    uint64_t bias = mapping->start - (mapping->offset - start);
    return segment ? bias + segment->p_offset - segment->p_vaddr : bias;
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

static void let_go(AddressSpace *space, Module *module)
{
    if (!module)
        return;
    module_note_unmapped(module, space->image);
    module_unref(module);
}

/* The mapping that would hold a file's data if this one held its code. */
static const Mapping *find_data_above(const Maps *maps, const Mapping *code)
{
    const Mapping *end = code + MIN(MAX_MAPPINGS_TO_DATA, maps->mappings + maps->count - code);
    for (const Mapping *next = code + 1; next < end && next->start - next[-1].end <= HUGE_PAGE;
         next++)
        if (next->inode && next->inode != code->inode)
            return next->offset && !next->shared ? next : NULL;
    return NULL;
}

/* A copy is rounded outward to pages, which may be huge. */
static bool is_copy_of(const GElf_Phdr *text, uint64_t bias, const Mapping *code)
{
    uint64_t start = text->p_vaddr + bias, end = start + text->p_filesz;
    return code->start < end && start < code->end && start < code->start + HUGE_PAGE &&
           code->end < end + HUGE_PAGE;
}

/* Some programs copy their code to huge pages, in place. What follows it still shows the file,
 * whose segments tell what belongs in the gap. */
static CodeRange find_moved_code(ModuleStore *store, AddressSpace *space, const Mapping *code)
{
    const Mapping *data = find_data_above(space->maps, code);
    Module *module = data ? module_store_get(store, space->image, space->maps, data) : NULL;
    const ElfFile *file = module ? module_file(module) : NULL;
    for (size_t i = 0; file && i + 1 < file->segments->len; i++) {
        const GElf_Phdr *text = &g_array_index(file->segments, GElf_Phdr, i);
        const GElf_Phdr *shown = data->executable ? text : text + 1;
        uint64_t bias = load_bias(shown, 0, data);
        if (text->p_flags & PF_X && segment_is_mapped(shown, 0, data) &&
            is_copy_of(text, bias, code))
            return (CodeRange){code->start, code->end,
                               code->start - bias - text->p_vaddr + text->p_offset, bias, module};
    }
    let_go(space, module);
    return (CodeRange){0};
}

static CodeRange find_embedded_code(ModuleStore *store, AddressSpace *space, const Mapping *code)
{
    uint64_t start;
    Module *module = module_store_get_embedded(store, space->image, code, &start);
    if (!module)
        return (CodeRange){0};
    uint64_t bias = load_bias(mapped_segment(module_file(module), start, code), start, code);
    return (CodeRange){code->start, code->end, code->offset - start, bias, module};
}

static CodeRange find_code(ModuleStore *store, AddressSpace *space, const Mapping *code)
{
    Module *module = module_store_get(store, space->image, space->maps, code);
    const GElf_Phdr *segment = module ? mapped_segment(module_file(module), 0, code) : NULL;
    CodeRange range = {0};
    if (!segment && code->inode && code->offset && !code->shared)
        range = find_embedded_code(store, space, code);
    if (!segment && !range.module)
        range = find_moved_code(store, space, code);
    if (range.module) {
        let_go(space, module);
        return range;
    }
    if (!module)
        return (CodeRange){code->start, end_of_reserve(space->maps, code), code->offset, 0, NULL};
    return (CodeRange){code->start, code->end, code->offset, load_bias(segment, 0, code), module};
}

/* Files are loaded at once, while the process still lives and they still exist. */
AddressSpace *address_space_new(ModuleStore *store, Image *image, Maps *maps)
{
    size_t count = 0;
    for (size_t i = 0; i < maps->count; i++)
        count += maps->mappings[i].executable;
    AddressSpace *space = g_malloc(sizeof *space + count * sizeof(CodeRange));
    *space = (AddressSpace){image_ref(image), maps_ref(maps), 0};

    for (size_t i = 0; i < maps->count; i++)
        if (maps->mappings[i].executable)
            space->ranges[space->count++] = find_code(store, space, &maps->mappings[i]);
    return space;
}

void address_space_free(AddressSpace *space)
{
    if (!space)
        return;
    for (size_t i = 0; i < space->count; i++)
        let_go(space, space->ranges[i].module);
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

const CodeRange *address_space_find_export(AddressSpace *space, const char *name, Elf64_Sym *symbol)
{
    for (const CodeRange *code = space->ranges; code < space->ranges + space->count; code++)
        if (code->module && elf_find_export(module_file(code->module), name, symbol))
            return code;
    return NULL;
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
