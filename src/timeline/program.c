#include "timeline/program.h"

#include "profile/labels.h"

void programs_init(Programs *programs, Symbolizer *symbolizer)
{
    programs->symbolizer = symbolizer;
    programs->store = module_store_new();
    programs->unwinder = unwinder_new();
    programs->paths = path_table_new(symbolizer);
    programs->main_program = (CodeRange){0};
}

void programs_clear(Programs *programs)
{
    g_clear_pointer(&programs->main_program.module, module_unref);
    path_table_free(programs->paths);
    unwinder_free(programs->unwinder);
    module_store_free(programs->store);
}

void program_clear(Program *program)
{
    g_clear_pointer(&program->space, address_space_free);
    g_clear_pointer(&program->jit, jit_map_unref);
    g_clear_pointer(&program->plan, copy_plan_unref);
}

void program_set_maps(Programs *programs, Program *program, Image *image, Maps *maps,
                      CopyPlan *plan)
{
    AddressSpace *space = address_space_new(programs->store, image, maps);
    if (plan != program->plan) {
        program_clear(program);
        program->jit = jit_map_new(image);
        program->plan = copy_plan_ref(plan);
    }
    address_space_free(program->space);
    program->space = space;
    if (programs->main_program.module)
        return;
    const CodeRange *code = address_space_find_code(space, image->code_start);
    if (code && code->module) {
        programs->main_program = *code;
        module_ref(code->module);
    }
}

void program_note_exit(Programs *programs, Program *program)
{
    if (program->jit)
        jit_map_seal(programs->symbolizer, program->jit);
}

CallPath *program_path(Programs *programs, Program *program, const StackEvent *stack)
{
    const Walk *walk = &programs->walk;
    switch (stack->form) {
    case STACK_COPIED:
        unwind_snapshot(programs->unwinder, program->space, &stack->snapshot, &programs->walk);
        if (walk->end == WALK_OUT_OF_COPY)
            copy_plan_widen(program->plan);
        break;
    case STACK_WALKED:
        walk = stack->walk;
        break;
    case STACK_NOT_STOPPED:
        return call_path_from_marker(programs->paths, FRAME_RUNNING);
    case STACK_EXITING:
        return call_path_from_marker(programs->paths, FRAME_EXITING);
    case STACK_LOST:
        return call_path_from_marker(programs->paths, FRAME_LOST);
    }
    g_auto(GStrv) kernel =
        *stack->kernel_stack ? proc_parse_kernel_stack(stack->kernel_stack) : NULL;
    return call_path_from_walk(programs->paths, program->space, program->jit, walk, kernel);
}
