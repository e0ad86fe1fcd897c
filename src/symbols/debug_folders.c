#include "symbols/debug_folders.h"

#include <fts.h>

static void consider(GHashTable *index, const FileSearch *search, const char *path)
{
    g_autoptr(ElfFile) file = elf_file_new(file_load(search->loader, OWN_ROOT, path, NULL));
    if (file && (elf_file_section_header(file, ".debug_info") ||
                 (file->full_symbols.count && !g_hash_table_contains(index, file->build_id))))
        g_hash_table_insert(index, g_strdup(file->build_id), g_strdup(path));
}

GHashTable *debug_folders_index(const FileSearch *search)
{
    GHashTable *index = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    int flags = FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_XDEV;
    FTS *walk = search->directories ? fts_open(search->directories, flags, NULL) : NULL;
    for (const FTSENT *entry; walk && (entry = fts_read(walk));)
        if (entry->fts_info == FTS_F || entry->fts_info == FTS_SL)
            consider(index, search, entry->fts_path);
    if (walk)
        fts_close(walk);
    return index;
}
