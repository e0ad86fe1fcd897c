#include "symbols/names.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

struct NameCache {
    GStringChunk *texts;
    GHashTable *by_system_name;
};

bool name_is_mangled(const char *name)
{
    return name && name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

/* Each back-reference can double a name, so the demangler must be stopped when it has said enough.
 * Its callback interface keeps its state on the stack, and so allows the jump. */
typedef struct {
    GString *text;
    jmp_buf enough;
} Demangling;

static void take_piece(const char *piece, size_t length, void *context)
{
    Demangling *demangling = context;
    g_string_append_len(demangling->text, piece, length);
    if (demangling->text->len > MAX_NAME_LENGTH)
        longjmp(demangling->enough, 1);
}

static bool demangle(const char *mangled, GString *text)
{
    Demangling demangling = {.text = text};
    if (setjmp(demangling.enough)) {
        g_string_append(g_string_truncate(text, MAX_NAME_LENGTH - 3), "...");
        return true;
    }
    if (rust_demangle_callback(mangled, DMGL_NO_OPTS, take_piece, &demangling))
        return true;
    g_string_truncate(text, 0);
    /* Its own limit is 1,024 characters, which real templates pass. */
    return cplus_demangle_v3_callback(mangled, DMGL_NO_RECURSE_LIMIT, take_piece, &demangling);
}

static void cut_clone_marks(char *name)
{
    static const char *const marks[] = {
        ".cold",    ".isra.", ".part.",      ".constprop.", ".lto_priv.",
        ".__uniq.", ".llvm.", ".localalias", ".abi0",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++) {
        char *mark = strstr(name, marks[i]);
        const char *after = mark ? mark + strlen(marks[i]) : NULL;
        if (mark && mark != name && (!*after || *after == '.' || g_ascii_isdigit(*after)))
            *mark = '\0';
    }
}

char *name_for_people(const char *system_name)
{
    if (g_str_has_prefix(system_name, "__GI_")) /* glibc's alias for its own calls */
        system_name += strlen("__GI_");
    g_autofree char *name = g_strndup(system_name, strnlen(system_name, MAX_NAME_LENGTH));
    name[strcspn(name, "@")] = '\0';
    cut_clone_marks(name);

    g_autoptr(GString) text = g_string_new(NULL);
    if (!name_is_mangled(name) || !demangle(name, text))
        return g_steal_pointer(&name);
    g_string_replace(text, "[abi:cxx11]", "", 0);
    return g_strdup(text->str);
}

NameCache *name_cache_new(void)
{
    NameCache *cache = g_new(NameCache, 1);
    *cache = (NameCache){g_string_chunk_new(4096), g_hash_table_new(NULL, NULL)};
    return cache;
}

void name_cache_free(NameCache *cache)
{
    g_string_chunk_free(cache->texts);
    g_hash_table_unref(cache->by_system_name);
    g_free(cache);
}

const char *name_cache_keep(NameCache *cache, const char *text)
{
    char cut[MAX_NAME_LENGTH + 1];
    *(char *)mempcpy(cut, text, strnlen(text, MAX_NAME_LENGTH)) = '\0';
    return g_string_chunk_insert_const(cache->texts, cut);
}

Names name_cache_look_up(NameCache *cache, const char *system_name)
{
    Names names = {.system_name = name_cache_keep(cache, system_name)};
    names.name = g_hash_table_lookup(cache->by_system_name, names.system_name);
    if (!names.name) {
        g_autofree char *name = name_for_people(names.system_name);
        names.name = name_cache_keep(cache, *name ? name : names.system_name);
        g_hash_table_insert(cache->by_system_name, (void *)names.system_name, (void *)names.name);
    }
    return names;
}
