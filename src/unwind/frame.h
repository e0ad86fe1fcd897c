/* One step of a walk, from a frame to its caller, and the checks that every step must pass. */
#pragma once

#include "unwind/generated_code.h"
#include "unwind/rows.h"
#include "unwind/unwind.h"

typedef struct {
    AddressSpace *space;
    GeneratedCode *generated;
    const RuntimeStepper *runtime; /* or NULL */
    StackMemory stack;
    size_t index;               /* of the frame whose caller is sought */
    const CodeRange *last_code; /* the next frame is usually in it too */
    size_t trial_steps, searched_words, reads_left;
    bool in_trial, in_inner_search;
} Walker;

/* A place in the target's code. */
typedef struct {
    const CodeRange *code; /* NULL outside executable memory */
    Row *row;              /* NULL there, and in code that we have no file of */
} Spot;

typedef struct {
    Registers registers;
    Spot spot;
    bool behind;   /* PC is just past the instruction in progress */
    bool is_vague; /* PC is one of several calls in its function that fit */
} Frame;

typedef enum {
    STEP_DONE,
    STEP_OUTERMOST,
    STEP_NEEDS_FP,   /* the frame has rules, but they need FP, which is unknown */
    STEP_NEEDS_LINK, /* the same for the register that holds the return address */
    STEP_NO_RULES,   /* nothing describes the frame, and FP is no help */
    STEP_STUCK,      /* there may be a caller, but it is out of reach */
    STEP_DISPROVED,  /* what the rules lead to is no caller */
} Step;

Frame frame_of_leaf(Walker *walker);
/* The frame becomes its caller if the result is STEP_DONE, and otherwise stays where it is. */
Step frame_step(Walker *walker, Frame *frame);
/* The same, by rules of the caller's choice. */
Step frame_apply_rules(Walker *walker, Frame *frame, const RuleSet *rules);
/* The same, given the slot that holds the return address. */
Step frame_return_through(Walker *walker, Frame *frame, uint64_t slot);

/* Whether a function can return to the address, and to what place. */
bool find_return_spot(Walker *walker, uint64_t address, Spot *spot);

/* Whether the call that `caller` is in can have led to `callee`. */
Reach call_reaches(Walker *walker, const Spot *caller, const Spot *callee);

/* Whether a spot that has a row is in the function where the program began. */
bool is_program_start(Walker *walker, const Spot *spot);

static inline uint64_t frame_sp(const Frame *frame)
{
    return frame->registers.value[REGISTER_SP];
}
