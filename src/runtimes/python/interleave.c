#include "runtimes/python/interleave.h"

#include "elf/symbol_list.h"

enum {
    NOWHERE = MAX_FRAMES,
    JUMP_SIZE = 1 + sizeof(int32_t),
};

static int compare_intervals(const void *first, const void *second)
{
    const Interval *a = first, *b = second;
    return a->end <= b->start ? -1 : a->start >= b->end;
}

static GArray *list_python_functions(const CodeRange *code)
{
    const SymbolList *exports = &module_file(code->module)->dynamic_symbols;
    GArray *functions = g_array_new(FALSE, FALSE, sizeof(Interval));
    for (size_t i = 0; i < exports->count; i++) {
        GElf_Sym symbol;
        const char *name = symbol_list_get(exports, i, &symbol);
        if (!name || !symbol.st_size || !g_str_has_prefix(name + (*name == '_'), "Py"))
            continue;
        uint64_t start = code->bias + symbol.st_value;
        g_array_append_vals(functions, &(Interval){start, start + symbol.st_size}, 1);
    }
    g_array_sort(functions, compare_intervals);
    return functions;
}

static bool ends_jump_opcode(const uint8_t *at)
{
    return at[0] == 0xe9 || (at[-1] == 0x0f && (at[0] & 0xf0) == 0x80);
}

/* Compilers for x86 move the evaluator's rarely run code into a cold part, which has no symbol in a
 * stripped file. Most of the evaluator's outward jumps go there, so a majority vote finds it. */
static uint64_t find_cold_start(const CodeRange *code, Interval evaluator)
{
    uint64_t start = evaluator.start - code->bias, leader = 0;
    size_t size, lead = 0;
    const uint8_t *bytes = module_bytes_at(code->module, start, &size);
    size = bytes ? MIN(size, evaluator.end - evaluator.start) : 0;
    for (size_t at = 1; at + JUMP_SIZE <= size; at++) {
        int32_t distance;
        memcpy(&distance, bytes + at + 1, sizeof distance);
        uint64_t target = start + at + JUMP_SIZE + distance, function;
        if (!ends_jump_opcode(bytes + at) || target - start < size ||
            !unwind_function_start(code->module, target, &function) || function == target)
            continue;
        if (!lead)
            leader = function;
        lead += function == leader ? 1 : -1;
    }
    return lead > 1 ? leader + code->bias : 0;
}

InterpreterCode interpreter_code_find(const RuntimeHost *host, const PythonLayout *layout)
{
    InterpreterCode code = {.host = host, .layout = layout};
    const CodeRange *range = address_space_find_code(host->space, layout->evaluator.start);
    if (!range || !range->module || !module_file(range->module))
        return code;
    if (layout->minor < 11)
        code.cold_start = find_cold_start(range, layout->evaluator);
    g_autofree char *name = g_path_get_basename(module_path(range->module));
    if (!strstr(name, "python"))
        code.functions = list_python_functions(range);
    return code;
}

void interpreter_code_clear(InterpreterCode *code)
{
    g_clear_pointer(&code->functions, g_array_unref);
}

static bool is_interpreter(const InterpreterCode *code, uint64_t address)
{
    if (!code->functions)
        return interval_holds(code->layout->code, address);
    return g_array_binary_search(code->functions, &(Interval){address, address + 1},
                                 compare_intervals, NULL);
}

bool interpreter_is_evaluator(const InterpreterCode *code, uint64_t address)
{
    enum {
        LARGEST_COLD_PART = 128 << 10
    };
    if (interval_holds(code->layout->evaluator, address))
        return true;
    const CodeRange *range = code->cold_start && address - code->cold_start < LARGEST_COLD_PART
                                 ? address_space_find_code(code->host->space, address)
                                 : NULL;
    uint64_t start;
    return range && range->module &&
           unwind_function_start(range->module, address - range->bias, &start) &&
           start + range->bias == code->cold_start;
}

/* Before 3.11 each Python frame has an evaluator of its own. One that is just starting or ending
 * has none. Under a greenlet, the outer ones run another chain. */
static void place_by_count(const InterpreterCode *code, size_t depth, const Walk *walk,
                           uint16_t *places)
{
    uint16_t evaluators[MAX_FRAMES];
    size_t count = 0;
    for (size_t i = 0; i < walk->depth; i++)
        if (interpreter_is_evaluator(code, walk->addresses[i]))
            evaluators[count++] = (uint16_t)i;
    size_t skipped = count == depth + 1 && walk->end == WALK_WHOLE && evaluators[0] == 0;
    for (size_t i = 0; i < depth; i++)
        places[i] = i + skipped < count ? evaluators[i + skipped] : NOWHERE;
}

static void place_by_address(const PythonStack *python, const Walk *walk, uint16_t *places)
{
    size_t from = 0;
    for (size_t i = 0; i < python->frames->len; i++) {
        uint64_t evaluator = python_stack_frame(python, i)->evaluator;
        places[i] = NOWHERE;
        for (size_t at = from; at + 1 < walk->depth && places[i] == NOWHERE; at++)
            if (interval_holds((Interval){walk->sps[at], walk->sps[at + 1]}, evaluator))
                places[i] = (uint16_t)(from = at);
    }
}

/* With -X perf, each evaluator is called through generated code that bears its function's name. */
static bool is_trampoline(const InterpreterCode *code, const Walk *walk, size_t index)
{
    if (!index || !interpreter_is_evaluator(code, walk->addresses[index - 1]))
        return false;
    const CodeRange *range = address_space_find_code(code->host->space, walk->addresses[index]);
    return range && !range->module;
}

static void add_python_frame(MixedStack *mixed, const PythonFrame *frame)
{
    if (!frame->is_hidden)
        mixed_stack_add(mixed, frame->source);
}

bool python_interleave(const InterpreterCode *code, const PythonStack *python, const Walk *walk,
                       MixedStack *mixed)
{
    size_t depth = python->frames->len, next = 0;
    uint16_t places[MAX_FRAMES];
    if (!depth)
        return false;
    if (python_stack_frame(python, 0)->evaluator)
        place_by_address(python, walk, places);
    else
        place_by_count(code, depth, walk, places);
    bool is_whole = walk->end == WALK_WHOLE;
    if (is_whole && places[0] == NOWHERE)
        return false;
    bool is_cut = python->header.outcome == COPY_CUT;
    for (size_t i = 0; i < walk->depth && !(is_cut && next == depth); i++) {
        size_t first = next;
        while (next < depth && (places[next] == i || (is_whole && places[next] == NOWHERE)))
            add_python_frame(mixed, python_stack_frame(python, next++));
        if (next == first && !is_interpreter(code, walk->addresses[i]) &&
            !is_trampoline(code, walk, i))
            mixed_stack_add(mixed, (MixedFrame){.address = walk->addresses[i]});
    }
    /* Where the native stack is truncated, the Python frames beyond are known all the same. */
    while (next < depth)
        add_python_frame(mixed, python_stack_frame(python, next++));
    mixed->is_whole &= !is_cut;
    return true;
}
