/* The code that a process runs, and how its captured stacks become call paths. */
#pragma once

#include "capture/event.h"
#include "runtimes/runtime.h"
#include "symbols/kernel_names.h"
#include "timeline/call_path.h"

/* What all programs share. */
typedef struct {
    Symbolizer *symbolizer; /* borrowed */
    ModuleStore *store;
    Unwinder *unwinder;
    PathTable *paths;
    CodeRange main_program;    /* of the first process seen; no module until then */
    KernelNames *kernel_names; /* once they are needed */
    bool no_runtimes;
    GPtrArray *notes; /* sentences on what has limited the recording */
    Walk walk;
    MixedStack mixed;
} Programs;

void programs_init(Programs *programs, Symbolizer *symbolizer);
void programs_clear(Programs *programs);
/* Call it several times a second, between events. */
void programs_release_unmapped(Programs *programs);

/* All zeros until the process's mappings have been read. */
typedef struct {
    AddressSpace *space;
    JitMap *jit;
    CopyPlan *plan;
    RuntimeHost host;
    Runtime *runtime; /* or NULL */
} Program;

void program_set_maps(Programs *programs, Program *program, Image *image, Maps *maps,
                      CopyPlan *plan);
/* At an exit or an exec. */
void program_note_end(Programs *programs, Program *program);
void program_clear(Program *program);

/* A new reference. */
CallPath *program_path(Programs *programs, Program *program, pid_t tid, const StackEvent *stack);
