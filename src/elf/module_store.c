#include "elf/module_store.h"

#include "elf/mapped_file.h"

#include <sys/auxv.h>

/* Enough to keep the tools of a build loaded between their runs. */
enum {
    UNUSED_MODULES_KEPT = 64
};

typedef struct {
    dev_t device;
    ino_t inode;
    char *path; /* subvolumes of btrfs share a device, and reuse inode numbers */
    Module *module;
    bool whole; /* otherwise, another process may offer a better way to the file */
    GList by_age;
} Entry;

struct ModuleStore {
    FileLoader *loader;
    GHashTable *entries;
    GQueue by_age; /* the last one asked for comes first */
};

static unsigned entry_hash(const void *data)
{
    const Entry *entry = data;
    return entry->inode;
}

static gboolean entry_equal(const void *first, const void *second)
{
    const Entry *a = first, *b = second;
    return a->inode == b->inode && a->device == b->device && g_str_equal(a->path, b->path);
}

static void entry_free(void *data)
{
    g_autofree Entry *entry = data;
    module_unref(entry->module);
    g_free(entry->path);
}

ModuleStore *module_store_new(void)
{
    ModuleStore *store = g_new0(ModuleStore, 1);
    store->loader = file_loader_new();
    store->entries = g_hash_table_new_full(entry_hash, entry_equal, entry_free, NULL);
    return store;
}

void module_store_free(ModuleStore *store)
{
    g_hash_table_unref(store->entries);
    file_loader_free(store->loader);
    g_free(store);
}

static void forget(ModuleStore *store, Entry *entry)
{
    g_queue_unlink(&store->by_age, &entry->by_age);
    g_hash_table_remove(store->entries, entry);
}

static void forget_unused(ModuleStore *store)
{
    size_t unused = 0;
    for (GList *link = store->by_age.head; link;) {
        Entry *entry = link->data;
        link = link->next;
        if (module_has_one_reference(entry->module) && ++unused > UNUSED_MODULES_KEPT)
            forget(store, entry);
    }
}

/* The kernel gives all processes of one architecture the same vDSO. */
static GBytes *copy_own_vdso(void)
{
    const Elf64_Ehdr *vdso = (const void *)getauxval(AT_SYSINFO_EHDR);
    return vdso ? g_bytes_new(vdso, vdso->e_shoff + vdso->e_shnum * vdso->e_shentsize) : NULL;
}

static Entry *load(ModuleStore *store, Image *image, const Maps *maps, const Mapping *mapping)
{
    GBytes *bytes =
        mapping->inode ? mapped_file_load(store->loader, image, mapping) : copy_own_vdso();
    Entry *entry = g_new(Entry, 1);
    *entry = (Entry){mapping->device, mapping->inode, mapped_file_path(mapping),
                     .whole = bytes != NULL, .by_age.data = entry};
    if (!bytes && mapping->inode)
        bytes = mapped_file_recover(store->loader, image, maps, mapping);
    entry->module = module_new(entry->path, elf_file_new(bytes), image);
    return entry;
}

static bool serves(const Entry *entry, const Image *image)
{
    const ElfFile *file = module_file(entry->module);
    if (!entry->whole || !file)
        return module_image(entry->module) == image;
    return elf_file_is_intact(file);
}

/* The kernel shows some anonymous memory under the name of a file. */
static bool is_anonymous(const Mapping *mapping)
{
    return (!mapping->inode && !g_str_equal(mapping->path, "[vdso]")) ||
           g_str_has_prefix(mapping->path, "/dev/zero") ||
           g_str_has_prefix(mapping->path, "/anon_hugepage");
}

Module *module_store_get(ModuleStore *store, Image *image, const Maps *maps, const Mapping *mapping)
{
    if (is_anonymous(mapping))
        return NULL;
    g_autofree char *path = mapped_file_path(mapping);
    Entry key = {.device = mapping->device, .inode = mapping->inode, .path = path};
    Entry *entry = g_hash_table_lookup(store->entries, &key);
    if (entry && serves(entry, image)) {
        g_queue_unlink(&store->by_age, &entry->by_age);
    } else {
        if (entry)
            forget(store, entry);
        forget_unused(store);
        entry = load(store, image, maps, mapping);
        g_hash_table_add(store->entries, entry);
    }
    g_queue_push_head_link(&store->by_age, &entry->by_age);
    /* Some JITs map one file twice, to write it and to run it. */
    bool generated = !module_file(entry->module) &&
                     (mapping->shared || g_str_has_prefix(mapping->path, "/memfd:"));
    return generated ? NULL : module_ref(entry->module);
}
