/* The few functions of libjvm that tell why a thread waits. Its tables leave them out, so they come
 * from its symbols, which JDKs keep for their crash reports. */
#pragma once

#include "runtimes/host.h"

typedef enum {
    IN_OTHER_CODE,
    IN_LAUNCHER,
    IN_VM,
    IN_VM_SAFEPOINT,  /* stopped at one, or stopping the others */
    IN_VM_OPERATION,  /* waiting for what it has asked of the VM's thread */
    IN_VM_COLLECTION, /* waiting for memory to be freed */
} CodeRole;

typedef struct Libjvm Libjvm;

Libjvm *libjvm_new(const CodeRange *code);
void libjvm_free(Libjvm *libjvm);

CodeRole libjvm_role(const Libjvm *libjvm, AddressSpace *space, uint64_t address);
/* The address of the variable that starts the list of named stubs, or 0. */
uint64_t libjvm_stub_list(const Libjvm *libjvm);
