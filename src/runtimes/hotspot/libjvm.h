/* The few functions and variables of libjvm that tell why a thread waits. Its tables leave them
 * out, so they come from its symbols, which JDKs keep for their crash reports. */
#pragma once

#include "runtimes/host.h"
#include "runtimes/hotspot/layout.h"

/* What a function on a blocked thread's stack says about its wait. */
typedef enum {
    SIGN_JAVA = 1 << 0,
    SIGN_VM = 1 << 1,
    SIGN_LAUNCHER = 1 << 2,
    SIGN_STOPPING = 1 << 3,   /* the VM's thread waits for the others to reach a safepoint */
    SIGN_PAUSED = 1 << 4,     /* at a safepoint, or until the VM's thread has done what it asked */
    SIGN_COLLECTION = 1 << 5, /* until memory has been freed */
    SIGN_CLASS_INIT = 1 << 6,
    SIGN_SERVICE = 1 << 7, /* a thread of the JDK's own that is written in Java */
    SIGN_NO_WORK = 1 << 8,
    SIGN_SLEEP = 1 << 9,
    SIGN_JOIN = 1 << 10,
    SIGN_RESULT = 1 << 11,
    SIGN_PARK = 1 << 12,
} Sign;

typedef struct Libjvm Libjvm;

Libjvm *libjvm_new(const CodeRange *code);
void libjvm_free(Libjvm *libjvm);

/* From the file, which is much quicker than from the process. False for any other address. */
bool libjvm_read_constant(const Libjvm *libjvm, uint64_t address, void *buffer, size_t size);

/* Adds the variables that it has found. */
void libjvm_complete(const Libjvm *libjvm, Layout *layout);

/* Of a native frame: a Sign, or 0. */
unsigned libjvm_sign(const Libjvm *libjvm, AddressSpace *space, uint64_t address);
/* What the VM's thread is doing, such as "ThreadDump", by that object's first word; or NULL. */
const char *libjvm_operation(const Libjvm *libjvm, uint64_t virtual_table);
