/* The JVM's generated code, by address. The VM frees code and reuses its memory, and a sample is
 * read some time after it was taken. So a walk uses what is known, and then has that confirmed. */
#pragma once

#include "runtimes/hotspot/place.h"

typedef struct CodeCache CodeCache;

/* NULL if the VM's code heaps cannot be read. The arguments must outlive it. */
CodeCache *code_cache_new(const Vm *vm, Freeing *freeing, Methods *methods);
void code_cache_free(CodeCache *cache);

bool code_cache_holds(const CodeCache *cache, uint64_t address);

/* Call it before each walk. It ends the life of all blobs and places. */
void code_cache_advance(CodeCache *cache, int64_t sampled_ns);
/* Each is NULL unless it can be what was at the address when the sample was taken. */
const Blob *code_cache_blob(CodeCache *cache, uint64_t address);
const Place *code_cache_place(CodeCache *cache, const Blob *blob, uint64_t address, bool behind);
/* Returns false if the walk has used code that is gone. It is then worth walking again. */
bool code_cache_confirm(CodeCache *cache);
