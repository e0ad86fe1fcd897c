/* One piece of the JVM's generated code: a compiled method, or some of the VM's own stubs. */
#pragma once

#include "runtimes/hotspot/vm.h"

#include <glib.h>

typedef enum {
    BLOB_STUBS,
    BLOB_METHOD,
    BLOB_DISPATCH,       /* finds the method for a virtual call, and makes no frame */
    BLOB_ADAPTERS,       /* move arguments between interpreted and compiled code */
    BLOB_DEOPTIMISATION, /* replaces a compiled frame by interpreted ones */
} BlobKind;

/* What tells a blob from one that has taken its place. */
typedef struct {
    uint64_t name, size, compile_id;
} BlobIdentity;

typedef struct {
    uint64_t start, end; /* its header comes first */
    BlobIdentity identity;
    BlobKind kind;
    char name[64];
    uint64_t code, code_end;
    int32_t frame_size; /* in bytes, with the return address; 0 if it states none */

    /* The rest is for compiled methods. */
    uint64_t method;
    uint64_t body_end; /* stubs follow that are not the method's own code */
    /* A frame that is to be deoptimised returns to one of these, and has its own address aside. */
    uint64_t deopt_handlers[2];
    int32_t original_pc_offset;
    uint64_t records, records_end, scopes, metadata;
    struct {
        uint64_t address, size;
    } outside[2]; /* memory of its own that holds some of those */
} Blob;

enum {
    MOST_BLOB_HEADER = 512
};

/* How many bytes to copy from the start of a block of the code heap, for the next two. */
size_t blob_header_size(const Layout *layout);
/* Zeros if the block is free. */
BlobIdentity blob_identity(const Layout *layout, const uint8_t *header, BlobKind kind);
bool blob_read(const Vm *vm, uint64_t block, Blob *blob);
