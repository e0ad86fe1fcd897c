#include "elf/mapped_file.h"

#include "elf/elf_file.h"

#include <fcntl.h>
#include <inttypes.h>

#define DELETED " (deleted)"

char *mapped_file_path(const Mapping *mapping)
{
    GString *path = g_string_new(mapping->path);
    if (g_str_has_suffix(path->str, DELETED))
        g_string_truncate(path, path->len - strlen(DELETED));
    g_string_replace(path, "\\012", "\n", 0);
    return g_string_free(path, FALSE);
}

const char *path_inside_root(const Image *image, const char *path)
{
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", image->root_fd);
    g_autofree char *root = g_file_read_link(link, NULL);
    bool is_below = root && g_str_has_prefix(path, root) && path[strlen(root)] == '/';
    return is_below ? path + strlen(root) : path;
}

static bool maps_same_file(const Mapping *a, const Mapping *b)
{
    return a && a->inode == b->inode && a->device == b->device;
}

static bool is_mapped_file(GBytes *bytes, const FileFacts *facts, const Mapping *mapping)
{
    if (facts->inode == mapping->inode && (facts->device == mapping->device || facts->copied))
        return true;
    /* On overlayfs and btrfs, stat and maps number a file differently. Compare maps with maps. */
    char *text;
    if (!g_file_get_contents("/proc/self/maps", &text, NULL, NULL))
        return false;
    g_autoptr(Maps) own = maps_parse(text);
    return maps_same_file(maps_find(own, (uintptr_t)g_bytes_get_data(bytes, NULL)), mapping);
}

static GBytes *load_if_mapped(FileLoader *loader, int root_fd, const char *path,
                              const Mapping *mapping, FileFacts *facts)
{
    g_autoptr(GBytes) bytes = file_load(loader, root_fd, path, facts);
    return bytes && is_mapped_file(bytes, facts, mapping) ? g_steal_pointer(&bytes) : NULL;
}

/* Anyone who may trace the process can read this link, but only root can follow it. */
static char *mapping_link(const Image *image, const Mapping *mapping)
{
    return g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, image->pid, mapping->start,
                           mapping->end);
}

static bool link_names(const char *link, const Mapping *mapping)
{
    g_autofree char *target = g_file_read_link(link, NULL);
    g_autofree char *found = mapped_file_path(&(Mapping){.path = target ? target : ""});
    g_autofree char *wanted = mapped_file_path(mapping);
    return g_str_equal(found, wanted);
}

static GBytes *load_through_link(FileLoader *loader, const char *link, const Mapping *mapping,
                                 FileFacts *facts)
{
    return link_names(link, mapping) ? load_if_mapped(loader, OWN_ROOT, link, mapping, facts)
                                     : NULL;
}

static GBytes *load_through_descriptor(FileLoader *loader, pid_t pid, const Mapping *mapping,
                                       FileFacts *facts)
{
    g_autofree char *directory = g_strdup_printf("/proc/%d/fd", pid);
    g_autoptr(GDir) descriptors = g_dir_open(directory, 0, NULL);
    GBytes *bytes = NULL;
    for (const char *name; descriptors && !bytes && (name = g_dir_read_name(descriptors));) {
        g_autofree char *link = g_build_filename(directory, name, NULL);
        bytes = load_through_link(loader, link, mapping, facts);
    }
    return bytes;
}

GBytes *mapped_file_load(FileLoader *loader, const Image *image, const Mapping *mapping,
                         FileFacts *facts)
{
    g_autofree char *link = mapping_link(image, mapping);
    GBytes *bytes = load_if_mapped(loader, OWN_ROOT, link, mapping, facts);
    if (!bytes) {
        g_autofree char *path = mapped_file_path(mapping);
        bytes =
            load_if_mapped(loader, image->root_fd, path_inside_root(image, path), mapping, facts);
    }
    if (!bytes) {
        g_autofree char *program = g_strdup_printf("/proc/%d/exe", image->pid);
        bytes = load_through_link(loader, program, mapping, facts);
    }
    if (!bytes && image->root_fd < 0) { /* it was gone too soon, and may have shared our root */
        g_autofree char *path = mapped_file_path(mapping);
        g_auto(Fd) own_root = open("/", O_PATH | O_CLOEXEC);
        bytes = load_if_mapped(loader, own_root, path, mapping, facts);
    }
    if (!bytes && g_str_has_prefix(mapping->path, "/memfd:"))
        bytes = load_through_descriptor(loader, image->pid, mapping, facts);
    return bytes;
}

/* Makes a copy of memory a file again. Its section headers were never loaded, and glibc has added
 * the load address to the pointers of its dynamic section. */
static GBytes *undo_loading(GBytes *memory, uint64_t load_address)
{
    size_t size;
    uint8_t *start = g_bytes_unref_to_data(memory, &size);
    GBytes *bytes = g_bytes_new_take(start, size);
    Elf64_Ehdr *header = (void *)start;
    header->e_shoff = header->e_shnum = header->e_shstrndx = 0;

    g_autoptr(ElfFile) file = elf_file_new(g_bytes_ref(bytes));
    const GElf_Phdr *dynamic = file ? elf_file_segment(file, PT_DYNAMIC) : NULL;
    if (!dynamic || header->e_type != ET_DYN || dynamic->p_offset % _Alignof(Elf64_Dyn))
        return bytes;
    Elf64_Dyn *entries = (void *)(start + dynamic->p_offset);
    for (size_t i = 0; i < dynamic->p_filesz / sizeof *entries; i++)
        if (entries[i].d_un.d_ptr - load_address < size)
            entries[i].d_un.d_ptr -= load_address;
    return bytes;
}

GBytes *mapped_file_recover(FileLoader *loader, const Image *image, const Maps *maps,
                            const Mapping *mapping)
{
    FilePiece pieces[MAX_FILE_PIECES];
    size_t count = 0;
    /* Segments may share a page of the file. The lower ones are not relocated, so they go last. */
    for (size_t i = maps->count; i-- && count < MAX_FILE_PIECES;) {
        const Mapping *part = &maps->mappings[i];
        if (maps_same_file(part, mapping) && part->readable && !part->shared)
            pieces[count++] = (FilePiece){part->start, part->end - part->start, part->offset};
    }
    if (!count || pieces[count - 1].offset) /* it has no header */
        return NULL;
    g_autoptr(GBytes) bytes =
        file_load_from_memory(loader, image->pid, mapping->device, pieces, count);
    g_autofree char *link = mapping_link(image, mapping);
    if (!bytes || !link_names(link, mapping)) /* it must have stayed mapped meanwhile */
        return NULL;
    return undo_loading(g_steal_pointer(&bytes), pieces[count - 1].address);
}
