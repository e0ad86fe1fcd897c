/* Python's strings, dictionaries and instances, in the target's heap.
 * Objects are addresses. 0 stands for none, and may be passed on. */
#pragma once

#include "runtimes/python/heap.h"

uint64_t object_type(Heap *heap, uint64_t object);
/* Whether the object's type has this tp_name. */
bool object_is_a(Heap *heap, uint64_t object, const char *type_name);
/* Where the instance itself keeps an attribute's value. */
uint64_t object_find_slot(Heap *heap, uint64_t object, const char *name);
/* An int below 2**30. */
int32_t object_small_int(Heap *heap, uint64_t object);

/* Writes as much as fits, in UTF-8 and with a NUL. Returns the bytes written, with the NUL; or 0
 * if it is no string. */
size_t string_read(Heap *heap, uint64_t string, char *out, size_t size);

uint64_t dict_find_name(Heap *heap, uint64_t dict, const char *name);
/* The key is an int below 2**61. */
uint64_t dict_find_number(Heap *heap, uint64_t dict, uint64_t number);
/* A value that changes when a key is added. */
uint64_t dict_key_mark(Heap *heap, uint64_t dict);
