/* Puts Python frames in the place of the interpreter's own native frames. */
#pragma once

#include "runtimes/python/stack.h"

/* Which native frames are the interpreter's. */
typedef struct {
    const RuntimeHost *host;
    const PythonLayout *layout;
    uint64_t cold_start; /* of the part of the evaluator that the compiler moved away; or 0 */
    /* Where it is linked into another program, its exported functions as sorted Intervals.
     * Otherwise NULL, and its whole file counts. */
    GArray *functions;
} InterpreterCode;

/* The host and the layout must outlive it. */
InterpreterCode interpreter_code_find(const RuntimeHost *host, const PythonLayout *layout);
void interpreter_code_clear(InterpreterCode *code);
bool interpreter_is_evaluator(const InterpreterCode *code, uint64_t address);

/* Returns false if the native stack does not run these frames. */
bool python_interleave(const InterpreterCode *code, const PythonStack *python, const Walk *walk,
                       MixedStack *mixed);
