/* Puts Python frames in the place of the interpreter's own native frames. */
#pragma once

#include "runtimes/python/stack.h"

typedef struct {
    uint64_t start, end;
} AddressRange;

/* The interpreter's instructions, at their run-time addresses. */
typedef struct {
    AddressRange all, evaluator;
    uint64_t cold_start; /* of the part of the evaluator that the compiler moved away; or 0 */
    const RuntimeHost *host;
} InterpreterCode;

InterpreterCode interpreter_code_find(const RuntimeHost *host, const HostSymbol *evaluator,
                                      int minor);

/* Returns false if the native stack does not run these frames. */
bool python_interleave(const InterpreterCode *code, const PythonStack *python, const Walk *walk,
                       MixedStack *mixed);
