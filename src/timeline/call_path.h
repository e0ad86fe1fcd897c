/* Stacks as they are while recording: addresses, named only when somebody looks.
 * Equal paths are stored once, so pointers compare, and live as long as they are referenced. */
#pragma once

#include "elf/address_space.h"
#include "runtimes/frames.h"
#include "symbols/symbols.h"

/* One frame: an address in a module or in generated code, a line in a runtime's language, a kernel
 * function, or a marker. */
typedef struct Site Site;
typedef struct PathTable PathTable;

typedef struct {
    PathTable *table;
    unsigned references, hash;
    size_t depth;
    Site *sites[]; /* leaf first */
} CallPath;

/* The symbolizer must outlive the table, and the table its paths. */
PathTable *path_table_new(Symbolizer *symbolizer);
void path_table_free(PathTable *table);

/* Each returns a new reference. `kernel_frames` is leaf first and NULL-terminated, or NULL. */
CallPath *call_path_from_stack(PathTable *table, AddressSpace *space, JitMap *jit,
                               const MixedStack *stack, char **kernel_frames);
CallPath *call_path_from_marker(PathTable *table, const char *marker);
CallPath *call_path_ref(CallPath *path);
void call_path_unref(CallPath *path);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CallPath, call_path_unref)

/* The names of one frame, looked up once; valid as long as the path. They may hold any bytes. */
SourceFrames call_path_frames(const CallPath *path, size_t index);
/* The same, but none for the functions through which glibc 2.41 makes every call that can block. */
SourceFrames call_path_shown_frames(const CallPath *path, size_t index);
/* Begins to read what those need, and does not wait for it. */
void call_path_prepare_frames(const CallPath *path);

/* Where a site's code was mapped when it was first seen; NULL if it is in no module. */
const CodeRange *site_range(const Site *site);
uint64_t site_address(const Site *site);
