/* What HotSpot's machine code tells of a frame that is being made or taken down. A thread can be
 * sampled there, though the VM itself never looks at one there, and keeps no tables for it.
 * Rules that could not be found are an empty set. */
#pragma once

#include "arch/instruction.h"
#include "arch/rules.h"

typedef struct {
    /* Registers that have a fixed job in the interpreter, by their DWARF numbers. */
    int method, caller_sp; /* on entry */
    int bytecode, java_sp; /* from then on */
    int extra_slots;       /* of an interpreted frame, between its method and its pool's cache */
    int thread_offset;     /* from the FP of the stub through which the VM calls Java */
} HotspotAbi;

HotspotAbi arch_hotspot_abi(int jdk);

/* A compiled method, or a stub that states the size of its frame. */
typedef struct {
    Code code;
    int32_t frame_size; /* with the return address; 0 if it makes no frame */
    /* Whether the compiler has recorded an address as one where the frame is full. */
    bool (*is_recorded)(const void *context, uint64_t address);
    const void *context;
} HotspotCode;

/* For an address that a call returns to. */
RuleSet arch_hotspot_full_frame(const HotspotCode *compiled, uint64_t address);
/* For any address in a compiled method. */
RuleSet arch_hotspot_compiled_frame(const HotspotCode *compiled, uint64_t address, bool *is_full);
/* For a stub that states no size. */
RuleSet arch_hotspot_stub_frame(const Code *code, uint64_t address, bool behind);

/* In these three, the caller's SP is right if the caller is compiled; no other caller needs it. */
RuleSet arch_hotspot_adapter_frame(const HotspotAbi *abi, const Code *code, uint64_t address,
                                   bool behind);
/* `code` is one of the interpreter's entries. Empty once that has made the method's frame. */
RuleSet arch_hotspot_entry_frame(const HotspotAbi *abi, const Code *code, uint64_t address);
/* For when the interpreter has taken the frame down again. */
RuleSet arch_hotspot_exit_frame(const Code *code, uint64_t address, bool behind);

/* Whether the instruction is the poll for a safepoint. */
bool arch_hotspot_is_poll(const Code *code, uint64_t address);
