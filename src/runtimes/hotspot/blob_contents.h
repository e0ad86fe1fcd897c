/* A copy of a blob: its instructions, and what its compiler has recorded about them. */
#pragma once

#include "arch/instruction.h"
#include "isolate/remote_memory.h"
#include "runtimes/hotspot/blob.h"

/* The compiler has left a record at each address where a thread can be stopped: after a call, and
 * at the poll in a loop. It tells which methods are in progress there. */
typedef struct {
    uint64_t address;
    uint32_t scope; /* where the innermost is described, in `scopes`; 0 for none */
} Record;

typedef struct {
    Code code;
    GArray *records; /* by address */
    Vm vm;           /* reads only the copy */
    RemoteRead parts[3];
    size_t size;
} BlobContents;

/* NULL if it cannot be read. */
BlobContents *blob_contents_read(const Layout *layout, RemoteMemory *memory, const Blob *blob);
void blob_contents_free(BlobContents *contents);

/* The index of the first record at or after an address, or their number. */
unsigned blob_first_record(const BlobContents *contents, uint64_t address);
const Record *blob_record_at(const BlobContents *contents, uint64_t address);
