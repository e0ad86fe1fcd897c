/* Where one CPython process keeps what wcprof reads. Plain data, for the sampler's copier. */
#pragma once

#include "runtimes/host.h"

/* In bytes from the start of each structure; 0 where a version has no such field. */
typedef struct {
    uint32_t object_size; /* of PyObject, whose last word is its type */
    uint32_t runtime_interpreters, runtime_gil;
    uint32_t interpreter_next, interpreter_threads, interpreter_modules, interpreter_gil;
    uint32_t thread_id, thread_frame, thread_status, thread_data_top;
    uint32_t cframe_frame, cframe_previous;
    uint32_t frame_previous, frame_code, frame_instruction, frame_owner, frame_locals;
    uint32_t frame_bytecode_index, code_bytecode_copies; /* each thread's own, if free-threaded */
    uint32_t code_name, code_file, code_first_line, code_lines, code_bytecode;
    uint32_t string_ascii_size;
    uint32_t type_cached_keys;
} PythonOffsets;

typedef struct {
    uint64_t start, end;
} Interval;

static inline bool interval_holds(Interval interval, uint64_t address)
{
    return address >= interval.start && address < interval.end;
}

typedef struct {
    int minor; /* of version 3 */
    bool free_threaded;
    PythonOffsets at;
    uint64_t runtime, code_type; /* _PyRuntime and PyCode_Type */
    Interval code, evaluator;    /* the code of its whole file, and _PyEval_EvalFrameDefault */
    uint32_t pthread_tid;        /* where the C library keeps a thread's id */
    bool uses_musl, in_pid_namespace;
} PythonLayout;

/* If the version is unknown, returns false and says which it is, for a note. */
bool python_layout_find(PythonLayout *layout, const RuntimeHost *host, const HostSymbol *evaluator,
                        char **unknown_version);

/* The address of the word that many after an object's header. */
static inline uint64_t python_field(const PythonLayout *layout, uint64_t object, int index)
{
    return object + layout->at.object_size + (int64_t)index * (int64_t)sizeof(uint64_t);
}
