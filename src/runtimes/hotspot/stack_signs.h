/* What the functions on a blocked thread's stack say about its wait. */
#pragma once

#include "runtimes/frames.h"
#include "runtimes/hotspot/libjvm.h"

typedef enum {
    SIGN_JAVA = 1 << 0,
    SIGN_VM = 1 << 1,
    SIGN_LAUNCHER = 1 << 2,
    SIGN_SAFEPOINT = 1 << 3,
    SIGN_OPERATION = 1 << 4,
    SIGN_COLLECTION = 1 << 5,
    SIGN_SERVICE = 1 << 6, /* a thread of the JDK's own that is written in Java */
    SIGN_NO_WORK = 1 << 7,
    SIGN_SLEEP = 1 << 8,
    SIGN_JOIN = 1 << 9,
    SIGN_RESULT = 1 << 10,
    SIGN_PARK = 1 << 11,
} Sign;

typedef struct SignReader SignReader;

/* `libjvm` must outlive it. */
SignReader *sign_reader_new(const Libjvm *libjvm);
void sign_reader_free(SignReader *reader);

/* Returns a set of Sign. */
unsigned stack_signs(const SignReader *reader, AddressSpace *space, const MixedStack *stack);
