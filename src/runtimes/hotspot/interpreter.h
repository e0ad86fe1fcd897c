/* HotSpot's interpreter: generated code that all methods share, so only a frame tells which runs.
 */
#pragma once

#include "runtimes/hotspot/methods.h"
#include "runtimes/hotspot/stack_words.h"

typedef struct Interpreter Interpreter;

/* NULL if it cannot be read. The arguments must outlive it. */
Interpreter *interpreter_new(const Vm *vm, Methods *methods);
void interpreter_free(Interpreter *interpreter);

bool interpreter_holds(const Interpreter *interpreter, uint64_t address);
/* Whether a Java method can return to the address. */
bool interpreter_is_return(const Interpreter *interpreter, uint64_t address);

/* Names the frame, with a NULL name if there is none yet or any longer, and finds its caller. */
bool interpreter_step(Interpreter *interpreter, StackWords *stack, const OfferedFrame *frame,
                      MixedFrame *named, Registers *caller);
