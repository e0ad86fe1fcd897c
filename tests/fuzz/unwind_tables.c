/* Unwind tables and machine code. Seed it with a few small programs. */
#include "../unwind/exercise.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Cfi *cfi = cfi_new();
    RuleSet rules;
    if (size >= SELFMAG && memcmp(data, ELFMAG, SELFMAG) == 0) {
        exercise_file(cfi, data, size);
    } else {
        exercise_instructions(cfi, data, size, &rules);
        Code code = {0x1000, size, data};
        arch_trace_rules(&code, code.address, false, &rules);
        arch_edge_rules(&code, &rules);
        arch_frame_size(&code, code.address, code.address + size, code.address + size / 2);
    }
    cfi_free(cfi);
    return 0;
}
