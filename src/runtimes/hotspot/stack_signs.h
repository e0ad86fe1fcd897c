/* What the functions on a blocked thread's stack say about its wait. */
#pragma once

#include "runtimes/frames.h"
#include "runtimes/hotspot/libjvm.h"

typedef struct SignReader SignReader;

/* `libjvm` must outlive it. */
SignReader *sign_reader_new(const Libjvm *libjvm);
void sign_reader_free(SignReader *reader);

/* Returns a set of Sign. */
unsigned stack_signs(const SignReader *reader, AddressSpace *space, const MixedStack *stack);
