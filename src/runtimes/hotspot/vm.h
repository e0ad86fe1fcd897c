/* Reads a JVM's structures. Nothing here allocates, so the sampler can use it too. What cannot be
 * read is 0, and so is any member of the structure at 0: check only the end of a chain. */
#pragma once

#include "runtimes/hotspot/layout.h"

#include <stddef.h>

typedef struct {
    const Layout *layout;
    bool (*read)(void *source, uint64_t address, void *buffer, size_t size);
    void *source;
} Vm;

enum {
    VM_NAME_SIZE = 512
};

typedef struct {
    char text[VM_NAME_SIZE];
} VmName;

bool vm_read(const Vm *vm, uint64_t address, void *buffer, size_t size);
uint64_t vm_number(const Vm *vm, uint64_t address, size_t size);
uint64_t vm_word(const Vm *vm, uint64_t address);
uint64_t vm_get(const Vm *vm, uint64_t structure, Field field);
/* From a copy of the structure. */
uint64_t vm_get_copied(const uint8_t *copy, size_t size, Field field);

/* Each is "" if it cannot be read. A longer one is cut. */
VmName vm_c_string(const Vm *vm, uint64_t address);
VmName vm_pool_symbol(const Vm *vm, uint64_t pool, uint32_t index);
bool vm_is_class(const Vm *vm, uint64_t address);
/* As Java writes it: java.util.Map$Entry. */
VmName vm_class_name(const Vm *vm, uint64_t klass);

/* HotSpot's packed numbers, which take one to five bytes. */
typedef struct {
    const Vm *vm;
    uint64_t address;
} VmStream;

uint8_t vm_stream_byte(VmStream *stream);
uint32_t vm_stream_unsigned(VmStream *stream);
int32_t vm_stream_signed(VmStream *stream);
