#include "elf/module.h"

struct Module {
    unsigned references;
    char *path, *build_id;
    ElfFile *file;
    Image *image;
    GHashTable *mappings; /* from an Image, which its address space keeps, to their number */
    struct {
        void *data;
        GDestroyNotify destroy;
    } derived[MODULE_DATA_COUNT];
};

Module *module_new(const char *path, ElfFile *file, Image *image)
{
    Module *module = g_new(Module, 1);
    *module = (Module){
        .references = 1,
        .path = g_strdup(path),
        .build_id = g_strdup(file ? file->build_id : ""),
        .mappings = g_hash_table_new(NULL, NULL),
    };
    module_restore(module, file, image);
    return module;
}

Module *module_ref(Module *module)
{
    module->references++;
    return module;
}

void module_unref(Module *module)
{
    if (--module->references)
        return;
    module_release(module);
    for (int kind = MODULE_UNWIND_DATA; kind--;)
        module_set_data(module, kind, NULL, NULL);
    g_hash_table_unref(module->mappings);
    g_free(module->build_id);
    g_free(module->path);
    g_free(module);
}

static void set_image(Module *module, Image *image)
{
    g_autoptr(Image) former = module->image;
    (void)former;
    module->image = image ? image_ref(image) : NULL;
}

void module_release(Module *module)
{
    for (int kind = MODULE_DATA_COUNT; kind-- > MODULE_UNWIND_DATA;)
        module_set_data(module, kind, NULL, NULL);
    g_clear_pointer(&module->file, elf_file_free);
    set_image(module, NULL);
}

void module_restore(Module *module, ElfFile *file, Image *image)
{
    module->file = file;
    set_image(module, image);
}

void module_forget_tables(Module *module)
{
    module_set_data(module, MODULE_SYMBOL_DATA, NULL, NULL);
    module_set_data(module, MODULE_UNWIND_DATA, NULL, NULL);
}

static void count_mappings(Module *module, Image *image, int change)
{
    int count = GPOINTER_TO_INT(g_hash_table_lookup(module->mappings, image)) + change;
    if (count > 0)
        g_hash_table_insert(module->mappings, image, GINT_TO_POINTER(count));
    else
        g_hash_table_remove(module->mappings, image);

    GHashTableIter each;
    g_hash_table_iter_init(&each, module->mappings);
    void *other;
    if (!g_hash_table_contains(module->mappings, module->image) &&
        g_hash_table_iter_next(&each, &other, NULL))
        set_image(module, other);
}

void module_note_mapped(Module *module, Image *image)
{
    count_mappings(module, image, 1);
}

void module_note_unmapped(Module *module, Image *image)
{
    count_mappings(module, image, -1);
}

bool module_is_mapped(const Module *module)
{
    return g_hash_table_size(module->mappings);
}

bool module_has_one_reference(const Module *module)
{
    return module->references == 1;
}

Image *module_image(const Module *module)
{
    return module->image;
}

const char *module_path(const Module *module)
{
    return module->path;
}

const char *module_build_id(const Module *module)
{
    return module->build_id;
}

const ElfFile *module_file(const Module *module)
{
    return module->file;
}

Elf *module_elf(Module *module)
{
    return module->file ? module->file->elf : NULL;
}

const uint8_t *module_bytes_at(Module *module, uint64_t address, size_t *available)
{
    return module->file ? elf_file_bytes_at(module->file, address, available) : NULL;
}

void *module_data(const Module *module, ModuleDataKind kind)
{
    return module->derived[kind].data;
}

void module_set_data(Module *module, ModuleDataKind kind, void *data, GDestroyNotify destroy)
{
    if (module->derived[kind].destroy)
        module->derived[kind].destroy(module->derived[kind].data);
    module->derived[kind].data = data;
    module->derived[kind].destroy = destroy;
}
