/* What machine code tells about frames, where unwind tables are missing or not enough.
 * All addresses are link-time addresses. */
#pragma once

#include "arch/instruction.h"
#include "arch/rules.h"

/* The call that would return to the address, or an instruction that is no OP_CALL. */
Instruction arch_call_before(const Code *code, uint64_t address);
/* The slot through which the stub that holds the address jumps; 0 in the code that binds lazily. */
uint64_t arch_plt_slot(const Code *plt, uint64_t address);
bool arch_follows_syscall(const Code *code, uint64_t address);

/* Whether the address is in the code that a signal handler returns to; if so, its rules. */
bool arch_signal_rules(const Code *code, uint64_t address, RuleSet *rules);
/* Whether it is where the first function of a thread or coroutine would return to. */
bool arch_ends_stack(const Code *code, uint64_t address);
/* Whether it is in the first instructions of a program that starts at `entry`. */
bool arch_starts_program(const Code *code, uint64_t entry, uint64_t address);
/* Whether both sides of a clone pass the address; on the child's, REGISTER_RESULT is 0. */
bool arch_starts_thread(const Code *code, uint64_t address);

/* Mends the rules of an entry that is known to be wrong, or returns false if it cannot. Those for
 * PC and SP are the first and the last. */
bool arch_correct_rules(const Code *code, uint64_t address, RuleSet *rules);

/* The saved registers that the function from `start` to `end` does not load again between the
 * address and its return. They hold its caller's values. 0 unless the return is near. */
RegisterMask arch_restored_registers(const Code *code, uint64_t start, uint64_t end,
                                     uint64_t address);

/* Whether libgcc, at the end of a throw, has begun to overwrite the frame with the handler's. */
bool arch_installs_handler(const Code *code, uint64_t address);
/* Whether a function that began at `start` has loaded another context's FP and keeps its own
 * nowhere, as at the very end of a throw. */
bool arch_has_replaced_fp(const Code *code, uint64_t start, uint64_t address);

/* Whether the code refers to an address other than by calling it: takes it, or jumps there. */
bool arch_refers_to(const Code *code, uint64_t address);

/* How far FP lies above SP. A function that aligns its stack or uses alloca leaves a range. */
typedef struct {
    uint32_t least, most;
} FrameSize;

FrameSize arch_frame_size(const Code *code, uint64_t start, uint64_t end, uint64_t address);

/* Follows the code from an address to a return, and derives the rules from what it does. */
bool arch_trace_rules(const Code *code, uint64_t address, bool after_call, RuleSet *rules);

/* The same for generated code, of which only a few instructions are at hand. It succeeds if they
 * are a prologue or an epilogue, where FP is not yet or no longer the frame's own. */
bool arch_edge_rules(const Code *code, uint64_t address, RuleSet *rules);

/* Whether the code from the address on finds variables through the FP that it has there. */
bool arch_uses_fp(const Code *code, uint64_t address);

/* Where the function with which Go calls C takes its old stack from, once the call has returned to
 * the address: the offset from SP of the saved goroutine, or of the saved SP itself. */
typedef struct {
    bool found, is_goroutine;
    int32_t offset;
} SavedStack;

SavedStack arch_saved_go_stack(const Code *code, uint64_t address);
/* For a Go function whose table gives this size of frame. False if its caller is out of reach. */
bool arch_go_rules(int32_t frame_size, bool sp_is_own, bool is_injected, RuleSet *rules);
/* Whether the instruction that ends at the address lowers SP by this much. */
bool arch_grew_frame(const Code *code, uint64_t address, int64_t size);

typedef enum {
    REACH_NEVER,
    REACH_MAYBE,
    REACH_SURELY,
} Reach;

/* Tells a call that cannot return, by the address that follows it. */
typedef struct {
    bool (*ends_function)(void *context, uint64_t address);
    void *context;
} FunctionEnds;

/* Whether control can get from one address to another without a call or a return. */
Reach arch_reaches(const Code *code, uint64_t from, uint64_t to, FunctionEnds ends);
