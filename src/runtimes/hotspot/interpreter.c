#include "runtimes/hotspot/interpreter.h"

enum {
    MOST_CODE = 4 << 20,
    MOST_CODELETS = 2048,
    /* A native method's frame ends within this much of the C function that it has called. */
    MOST_OUTGOING_BYTES = 2048,
};

/* The words of a frame, counted down from FP. Others lie between its method and the cache. */
typedef enum {
    SLOT_CALLER_SP = 1,
    SLOT_SP_AT_CALL, /* 0 unless it is calling a Java method */
    SLOT_METHOD,
    SLOT_POOL_CACHE,
    SLOT_LOCALS,
    SLOT_BYTECODE,
    SLOT_LAST,
} Slot;

typedef struct {
    uint64_t start, end;
} Codelet;

struct Interpreter {
    const Vm *vm;
    Methods *methods;
    Code code;
    GArray *entries, *returns; /* the codelets where methods begin, and where calls return to */
};

Interpreter *interpreter_new(const Vm *vm, Methods *methods)
{
    const Layout *layout = vm->layout;
    uint64_t queue = vm_word(vm, layout->statics.interpreter);
    uint64_t start = vm_get(vm, queue, layout->interpreter.buffer);
    uint64_t size = vm_get(vm, queue, layout->interpreter.end);
    g_autofree uint8_t *bytes = size && size <= MOST_CODE ? g_malloc(size) : NULL;
    if (!bytes || !vm_read(vm, start, bytes, size))
        return NULL;
    Interpreter *interpreter = g_new(Interpreter, 1);
    *interpreter = (Interpreter){vm,
                                 methods,
                                 {start, size, g_steal_pointer(&bytes)},
                                 g_array_new(false, false, sizeof(Codelet)),
                                 g_array_new(false, false, sizeof(Codelet))};
    for (size_t at = 0, count = 0; at < size && count < MOST_CODELETS; count++) {
        const uint8_t *header = interpreter->code.bytes + at;
        size_t left = size - at;
        size_t length = vm_get_copied(header, left, layout->interpreter.codelet_size);
        VmName description =
            vm_c_string(vm, vm_get_copied(header, left, layout->interpreter.codelet_description));
        Codelet codelet = {start + at, start + at + MIN(length, left)};
        if (strstr(description.text, "method entry point"))
            g_array_append_val(interpreter->entries, codelet);
        else if (g_str_has_suffix(description.text, "return entry points") ||
                 g_str_equal(description.text, "deoptimization entry points"))
            g_array_append_val(interpreter->returns, codelet);
        at += MIN(length, left);
    }
    return interpreter;
}

void interpreter_free(Interpreter *interpreter)
{
    g_free((void *)interpreter->code.bytes);
    g_array_unref(interpreter->entries);
    g_array_unref(interpreter->returns);
    g_free(interpreter);
}

bool interpreter_holds(const Interpreter *interpreter, uint64_t address)
{
    return address - interpreter->code.address < interpreter->code.size;
}

static const Codelet *codelet_at(const GArray *codelets, uint64_t address)
{
    for (unsigned i = 0; i < codelets->len; i++) {
        const Codelet *codelet = &g_array_index(codelets, Codelet, i);
        if (codelet->start <= address && address < codelet->end)
            return codelet;
    }
    return NULL;
}

bool interpreter_is_return(const Interpreter *interpreter, uint64_t address)
{
    return codelet_at(interpreter->returns, address) != NULL;
}

/* One step of a walk. */
typedef struct {
    Interpreter *interpreter;
    const HotspotAbi *abi;
    StackWords *stack;
    const Registers *registers;
    uint64_t pc, sp, fp;
    bool is_innermost; /* so all registers are its own */
    bool is_trial;     /* so it may be what is left of a call that has returned */
} Visit;

static uint64_t slot_address(const Visit *visit, Slot slot)
{
    return visit->fp - (slot + (slot > SLOT_METHOD) * visit->abi->extra_slots) * sizeof(uint64_t);
}

static uint64_t slot_value(const Visit *visit, Slot slot)
{
    uint64_t value;
    return stack_words_read(visit->stack, slot_address(visit, slot), &value) ? value : 0;
}

static uint64_t register_value(const Visit *visit, int number)
{
    return visit->is_innermost && registers_know(visit->registers, number)
               ? visit->registers->value[number]
               : 0;
}

/* The index of the bytecode that an address stands for, or a number that is too large. */
static uint64_t index_of(const Method *method, uint64_t address)
{
    /* JDK 8 stores the index itself while it collects. */
    return address < method->bytecode_size ? address : address - method->bytecode;
}

static bool fits(const Visit *visit, const Method *method)
{
    uint64_t bytecode = slot_value(visit, SLOT_BYTECODE);
    return method && method->pool_cache == slot_value(visit, SLOT_POOL_CACHE) &&
           (index_of(method, bytecode) < method->bytecode_size || !method->bytecode_size);
}

static const Method *method_of_frame(const Visit *visit)
{
    if (visit->fp % 8 || visit->fp < visit->sp || slot_address(visit, SLOT_LAST) < visit->sp)
        return NULL;
    Methods *methods = visit->interpreter->methods;
    uint64_t address = slot_value(visit, SLOT_METHOD);
    const Method *method = methods_find(methods, address);
    if (method && !fits(visit, method))
        method = methods_find_again(methods, address);
    return fits(visit, method) ? method : NULL;
}

static bool leave_frame(const Visit *visit, Registers *caller)
{
    RuleSet rules = rule_set_by_frame_pointer();
    Registers own = {0};
    registers_set(&own, REGISTER_FP, visit->fp);
    bool is_left = stack_words_apply(visit->stack, &rules, &own, caller);
    if (is_left && interpreter_holds(visit->interpreter, caller->value[REGISTER_PC]))
        return true; /* such a caller is found by its FP */
    /* The frame's locals lie above its return address, and its caller's SP above those. */
    uint64_t sp = visit->sp < visit->fp ? slot_value(visit, SLOT_CALLER_SP)
                                        : register_value(visit, visit->abi->caller_sp);
    registers_set(caller, REGISTER_SP, sp);
    return is_left && sp > visit->fp;
}

/* Compiled code leaves FP alone, so FP may be that of a frame further out. Such a frame is calling
 * a Java method, and has noted its SP at that call. */
static bool is_frame_on_top(const Visit *visit)
{
    int64_t noted = (int64_t)slot_value(visit, SLOT_SP_AT_CALL);
    uint64_t sp_at_call = noted < 0 ? visit->fp + noted * sizeof(uint64_t) : (uint64_t)noted;
    int java_sp = visit->abi->java_sp;
    return !noted ||
           (registers_know(visit->registers, java_sp) &&
            visit->registers->value[java_sp] + sizeof(uint64_t) >= sp_at_call) ||
           interpreter_is_return(visit->interpreter, visit->pc);
}

static bool step_in_frame(const Visit *visit, MixedFrame *named, Registers *caller)
{
    const Method *method = method_of_frame(visit);
    if (!method || !is_frame_on_top(visit))
        return false;
    uint64_t index = register_value(visit, visit->abi->bytecode) - method->bytecode;
    if (index >= method->bytecode_size)
        index = index_of(method, slot_value(visit, SLOT_BYTECODE));
    *named = method_frame(method, (int64_t)index);
    if (!visit->is_trial)
        method_note_use(method);
    return leave_frame(visit, caller);
}

static bool step_in_entry(const Visit *visit, const Codelet *entry, MixedFrame *named,
                          Registers *caller)
{
    const Code *all = &visit->interpreter->code;
    Code code = {entry->start, entry->end - entry->start,
                 all->bytes + (entry->start - all->address)};
    RuleSet rules = arch_hotspot_entry_frame(visit->abi, &code, visit->pc);
    bool is_frameless = rules.count;
    if (!is_frameless && visit->fp - visit->sp >= visit->fp - slot_address(visit, SLOT_LAST))
        return step_in_frame(visit, named, caller);
    const Method *method =
        methods_find(visit->interpreter->methods, register_value(visit, visit->abi->method));
    if (!method)
        return false;
    *named = method_frame(method, 0);
    return is_frameless ? stack_words_apply(visit->stack, &rules, visit->registers, caller)
                        : leave_frame(visit, caller);
}

static bool step_in_exit(const Visit *visit, Registers *caller)
{
    RuleSet rules =
        arch_hotspot_exit_frame(&visit->interpreter->code, visit->pc, !visit->is_innermost);
    return stack_words_apply(visit->stack, &rules, visit->registers, caller);
}

/* A blocked thread shows no FP, and C code need not have saved it. */
static bool find_native_frame(Visit *visit)
{
    for (visit->fp = visit->sp; visit->fp < visit->sp + MOST_OUTGOING_BYTES; visit->fp += 8) {
        if (slot_address(visit, SLOT_LAST) < visit->sp || slot_value(visit, SLOT_SP_AT_CALL) ||
            slot_value(visit, SLOT_CALLER_SP) <= visit->fp)
            continue;
        const Method *method = method_of_frame(visit);
        if (method && !method->bytecode_size)
            return true;
    }
    return false;
}

bool interpreter_step(Interpreter *interpreter, StackWords *stack, const OfferedFrame *frame,
                      MixedFrame *named, Registers *caller)
{
    const uint64_t *values = frame->registers->value;
    Visit visit = {
        .interpreter = interpreter,
        .abi = &interpreter->vm->layout->abi,
        .stack = stack,
        .registers = frame->registers,
        .pc = values[REGISTER_PC],
        .sp = values[REGISTER_SP],
        .fp = values[REGISTER_FP],
        .is_innermost = !frame->behind,
        .is_trial = frame->is_trial,
    };
    *named = (MixedFrame){0};
    const Codelet *entry = codelet_at(interpreter->entries, visit.pc);
    if (!registers_know(frame->registers, REGISTER_FP) &&
        !(entry && frame->behind && find_native_frame(&visit)))
        return false;
    if (entry && visit.is_innermost)
        return step_in_entry(&visit, entry, named, caller);
    return step_in_frame(&visit, named, caller) || (!named->name && step_in_exit(&visit, caller));
}
