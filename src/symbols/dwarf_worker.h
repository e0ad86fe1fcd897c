/* The confined process in which libdw reads one module's DWARF, and what it says to wcprof.
 *
 * wcprof sends a batch of addresses. The worker may ask for files of split DWARF, and then answers
 * with a file in memory. For each address that holds the number of frames, and for each frame its
 * line and first line, then its name, linkage name and file. Numbers take four bytes.
 *
 * A string is sent as a number: 0 for the empty one, and the others from 1 in the order of their
 * first use in the batch. At that first use its text follows, with a NUL. */
#pragma once

#include "elf/elf_file.h"

#include <limits.h>

enum {
    MAX_BATCH = 8192
};

typedef struct {
    const ElfFile *file, *shared; /* see dwarf_units_new */
    uint64_t more_memory;
} DwarfWorkerInput;

typedef enum {
    DWARF_ANSWERS,
    DWARF_NEEDS_FILE, /* wcprof replies with the next `attempt`, and the file if there is one */
    DWARF_NOT_CONFINED,
} DwarfMessageKind;

typedef struct {
    uint32_t kind, attempt;
    char directory[PATH_MAX], name[PATH_MAX];
} DwarfMessage;

/* Takes a DwarfWorkerInput, and serves batches until the socket closes. */
void dwarf_worker_run(void *data);
