/* What HotSpot's x86-64 code tells of a frame that is being made or taken down. A thread can be
 * sampled there, though the VM itself never looks at one there, and keeps no tables for it. */
#pragma once

#include "arch/rules.h"
#include "runtimes/hotspot/blob_contents.h"

/* Registers that have a fixed job in HotSpot's code, by their DWARF numbers. */
enum {
    HOTSPOT_RETURN_ADDRESS = 0, /* rax, while arguments and locals are being moved */
    HOTSPOT_THROWING_PC = 1,    /* rdx, where an exception is passed on */
    HOTSPOT_METHOD = 3,         /* rbx, on entry to the interpreter */
    HOTSPOT_LEAVING_SP = 3,     /* rbx, on leaving it */
    HOTSPOT_CALLER_SP = 13,     /* r13, on entry */
    HOTSPOT_BYTECODE = 13,      /* r13, in between */
    HOTSPOT_LEAVING_PC = 13,    /* r13, on leaving */
};

/* For a frame that has the size which its blob states. */
RuleSet machine_code_full_frame(const Blob *blob);
/* For any address in a compiled method. */
RuleSet machine_code_compiled_frame(const Blob *blob, const BlobContents *contents,
                                    uint64_t address, bool *is_full);
/* For a stub that saves all registers, which hides FP from a trace, or that passes an exception
 * to its caller. */
bool machine_code_stub_frame(const Code *code, uint64_t address, RuleSet *rules);
/* For an address in an adapter, or in the interpreter before it has made a method's frame. The
 * caller's SP is right if the caller is compiled; no other caller needs it. */
RuleSet machine_code_adapter_frame(const Code *code, uint64_t address, bool behind);
bool machine_code_entry_frame(const Code *code, uint64_t address, RuleSet *rules);

/* The polls of the loop that the address is in, if it has any and makes no call. */
size_t machine_code_loop_polls(const BlobContents *contents, uint64_t address, const Record **polls,
                               size_t most);
