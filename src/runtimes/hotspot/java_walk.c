#include "runtimes/hotspot/java_walk.h"

#include "runtimes/hotspot/code_cache.h"
#include "runtimes/hotspot/interpreter.h"

enum {
    MOST_ATTEMPTS = 3,
    MOST_WORDS = 1024,
    STACK_ALIGNMENT = 16,
};

/* What a frame of the walk stands for, if it is in generated code. */
typedef struct {
    const MixedFrame *frames;
    size_t count;
    MixedFrame interpreted;
} Named;

struct JavaWalker {
    Methods *methods;
    CodeCache *code;
    Interpreter *interpreter;
    uint64_t call_stub_return;
    const Snapshot *snapshot;
    Named named[MAX_FRAMES];
    size_t named_count; /* the rest are zeros */
};

JavaWalker *java_walker_new(const Vm *vm, Freeing *freeing)
{
    JavaWalker *walker = g_new0(JavaWalker, 1);
    walker->methods = methods_new(vm, freeing);
    walker->code = code_cache_new(vm, freeing, walker->methods);
    walker->interpreter = interpreter_new(vm, walker->methods);
    walker->call_stub_return = vm->layout->call_stub_return;
    if (!walker->code || !walker->interpreter || !walker->call_stub_return)
        g_clear_pointer(&walker, java_walker_free);
    return walker;
}

void java_walker_free(JavaWalker *walker)
{
    g_clear_pointer(&walker->interpreter, interpreter_free);
    g_clear_pointer(&walker->code, code_cache_free);
    methods_free(walker->methods);
    g_free(walker);
}

static const Place *find_place(JavaWalker *walker, StackWords *stack, const Blob *blob,
                               const Registers *registers, bool behind)
{
    uint64_t pc = registers->value[REGISTER_PC];
    bool is_diverted = blob->kind == BLOB_METHOD &&
                       (pc == blob->deopt_handlers[0] || pc == blob->deopt_handlers[1]);
    if (is_diverted &&
        !stack_words_read(stack, registers->value[REGISTER_SP] + blob->original_pc_offset, &pc))
        return NULL;
    return code_cache_place(walker->code, blob, pc, behind || is_diverted);
}

/* Whether a Java method, or a stub on the way to one, can have been called from there. */
static bool calls_java(JavaWalker *walker, StackWords *stack, const Registers *caller)
{
    uint64_t pc = caller->value[REGISTER_PC];
    if (pc == walker->call_stub_return || interpreter_holds(walker->interpreter, pc))
        return pc == walker->call_stub_return || interpreter_is_return(walker->interpreter, pc);
    const Blob *blob = code_cache_blob(walker->code, pc - 1);
    if (!blob || caller->value[REGISTER_SP] % STACK_ALIGNMENT)
        return false;
    const Place *place = find_place(walker, stack, blob, caller, true);
    return place && place->has_record;
}

static bool step_in_blob(JavaWalker *walker, StackWords *stack, const OfferedFrame *frame,
                         Named *named, Registers *caller)
{
    const Blob *blob =
        code_cache_blob(walker->code, frame->registers->value[REGISTER_PC] - frame->behind);
    const Place *place =
        blob ? find_place(walker, stack, blob, frame->registers, frame->behind) : NULL;
    if (!place)
        return false;
    *named = (Named){.frames = place->frames, .count = place->count};
    if (!stack_words_apply(stack, &place->rules, frame->registers, caller))
        return false;
    uint64_t pc = caller->value[REGISTER_PC];
    /* The VM calls a few stubs itself, but none of those calls on. */
    if (blob->kind == BLOB_STUBS)
        return code_cache_holds(walker->code, pc) || !frame->behind;
    /* Once it has begun to lay out interpreted frames, they hold whatever the stack held. */
    if (blob->kind == BLOB_DEOPTIMISATION && interpreter_holds(walker->interpreter, pc))
        return false;
    return calls_java(walker, stack, caller);
}

static RuntimeStep step(void *context, const OfferedFrame *frame, Registers *caller)
{
    JavaWalker *walker = context;
    uint64_t pc = frame->registers->value[REGISTER_PC];
    if (!code_cache_holds(walker->code, pc - frame->behind))
        return RUNTIME_STEP_DECLINED;
    if (!frame->is_trial)
        walker->named_count = MAX(walker->named_count, frame->index + 1);
    Named tried, *named = frame->is_trial ? &tried : &walker->named[frame->index];
    *named = (Named){0};
    StackWords stack = {walker->snapshot, false};
    bool has_stepped;
    if (pc == walker->call_stub_return) {
        RuleSet rules = rule_set_by_frame_pointer();
        has_stepped = stack_words_apply(&stack, &rules, frame->registers, caller);
    } else if (interpreter_holds(walker->interpreter, pc)) {
        has_stepped =
            interpreter_step(walker->interpreter, &stack, frame, &named->interpreted, caller) &&
            calls_java(walker, &stack, caller);
        named->frames = &named->interpreted;
        named->count = named->interpreted.name != NULL;
    } else {
        has_stepped = step_in_blob(walker, &stack, frame, named, caller);
    }
    if (!has_stepped)
        return stack.is_short ? RUNTIME_STEP_OUT_OF_COPY : RUNTIME_STEP_STUCK;
    /* A caller that is found by FP has not told an adapter its SP. */
    pc = caller->value[REGISTER_PC];
    if (!frame->behind &&
        (pc == walker->call_stub_return || interpreter_holds(walker->interpreter, pc)))
        caller->value[REGISTER_SP] = frame->registers->value[REGISTER_SP];
    return RUNTIME_STEP_DONE;
}

void java_walk(JavaWalker *walker, Unwinder *unwinder, AddressSpace *space,
               const Snapshot *snapshot, Walk *walk)
{
    walker->snapshot = snapshot;
    methods_advance(walker->methods, snapshot->taken_ns);
    code_cache_advance(walker->code, snapshot->taken_ns);
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        memset(walker->named, 0, walker->named_count * sizeof *walker->named);
        walker->named_count = 0;
        unwind_with_runtime(unwinder, space, snapshot, &(RuntimeStepper){step, walker}, walk);
        if (code_cache_confirm(walker->code))
            return;
    }
    walk->depth = 0;
    walk->end = WALK_TRUNCATED;
}

void java_walk_name(const JavaWalker *walker, const Walk *walk, MixedStack *stack)
{
    for (size_t i = 0; i < walk->depth; i++) {
        if (!code_cache_holds(walker->code, walk->addresses[i])) {
            mixed_stack_add(stack, (MixedFrame){.address = walk->addresses[i]});
            continue;
        }
        for (size_t j = 0; j < walker->named[i].count; j++)
            mixed_stack_add(stack, walker->named[i].frames[j]);
    }
}

GArray *java_walk_native_words(const JavaWalker *walker, const Walk *walk)
{
    size_t depth = 0;
    while (depth + 1 < walk->depth && !code_cache_holds(walker->code, walk->addresses[depth]))
        depth++;
    GArray *words = g_array_new(false, false, sizeof(uint64_t));
    for (uint64_t slot = walk->sps[0], word; slot < walk->sps[depth] && words->len < MOST_WORDS &&
                                             copy_read(&walker->snapshot->parts[0], slot, &word);
         slot += sizeof word)
        g_array_append_val(words, word);
    return words;
}
