/* Unwind tables and machine code. Seed it with a few small programs. */
#include "../unwind/exercise.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    RuleSet rules;
    if (size >= SELFMAG && memcmp(data, ELFMAG, SELFMAG) == 0) {
        exercise_file(data, size);
    } else {
        exercise_instructions(data, size);
        Code code = {0x1000, size, data};
        arch_trace_rules(&code, code.address, false, &rules);
        arch_edge_rules(&code, code.address, &rules);
        arch_uses_fp(&code, code.address);
        arch_frame_size(&code, code.address, code.address + size, code.address + size / 2);
    }
    return 0;
}
