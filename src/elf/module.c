#include "elf/module.h"

struct Module {
    unsigned references;
    char *path;
    ElfFile *file;
    Image *image;
    struct {
        void *data;
        GDestroyNotify destroy;
    } derived[MODULE_DATA_COUNT];
};

Module *module_new(const char *path, ElfFile *file, Image *image)
{
    Module *module = g_new(Module, 1);
    *module =
        (Module){.references = 1, .path = g_strdup(path), .file = file, .image = image_ref(image)};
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
    for (int kind = MODULE_DATA_COUNT; kind--;)
        module_set_data(module, kind, NULL, NULL);
    elf_file_free(module->file);
    image_unref(module->image);
    g_free(module->path);
    g_free(module);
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
    return module->file ? module->file->build_id : "";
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
