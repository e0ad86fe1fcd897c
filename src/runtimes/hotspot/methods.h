/* Java methods by their address in the VM: names, files and lines. The address of one whose class
 * has been unloaded is soon another's, so each look-up is for the time of a sample. */
#pragma once

#include "runtimes/frames.h"
#include "runtimes/hotspot/freeing.h"

typedef struct {
    GRefString *name, *file;
    uint64_t bytecode, bytecode_size;
    uint64_t pool_cache; /* each of its interpreted frames holds this address */
    GArray *lines;
    int start_line;
    bool can_be_unloaded, was_in_use;
    int64_t read_ns;
    int64_t known_since_ns; /* before then, another method may have had its address */
} Method;

typedef struct Methods Methods;

/* Both must outlive it. */
Methods *methods_new(const Vm *vm, Freeing *freeing);
void methods_free(Methods *methods);

/* Call it before each walk. It ends the life of all that methods_find has returned. */
void methods_advance(Methods *methods, int64_t sampled_ns);
/* NULL unless this is the method that was at the address when the sample was taken. */
const Method *methods_find(Methods *methods, uint64_t address);
/* The same, for when a frame does not fit the method: its class may have been redefined. */
const Method *methods_find_again(Methods *methods, uint64_t address);
/* For a method that has a frame in this sample, and so was not about to be freed when it was read.
 * Any other that can be unloaded is read anew for each sample. */
void method_note_use(const Method *method);

/* The strings are borrowed. An index outside the bytecode gives no line. */
MixedFrame method_frame(const Method *method, int64_t bytecode_index);
