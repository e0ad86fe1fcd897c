/* Objects on the Java heap. A collector may move one at any time, so use an address at once, and
 * check its class. Nothing here allocates. */
#pragma once

#include "runtimes/hotspot/vm.h"

/* Fills the fields of `layout->java`, which must be the layout of `vm`. */
void objects_find_fields(const Vm *vm, Layout *layout);

/* Under ZGC, a reference that nobody has used since the last collection may lead to an old copy of
 * its object, or to whatever has taken its place. */
typedef enum {
    REFERENCE_CURRENT, /* such a reference is null */
    REFERENCE_ANY,
} Freshness;

uint64_t object_of_handle(const Vm *vm, uint64_t handle, Freshness freshness);
/* The object that a member of one of the VM's own structures refers to. */
uint64_t object_of_root(const Vm *vm, uint64_t structure, Field field, Freshness freshness);
uint64_t object_of_field(const Vm *vm, uint64_t object, Field field, Freshness freshness);
/* One that the class itself declares. `size` is 0 for a reference. */
Field class_field(const Vm *vm, uint64_t klass, const char *name, uint8_t size);
/* The field of a class that extends Object and has one reference, and no other field. */
Field object_sole_field(const Layout *layout);

uint64_t object_class(const Vm *vm, uint64_t object);
/* The class's ancestor that extends Object, or itself if it does. */
uint64_t class_ancestor(const Vm *vm, uint64_t klass);

/* A java.lang.String in UTF-8, or "". */
VmName object_string(const Vm *vm, uint64_t string, Freshness freshness);
