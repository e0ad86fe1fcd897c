#include "runtimes/python/chain.h"

#include "runtimes/python/objects.h"

enum {
    REFERENCE_TAG = 3, /* from 3.14, a frame's references have flags in their low bits */
    /* From this owner up, a frame is no function's, and marks an entry into the evaluator. */
    OWNED_BY_EVALUATOR = 3,
    MOST_LINKS = 4 * MAX_FRAMES,
};

/* Where a walk stands. */
typedef struct {
    uint64_t frame;
    size_t unmarked; /* the first frame of the chain whose evaluator is still unknown */
    unsigned links;
    uint64_t checkpoint; /* an earlier frame, renewed at each power of two; a cycle returns to it */
} Cursor;

static void mark_evaluator(Chain *chain, Cursor *cursor, uint64_t address)
{
    for (; cursor->unmarked < chain->depth; cursor->unmarked++)
        chain->frames[cursor->unmarked].evaluator = address;
}

/* Adds the cursor's frame, and moves to its caller. Returns false if it cannot go on. */
static bool step(Heap *heap, Chain *chain, Cursor *cursor)
{
    const PythonOffsets *at = &heap->layout->at;
    uint64_t address = cursor->frame;
    if (address == cursor->checkpoint)
        return false;
    if (!(cursor->links & (cursor->links - 1)))
        cursor->checkpoint = address;
    chain->is_cut = chain->depth == MAX_FRAMES;
    if (chain->is_cut || cursor->links++ == MOST_LINKS ||
        !heap_read(heap, address + at->frame_previous, &cursor->frame, sizeof cursor->frame))
        return false;
    if (at->frame_owner && heap_byte(heap, address + at->frame_owner) >= OWNED_BY_EVALUATOR) {
        mark_evaluator(chain, cursor, address);
        return true;
    }
    chain->frames[chain->depth++] = (ChainFrame){
        .address = address,
        .code = heap_word(heap, address + at->frame_code) & ~(uint64_t)REFERENCE_TAG,
        .instruction = heap_word(heap, address + at->frame_instruction),
        .bytecode_index =
            at->frame_bytecode_index ? heap_int(heap, address + at->frame_bytecode_index) : 0,
    };
    return true;
}

static bool all_have_code(Heap *heap, const Chain *chain)
{
    const PythonLayout *layout = heap->layout;
    for (size_t i = 0; i < chain->depth; i++)
        if (object_type(heap, chain->frames[i].code) != layout->code_type)
            return false;
    return true;
}

static bool follow_frames(Heap *heap, uint64_t leaf, Chain *chain)
{
    Cursor cursor = {.frame = leaf};
    while (cursor.frame && step(heap, chain, &cursor))
        continue;
    /* From 3.13 the outermost frame marks an entry. */
    bool is_whole =
        !cursor.frame && (!heap->layout->at.frame_owner || cursor.unmarked == chain->depth);
    return (is_whole || chain->is_cut) && all_have_code(heap, chain);
}

/* Whether the evaluator was called for this frame. In 3.11 a flag just before the owner says so. */
static bool is_entry(Heap *heap, uint64_t frame)
{
    uint64_t owner = frame + heap->layout->at.frame_owner;
    return heap->layout->minor == 11 ? heap_byte(heap, owner - 1)
                                     : heap_byte(heap, owner) >= OWNED_BY_EVALUATOR;
}

/* In 3.11 and 3.12 each call of the evaluator has a C frame, which points to its innermost Python
 * frame. Their two chains must agree, and only at an entry: a frame that is being pushed may
 * still have the caller of the one that lay there before. */
static bool follow_cframes(Heap *heap, uint64_t cframe, Chain *chain)
{
    const PythonOffsets *at = &heap->layout->at;
    chain->depth = 0;
    Cursor cursor = {.frame = heap_word(heap, cframe + at->cframe_frame)};
    bool agree = false;
    for (uint64_t frame; (frame = cursor.frame) && step(heap, chain, &cursor);) {
        uint64_t outer = heap_word(heap, cframe + at->cframe_previous);
        agree = cursor.frame == heap_word(heap, outer + at->cframe_frame) && is_entry(heap, frame);
        if (agree) {
            mark_evaluator(chain, &cursor, cframe);
            cframe = outer;
        }
    }
    mark_evaluator(chain, &cursor, cframe);
    return ((agree && !cursor.frame) || chain->is_cut) && all_have_code(heap, chain);
}

static bool has_been_popped(Heap *heap, uint64_t state, uint64_t frame)
{
    uint64_t top = state + heap->layout->at.thread_data_top;
    return frame >= heap_word(heap, top) && frame < heap_word(heap, top + sizeof top);
}

bool chain_follow(Heap *heap, uint64_t state, Chain *chain)
{
    const PythonOffsets *at = &heap->layout->at;
    uint64_t leaf = heap_word(heap, state + at->thread_frame);
    chain->depth = 0;
    chain->is_cut = false;
    if (!at->cframe_previous)
        return follow_frames(heap, leaf, chain);
    /* The evaluator publishes its C frame before it fills it in. Until then it holds whatever an
     * earlier call left there, and the thread is still in the caller. */
    if (!has_been_popped(heap, state, heap_word(heap, leaf + at->cframe_frame)) &&
        follow_cframes(heap, leaf, chain))
        return true;
    chain->is_cut = false;
    uint64_t pc = heap->source->snapshot->registers.value[REGISTER_PC];
    return interval_holds(heap->layout->evaluator, pc) &&
           follow_cframes(heap, heap_word(heap, leaf + at->cframe_previous), chain);
}

int64_t chain_bytecode_offset(Heap *heap, const ChainFrame *frame)
{
    const PythonLayout *layout = heap->layout;
    if (layout->minor < 11)
        return (int64_t)(int32_t)frame->instruction * (layout->minor == 10 ? 2 : 1);
    uint64_t bytecode = frame->code + layout->at.code_bytecode;
    if (frame->bytecode_index > 0) {
        uint64_t copies = heap_word(heap, frame->code + layout->at.code_bytecode_copies);
        bytecode = heap_word(heap, copies + (1 + (uint64_t)frame->bytecode_index) * sizeof copies);
    }
    return (int64_t)(frame->instruction - bytecode);
}

uint64_t chain_self(Heap *heap, const ChainFrame *frame)
{
    return heap_word(heap, frame->address + heap->layout->at.frame_locals) &
           ~(uint64_t)REFERENCE_TAG;
}
