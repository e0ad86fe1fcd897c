/* From the name that the linker has to the one that a programmer wrote. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum {
    MAX_NAME_LENGTH = 4096 /* longer ones are cut */
};

/* By the rules of C++ or Rust. `name` may be NULL. */
bool name_is_mangled(const char *name);

/* Demangled and qualified, without parameters, symbol version or the marks of a compiler's clones.
 * The caller frees it. */
char *name_for_people(const char *system_name);

/* Owns the names of one module, each stored and demangled once. */
typedef struct NameCache NameCache;

typedef struct {
    const char *name, *system_name;
} Names;

NameCache *name_cache_new(void);
void name_cache_free(NameCache *cache);
const char *name_cache_keep(NameCache *cache, const char *text);
Names name_cache_look_up(NameCache *cache, const char *system_name);
