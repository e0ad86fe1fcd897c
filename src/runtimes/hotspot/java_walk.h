/* Walks a stack through interpreted and compiled Java frames, and names them. It needs nothing of a
 * thread but its registers and stack, so the thread may have run on since. */
#pragma once

#include "runtimes/hotspot/methods.h"

typedef struct JavaWalker JavaWalker;

/* NULL if the VM's code cannot be read. The arguments must outlive it. */
JavaWalker *java_walker_new(const Vm *vm, Freeing *freeing);
void java_walker_free(JavaWalker *walker);

void java_walk(JavaWalker *walker, Unwinder *unwinder, AddressSpace *space,
               const Snapshot *snapshot, Walk *walk);
/* For the last walk. The strings last until the next. */
void java_walk_name(const JavaWalker *walker, const Walk *walk, MixedStack *stack);
/* The words on its stack up to its first Java frame. */
GArray *java_walk_native_words(const JavaWalker *walker, const Walk *walk);
