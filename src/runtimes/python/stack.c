#include "runtimes/python/stack.h"

#include "runtimes/python/lines.h"

void python_stack_init(PythonStack *stack)
{
    stack->frames = g_array_new(FALSE, FALSE, sizeof(PythonFrame));
    stack->strings = g_ptr_array_new_with_free_func((GDestroyNotify)g_ref_string_release);
}

void python_stack_clear(PythonStack *stack)
{
    g_array_unref(stack->frames);
    g_ptr_array_unref(stack->strings);
}

static GRefString *intern(PythonStack *stack, const uint8_t *text)
{
    GRefString *string = g_ref_string_new_intern((const char *)text);
    g_ptr_array_add(stack->strings, string);
    return string;
}

/* `file` is that of the last frame that had one. */
static PythonFrame name_frame(PythonStack *stack, int minor, const CopiedFrame *copied,
                              const uint8_t *rest, GRefString **file)
{
    GRefString *name = intern(stack, rest);
    if (copied->file_size)
        *file = intern(stack, rest + copied->name_size);
    LineTable lines = {minor, copied->first_line, rest + copied->name_size + copied->file_size,
                       copied->lines_size};
    return (PythonFrame){
        .source = {0, name, *file, python_line_at(&lines, copied->bytecode_offset),
                   MAX(copied->first_line, 0)},
        .is_coroutine = copied->code_flags & CODE_IS_COROUTINE,
        /* From 3.13 such a frame checks what __init__ returns. */
        .is_hidden = !copied->first_line && name == *file,
    };
}

void python_stack_read(PythonStack *stack, int minor, const MemoryCopy *copy)
{
    g_array_set_size(stack->frames, 0);
    g_ptr_array_set_size(stack->strings, 0);
    memcpy(&stack->header, copy->bytes, sizeof stack->header);
    const uint8_t *at = copy->bytes + sizeof stack->header;
    GRefString *file = NULL;
    for (size_t i = 0; stack->header.outcome != COPY_BROKEN && i < stack->header.depth; i++) {
        CopiedFrame copied;
        memcpy(&copied, at, sizeof copied);
        at += sizeof copied;
        PythonFrame frame = copied.repeats == REPEATS_NONE
                                ? name_frame(stack, minor, &copied, at, &file)
                                : *python_stack_frame(stack, copied.repeats);
        frame.evaluator = copied.evaluator;
        g_array_append_val(stack->frames, frame);
        at += copied.name_size + copied.file_size + copied.lines_size;
    }
}
