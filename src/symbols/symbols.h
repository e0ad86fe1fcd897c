/* From an address to its function, inlines, file and line. For use by one thread. */
#pragma once

#include "elf/module.h"
#include "procfs/image.h"

#include <stdbool.h>

typedef struct {
    char **debug_dirs; /* searched before the usual places; NULL-terminated, or NULL */
    bool debuginfod;
    void (*on_progress)(const char *message); /* told of downloads and failures; may be NULL */
} SymbolOptions;

/* The strings are never NULL, may hold any bytes, and live as long as the module or JIT map. */
typedef struct {
    const char *name;        /* demangled; FILE+0xOFFSET where there is no symbol */
    const char *system_name; /* as the linker has it */
    const char *file;        /* "" if unknown */
    int line, start_line;    /* 0 if unknown */
} SourceFrame;

typedef struct {
    bool named;                /* false if the function is FILE+0xOFFSET, or [jit] */
    size_t count;              /* at least 1 */
    const SourceFrame *frames; /* innermost inline first */
} SourceFrames;

typedef struct Symbolizer Symbolizer;

bool debug_dirs_check(char **directories, GError **error);

Symbolizer *symbolizer_new(const SymbolOptions *options);
void symbolizer_free(Symbolizer *symbolizer);

/* Whether a look-up waits for debuginfod, as it does at first. If not, it gives local names. */
void symbolizer_await_downloads(Symbolizer *symbolizer, bool awaits);
/* Call it several times a second while recording. It never waits for a worker. */
void symbolizer_tend(Symbolizer *symbolizer);

/* Addresses in a module are link-time addresses. All that are expected there are named in one
 * batch, and keep their names until they have been as often forgotten. */
void symbolizer_expect(Symbolizer *symbolizer, Module *module, uint64_t address);
void symbolizer_forget(Module *module, uint64_t address);
/* Begins that batch, after which the module's file is not needed. It is a BeforeRelease. */
void symbolizer_name_expected(void *symbolizer, Module *module);

/* The frames are valid until the address is forgotten. */
SourceFrames symbolize_code(Symbolizer *symbolizer, Module *module, uint64_t address);
/* The global variable that holds an address, and how far into it that is; else NULL. */
const char *symbolize_data(Symbolizer *symbolizer, Module *module, uint64_t address,
                           uint64_t *offset);

/* The names that a process gives its generated code in perf-PID.map. Counted by reference. */
typedef struct JitMap JitMap;

/* Touches no file until the first look-up. */
JitMap *jit_map_new(Image *image);
/* For a later look at the same program. False if the map is sealed. */
bool jit_map_follow(JitMap *map, Image *image);
JitMap *jit_map_ref(JitMap *map);
void jit_map_unref(JitMap *map);

/* Takes hold of the file as it is now, for a container's /tmp vanishes with its last process. */
void jit_map_refresh(Symbolizer *symbolizer, JitMap *map);
/* Does so for the last time, and lets go of the program, which has ended. */
void jit_map_seal(Symbolizer *symbolizer, JitMap *map);
/* The next look-up reads the file anew, however long the last reading took. */
void jit_map_expire(JitMap *map);

/* All code that the map does not name is this one function. */
#define UNNAMED_GENERATED_CODE "[jit]"

/* Returns false if the map has no line for the address. One may come later, as at the process's
 * exit; a look-up that `is_repeated` reads the file less eagerly. The names last as the map does.
 */
bool symbolize_jit(Symbolizer *symbolizer, JitMap *map, uint64_t address, bool is_repeated,
                   SourceFrame *frame);
