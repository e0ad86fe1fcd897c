/* What the instructions of code that no ELF file holds say about its frames. They are read from the
 * live process, a little after the sample, and only where the stack alone proves nothing. */
#pragma once

#include "arch/rules.h"
#include "elf/address_space.h"

typedef struct {
    bool is_read; /* otherwise, nothing is known */
    bool after_call;
    bool uses_fp;  /* it finds its variables through FP, so FP is its own */
    RuleSet rules; /* from following it to a return; none if that failed */
    int64_t read_ns;
} GeneratedRow;

/* Serves any number of processes. */
typedef struct GeneratedCode GeneratedCode;

GeneratedCode *generated_code_new(void);
void generated_code_free(GeneratedCode *cache);

/* Lasts until the next call. A read of the process takes one from `reads_left`, or is not made. */
const GeneratedRow *generated_row_at(GeneratedCode *cache, const Image *image,
                                     const CodeRange *range, uint64_t pc, bool behind,
                                     size_t *reads_left);
