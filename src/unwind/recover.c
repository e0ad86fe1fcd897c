#include "unwind/recover.h"

#include "unwind/link_register.h"

enum {
    /* What one walk may spend on searches: steps of trial walks, and words of stack. */
    MAX_TRIAL_STEPS = 8 * MAX_FRAMES,
    MAX_SEARCHED_WORDS = 2 << 20,
    /* The C library's frames at the outer end of a stack. They make their call only once. */
    THREAD_START_FRAMES = 2,
    PROGRAM_START_FRAMES = 3,
};

static const FrameSize any_size = {0, INT32_MAX};

static Step step_with_fp(Walker *walker, Frame *frame, uint64_t fp)
{
    Frame caller = *frame;
    registers_set(&caller.registers, REGISTER_FP, fp);
    Step step = frame_step(walker, &caller);
    if (step == STEP_DONE)
        *frame = caller;
    return step;
}

/* Most functions have a frame of one size, which their prologue tells. */
static Step step_by_prologue(Walker *walker, Frame *frame)
{
    FrameSize size = row_frame_size(frame->spot.row, frame->spot.code->module);
    if (size.least != size.most)
        return STEP_NEEDS_FP;
    Frame caller = *frame;
    Step step = step_with_fp(walker, &caller, frame_sp(frame) + size.least);
    if (step != STEP_DONE)
        return step;
    if (caller.spot.row && caller.spot.row->call_kind == TARGET_DIRECT &&
        call_reaches(walker, &caller.spot, &frame->spot) == REACH_NEVER)
        return STEP_DISPROVED;
    *frame = caller;
    return STEP_DONE;
}

/* A guess at where a frame ends, and the walk that follows from it. */
typedef struct {
    Frame caller;
    Reach reach;
    Step end; /* STEP_DONE if the walk was too deep to finish */
    size_t depth, start_frames;
    struct {
        uint64_t sp;
        bool after_same_function; /* as the one whose caller is sought */
    } frames[MAX_FRAMES];
} Trial;

static bool same_function(const Spot *a, const Spot *b)
{
    return a->code == b->code && a->row && a->row->start && a->row->start == b->row->start;
}

static bool is_start_frame(const Trial *trial, size_t index)
{
    return index + trial->start_frames >= trial->depth;
}

/* A thread's first function is not called again through a pointer. A walk that says so comes from
 * a call that the function made before its frame grew. */
static bool reenters_first_function(const Trial *trial)
{
    for (size_t i = 1; i < trial->depth; i++)
        if (trial->frames[i].after_same_function && is_start_frame(trial, i))
            return trial->reach != REACH_SURELY;
    return false;
}

static Step search_stack(Walker *walker, Frame *frame, bool by_fp, FrameSize size);

/* A trial may have to search too: musl's start-up code has neither tables nor returns. */
static Step search_within_trial(Walker *walker, Frame *frame)
{
    if (walker->in_inner_search)
        return STEP_NO_RULES;
    walker->in_inner_search = true;
    Step step = search_stack(walker, frame, false, any_size);
    walker->in_inner_search = false;
    return step;
}

/* Stack that a function has not written yet still holds the frames of earlier calls. So beyond
 * the usual checks, each call must match the function that it is said to have led to. */
static void run_trial(Walker *walker, const Spot *sought, Trial *trial)
{
    Frame frame = trial->caller;
    Spot callee = {0};
    bool out_of_copy = walker->stack.out_of_copy;
    walker->stack.out_of_copy = false;
    trial->end = STEP_DONE;
    for (trial->depth = 0; trial->end == STEP_DONE && trial->depth < MAX_FRAMES; trial->depth++) {
        trial->frames[trial->depth].sp = frame_sp(&frame);
        trial->frames[trial->depth].after_same_function = same_function(&callee, sought);
        callee = frame.spot;
        walker->trial_steps++;
        trial->end = frame_step(walker, &frame);
        if (trial->end == STEP_NEEDS_FP)
            trial->end = step_by_prologue(walker, &frame);
        else if (trial->end == STEP_NO_RULES)
            trial->end = search_within_trial(walker, &frame);
        if (trial->end == STEP_DONE && frame.behind && frame.spot.row &&
            frame.spot.row->call_kind == TARGET_DIRECT &&
            call_reaches(walker, &frame.spot, &callee) == REACH_NEVER)
            trial->end = STEP_DISPROVED;
    }
    trial->start_frames = 0;
    if (trial->end == STEP_OUTERMOST)
        trial->start_frames =
            is_program_start(walker, &frame.spot) ? PROGRAM_START_FRAMES : THREAD_START_FRAMES;
    if (reenters_first_function(trial))
        trial->end = STEP_DISPROVED;
    if (trial->end == STEP_DISPROVED)
        walker->stack.out_of_copy = false;
    walker->stack.out_of_copy |= out_of_copy;
}

typedef enum {
    RIVAL_HARMLESS,
    RIVAL_EQUAL,
    RIVAL_UNTRIED,
} Rival;

/* The frames further out look like callers too, wherever their call went through a pointer. */
static Rival judge_rival(const Trial *best, const Trial *rival)
{
    uint64_t sp = frame_sp(&rival->caller);
    bool outranked = best->reach == REACH_SURELY && rival->reach != REACH_SURELY;
    for (size_t i = 1; i < best->depth; i++) {
        if (best->frames[i].sp != sp)
            continue;
        bool starts = is_start_frame(best, i) && rival->reach != REACH_SURELY;
        bool recurses = best->frames[i].after_same_function;
        return (outranked || starts) && !recurses ? RIVAL_HARMLESS : RIVAL_EQUAL;
    }
    return outranked && sp > best->frames[best->depth - 1].sp ? RIVAL_HARMLESS : RIVAL_UNTRIED;
}

/* Supposes that the frame's FP is `place`, or if it has no rules, that its return address is. */
static bool begin_trial(Walker *walker, const Frame *frame, bool by_fp, uint64_t place,
                        Trial *trial)
{
    uint64_t word;
    Spot spot;
    if (!stack_read(&walker->stack, by_fp ? place + 8 : place, &word) ||
        !find_return_spot(walker, word, &spot))
        return false;
    trial->reach = call_reaches(walker, &spot, &frame->spot);
    if (trial->reach == REACH_NEVER || (trial->reach == REACH_MAYBE && frame->spot.row &&
                                        !row_escapes(frame->spot.row, frame->spot.code->module)))
        return false;
    trial->caller = *frame;
    return (by_fp ? step_with_fp(walker, &trial->caller, place)
                  : frame_return_through(walker, &trial->caller, place)) == STEP_DONE;
}

/* The true caller is never disproved, so a guess is right if it is the only one left. */
static Step search_stack(Walker *walker, Frame *frame, bool by_fp, FrameSize size)
{
    g_autofree Trial *trials = g_new(Trial, 2);
    Trial *best = NULL, *trial = trials;
    uint64_t sp = frame_sp(frame), end = stack_end(&walker->stack, sp);
    for (uint64_t place = sp + size.least; place <= sp + size.most && place + 8 * by_fp < end;
         place += 8) {
        if (walker->trial_steps > MAX_TRIAL_STEPS || walker->searched_words++ > MAX_SEARCHED_WORDS)
            return STEP_STUCK;
        if (!begin_trial(walker, frame, by_fp, place, trial))
            continue;
        Rival rival = best ? judge_rival(best, trial) : RIVAL_UNTRIED;
        if (rival == RIVAL_HARMLESS)
            continue;
        if (rival == RIVAL_EQUAL)
            return STEP_STUCK;
        run_trial(walker, &frame->spot, trial);
        if (trial->end == STEP_DISPROVED)
            continue;
        if (best)
            return STEP_STUCK;
        best = trial++;
        /* Nothing else calls a thread's first function, and above its caller lies another stack. */
        if (!by_fp && best->depth == 1 && best->end == STEP_OUTERMOST && frame->spot.row &&
            best->start_frames == THREAD_START_FRAMES)
            break;
    }
    if (!best)
        walker->stack.out_of_copy |= sp + size.most >= end;
    if (!best || (best->end != STEP_OUTERMOST && best->reach != REACH_SURELY))
        return STEP_STUCK;
    *frame = best->caller;
    return STEP_DONE;
}

Step recover_step(Walker *walker, Frame *frame, Step failure)
{
    if (failure == STEP_NEEDS_LINK)
        return step_without_link(walker, frame);
    if (failure == STEP_NO_RULES)
        return search_stack(walker, frame, false, any_size);
    Step step = step_by_prologue(walker, frame);
    if (step != STEP_NEEDS_FP)
        return step;
    return search_stack(walker, frame, true,
                        row_frame_size(frame->spot.row, frame->spot.code->module));
}
