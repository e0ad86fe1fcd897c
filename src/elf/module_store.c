#include "elf/module_store.h"

#include "base/clock.h"
#include "elf/embedded.h"
#include "elf/mapped_file.h"
#include "isolate/file_view.h"

#include <sys/auxv.h>

/* A program that has been run twice, like the tools of a build, stays loaded for its next run. */
static const int64_t LINGER_NS = 500 * NS_PER_MS;
static const int64_t SWEEP_EVERY_NS = 2 * NS_PER_S;

typedef struct {
    dev_t device;
    ino_t inode;
    char *path;                  /* subvolumes of btrfs share a device, and reuse inode numbers */
    uint64_t code_offset, start; /* of an ELF file inside this one; otherwise 0 */
    Module *module;
    FileFacts facts;
    bool whole; /* otherwise, another process may offer a better way to the file */
    bool is_held, has_come_back;
    int64_t mapped_ns; /* when it was last seen mapped */
} Entry;

struct ModuleStore {
    FileLoader *loader;
    GHashTable *latest; /* the entry for each file */
    GPtrArray *held;    /* the entries that have not been released, whether or not the latest */
    int64_t swept_ns;
};

static unsigned entry_hash(const void *data)
{
    const Entry *entry = data;
    return entry->inode;
}

static gboolean entry_equal(const void *first, const void *second)
{
    const Entry *a = first, *b = second;
    return a->inode == b->inode && a->device == b->device && a->code_offset == b->code_offset &&
           g_str_equal(a->path, b->path);
}

static void entry_clear(void *data)
{
    Entry *entry = data;
    module_unref(entry->module);
    g_free(entry->path);
}

static void entry_unref(void *entry)
{
    g_rc_box_release_full(entry, entry_clear);
}

ModuleStore *module_store_new(void)
{
    ModuleStore *store = g_new(ModuleStore, 1);
    *store = (ModuleStore){
        .loader = file_loader_new(),
        .latest = g_hash_table_new_full(entry_hash, entry_equal, entry_unref, NULL),
        .held = g_ptr_array_new_with_free_func(entry_unref),
        .swept_ns = clock_now_ns(),
    };
    return store;
}

void module_store_free(ModuleStore *store)
{
    g_hash_table_unref(store->latest);
    g_ptr_array_unref(store->held);
    file_loader_free(store->loader);
    g_free(store);
}

/* The kernel gives all processes of one architecture the same vDSO. */
static GBytes *copy_own_vdso(void)
{
    const Elf64_Ehdr *vdso = (const void *)getauxval(AT_SYSINFO_EHDR);
    return vdso ? g_bytes_new(vdso, vdso->e_shoff + vdso->e_shnum * vdso->e_shentsize) : NULL;
}

/* Once a file has been let go, its inode's number may be given to another. */
static bool has_returned(const Entry *entry, const ElfFile *file, const FileFacts *facts)
{
    return !entry->is_held && entry->whole && file && entry->facts.size == facts->size &&
           entry->facts.modified_ns == facts->modified_ns &&
           g_str_equal(module_build_id(entry->module), file->build_id);
}

/* A file that returns gets its former module, so that its frames stay the same frames. */
static Entry *load(ModuleStore *store, Entry *entry, Image *image, const Maps *maps,
                   const Mapping *mapping, uint64_t code_offset)
{
    FileFacts facts = {0};
    GBytes *bytes =
        mapping->inode ? mapped_file_load(store->loader, image, mapping, &facts) : copy_own_vdso();
    bool whole = bytes;
    if (!bytes && mapping->inode && !code_offset)
        bytes = mapped_file_recover(store->loader, image, maps, mapping);
    uint64_t start = 0;
    ElfFile *file = code_offset ? embedded_file_new(bytes, mapping, &start) : elf_file_new(bytes);
    if (entry && whole && has_returned(entry, file, &facts)) {
        module_restore(entry->module, file, image);
        entry->has_come_back = true;
    } else {
        entry = g_rc_box_new(Entry);
        *entry =
            (Entry){mapping->device, mapping->inode, mapped_file_path(mapping), code_offset, start,
                    .facts = facts,  .whole = whole};
        entry->module = module_new(entry->path, file, image);
        g_hash_table_add(store->latest, entry);
    }
    entry->is_held = true;
    g_ptr_array_add(store->held, g_rc_box_acquire(entry));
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

static Entry *find_entry(ModuleStore *store, Image *image, const Maps *maps, const Mapping *mapping,
                         uint64_t code_offset)
{
    g_autofree char *path = mapped_file_path(mapping);
    Entry key = {mapping->device, mapping->inode, path, .code_offset = code_offset};
    Entry *entry = g_hash_table_lookup(store->latest, &key);
    if (!entry || !serves(entry, image))
        entry = load(store, entry, image, maps, mapping, code_offset);
    entry->mapped_ns = clock_now_ns();
    return entry;
}

Module *module_store_get_embedded(ModuleStore *store, Image *image, const Mapping *mapping,
                                  uint64_t *start)
{
    Entry *entry = find_entry(store, image, NULL, mapping, mapping->offset);
    if (!module_file(entry->module))
        return NULL;
    *start = entry->start;
    module_note_mapped(entry->module, image);
    return module_ref(entry->module);
}

Module *module_store_get(ModuleStore *store, Image *image, const Maps *maps, const Mapping *mapping)
{
    if (is_anonymous(mapping))
        return NULL;
    Entry *entry = find_entry(store, image, maps, mapping, 0);
    /* Some JITs map one file twice, to write it and to run it. */
    if (!module_file(entry->module) &&
        (mapping->shared || g_str_has_prefix(mapping->path, "/memfd:")))
        return NULL;
    module_note_mapped(entry->module, image);
    return module_ref(entry->module);
}

static gboolean is_unused(void *key, G_GNUC_UNUSED void *value, G_GNUC_UNUSED void *context)
{
    const Entry *entry = key;
    return !entry->is_held && module_has_one_reference(entry->module);
}

static void sweep(ModuleStore *store)
{
    g_hash_table_foreach_remove(store->latest, is_unused, NULL);
    if (file_views_check_again())
        for (size_t i = 0; i < store->held->len; i++)
            module_forget_tables(((Entry *)store->held->pdata[i])->module);
}

void module_store_tend(ModuleStore *store, BeforeRelease *before_release, void *context)
{
    int64_t now_ns = clock_now_ns();
    for (size_t i = store->held->len; i--;) {
        Entry *entry = store->held->pdata[i];
        if (module_is_mapped(entry->module)) {
            entry->mapped_ns = now_ns;
        } else if (!entry->has_come_back || now_ns - entry->mapped_ns > LINGER_NS) {
            before_release(context, entry->module);
            module_release(entry->module);
            entry->is_held = false;
            g_ptr_array_remove_index_fast(store->held, i);
        }
    }
    file_loader_end_recovered(store->loader);
    if (now_ns - store->swept_ns > SWEEP_EVERY_NS) {
        store->swept_ns = now_ns;
        sweep(store);
    }
}
