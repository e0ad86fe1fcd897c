#include "timeline/program.h"

#include "profile/labels.h"
#include "timeline/held_walk.h"

void programs_init(Programs *programs, Symbolizer *symbolizer)
{
    programs->symbolizer = symbolizer;
    programs->store = module_store_new();
    programs->unwinder = unwinder_new();
    programs->paths = path_table_new(symbolizer);
    programs->main_program = (CodeRange){0};
    programs->notes = g_ptr_array_new_with_free_func(g_free);
}

void programs_clear(Programs *programs)
{
    g_clear_pointer(&programs->main_program.module, module_unref);
    g_ptr_array_unref(programs->notes);
    g_clear_pointer(&programs->kernel_names, kernel_names_free);
    path_table_free(programs->paths);
    unwinder_free(programs->unwinder);
    module_store_free(programs->store);
}

void programs_release_unmapped(Programs *programs)
{
    module_store_tend(programs->store, symbolizer_name_expected, programs->symbolizer);
    symbolizer_tend(programs->symbolizer);
}

void program_clear(Program *program)
{
    g_clear_pointer(&program->runtime, runtime_free);
    g_clear_pointer(&program->host.memory, remote_memory_free);
    g_clear_pointer(&program->space, address_space_free);
    g_clear_pointer(&program->jit, jit_map_unref);
    g_clear_pointer(&program->plan, copy_plan_unref);
}

void program_set_maps(Programs *programs, Program *program, Image *image, Maps *maps,
                      CopyPlan *plan)
{
    AddressSpace *space = address_space_new(programs->store, image, maps);
    if (plan != program->plan) {
        JitMap *jit = program->jit && jit_map_follow(program->jit, image)
                          ? jit_map_ref(program->jit)
                          : jit_map_new(image);
        program_clear(program);
        program->jit = jit;
        program->plan = copy_plan_ref(plan);
        program->host = (RuntimeHost){
            .pid = image->pid,
            .plan = plan,
            .memory = remote_memory_new(image->pid),
            .symbolizer = programs->symbolizer,
            .notes = programs->notes,
        };
    }
    address_space_free(program->space);
    program->space = program->host.space = space;
    if (!program->runtime && !programs->no_runtimes)
        program->runtime = runtime_open(&program->host);
    plan->names_threads = program->runtime && program->runtime->kind->thread_name;
    if (programs->main_program.module)
        return;
    const CodeRange *code = address_space_find_code(space, image->code_start);
    if (code && code->module) {
        programs->main_program = *code;
        module_ref(code->module);
    }
}

void program_note_end(Programs *programs, Program *program)
{
    if (program->jit)
        jit_map_seal(programs->symbolizer, program->jit);
}

static void unwind(Programs *programs, Program *program, const RuntimeSample *sample,
                   const HeldWalk *held)
{
    Runtime *runtime = program->runtime;
    if (runtime && runtime->kind->unwind)
        runtime->kind->unwind(runtime, sample, programs->unwinder, &programs->walk);
    else if (!held_walk_take_whole(held, &programs->walk))
        unwind_snapshot(programs->unwinder, program->space, sample->snapshot, &programs->walk);
    walk_improve_plan(&programs->walk, sample->snapshot, program->plan);
    held_walk_extend(held, &programs->walk);
}

static void mix_frames(Runtime *runtime, const RuntimeSample *sample, const Walk *walk,
                       MixedStack *stack)
{
    stack->depth = 0;
    stack->is_whole = walk->end == WALK_WHOLE;
    if (runtime && runtime->kind->name_frames &&
        runtime->kind->name_frames(runtime, sample, walk, stack))
        return;
    stack->depth = walk->depth;
    stack->is_whole = walk->end == WALK_WHOLE;
    for (size_t i = 0; i < walk->depth; i++)
        stack->frames[i] = (MixedFrame){.address = walk->addresses[i]};
}

static char **name_kernel_frames(Programs *programs, const StackEvent *stack)
{
    const KernelCalls *calls = &stack->kernel_calls;
    if (!calls->count)
        return *stack->kernel_stack ? proc_parse_kernel_stack(stack->kernel_stack) : NULL;
    if (!programs->kernel_names)
        programs->kernel_names = kernel_names_read();
    return kernel_names_of(programs->kernel_names, calls->addresses, calls->count);
}

CallPath *program_path(Programs *programs, Program *program, pid_t tid, const StackEvent *stack)
{
    RuntimeSample sample = {tid, &stack->snapshot};
    const Walk *walk = &programs->walk;
    switch (stack->form) {
    case STACK_COPIED:
        unwind(programs, program, &sample, stack->walk);
        break;
    case STACK_NOT_STOPPED:
        return call_path_from_marker(programs->paths, FRAME_RUNNING);
    case STACK_STARTING:
        return call_path_from_marker(programs->paths, FRAME_STARTING);
    case STACK_EXITING:
        return call_path_from_marker(programs->paths, FRAME_EXITING);
    case STACK_LOST:
        return call_path_from_marker(programs->paths, FRAME_LOST);
    }
    g_auto(GStrv) kernel = name_kernel_frames(programs, stack);
    mix_frames(program->runtime, &sample, walk, &programs->mixed);
    return call_path_from_stack(programs->paths, program->space, program->jit, &programs->mixed,
                                kernel);
}
