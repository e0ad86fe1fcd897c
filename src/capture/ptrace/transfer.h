/* A call that a stopped thread is returning from with part of its work done, and the call that
 * would do the rest. That is the same system call with the same descriptors and flags, so a
 * seccomp filter that allowed the first allows it too. */
#pragma once

#include "arch/syscalls.h"

#include <sys/types.h>

typedef struct {
    pid_t pid, tid;
    Syscall call;  /* as the program made it */
    uint64_t done; /* bytes, messages or requests */
    uint64_t sp;
} Transfer;

typedef struct {
    Syscall call;
    uint64_t size; /* what it returns if it is not cut; UINT64_MAX if that ends the transfer */
} TransferRest;

/* Whether the call has moved less than it was asked to. */
bool transfer_is_short(const Transfer *transfer);
/* For one that is short. A vector that was cut inside an element needs one of our own, which is
 * written where a signal's frame would go, below the stack in use. False if that fails. */
bool transfer_prepare_rest(const Transfer *transfer, TransferRest *rest);

/* How much is in the pipe that a splice reads; -1 if that cannot be told. */
int transfer_pipe_bytes(const Transfer *transfer);
/* The size of a vector in the thread's memory, in bytes; 0 if it cannot be read. */
uint64_t transfer_vector_size(pid_t tid, uint64_t vector, uint64_t count);
