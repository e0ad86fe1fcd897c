/* Where each version of Go keeps what wcprof reads. */
#pragma once

/* The same in every version. */
enum {
    G_STACK_LOW = 0,
    G_STACK_HIGH = 8,
    G_M = 48,
    G_SAVED_SP = 56,
    G_SAVED_PC = 64,
    G_SELF = 72,
    G_READ_SIZE = 320, /* covers every field here and below */
};

/* Offsets within runtime.g, but for the last, which is within runtime.m. */
typedef struct {
    int newest_minor; /* of the versions that it serves */
    unsigned saved_fp, syscall_sp, status, id, wait_since, wait_reason, times_run, created_at,
        entry;
    unsigned thread_id;
} GoLayout;

#define GO_VERSIONS "1.19 to 1.26"

/* NULL for a version that is not known. */
const GoLayout *go_layout(int minor);
