/* Copies a thread's Python frames while it stands still, with their names and line tables. A code
 * object can be freed and its address reused at any other time, and the process may be gone when
 * the copy is read. So a copy needs nothing else, and nothing is kept of code objects. */
#pragma once

#include "runtimes/python/layout.h"

typedef enum {
    COPY_NO_FRAMES,
    COPY_WHOLE,
    COPY_CUT,    /* the outermost frames are missing */
    COPY_BROKEN, /* the memory made no sense */
} CopyOutcome;

/* A copy is this, and then its frames from the leaf outward. Neither is aligned. */
typedef struct {
    CopyOutcome outcome;
    uint32_t depth;
    uint64_t futex, lock;  /* see locks.h */
    uint64_t condition;    /* the threading.Condition in whose wait() it is; or 0 */
    pid_t joined;          /* the thread in whose join() it is, by its inner id; or 0 */
    char thread_name[100]; /* "" if it has none */
} CopyHeader;

enum {
    CODE_IS_COROUTINE = 0x80 | 0x200, /* or an asynchronous generator */
    REPEATS_NONE = UINT16_MAX,
};

/* Followed by its name, its file and the start of its line table. */
typedef struct {
    uint64_t evaluator; /* see chain.h */
    int32_t bytecode_offset, first_line, code_flags;
    uint32_t lines_size;
    uint16_t name_size, file_size; /* with their NUL; no file means that of the frame before */
    uint16_t repeats; /* the earlier frame that is at the same instruction: then nothing follows */
} CopiedFrame;

RuntimeCopier python_copier(const PythonLayout *layout);
