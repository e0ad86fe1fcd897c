#include "runtimes/runtime.h"

#include "runtimes/go/go.h"
#include "runtimes/hotspot/hotspot.h"
#include "runtimes/python/python.h"

/* The first to recognise a process has it. */
static const RuntimeKind *const kinds[] = {
    &hotspot_runtime,
    &python_runtime,
    &go_runtime,
    NULL,
};

Runtime *runtime_open(const RuntimeHost *host)
{
    for (const RuntimeKind *const *kind = kinds; *kind; kind++) {
        Runtime *runtime = (*kind)->open(host);
        if (runtime) {
            runtime->kind = *kind;
            return runtime;
        }
    }
    return NULL;
}

void runtime_free(Runtime *runtime)
{
    if (runtime)
        runtime->kind->free(runtime);
}

const char *runtime_thread_name(Runtime *runtime, pid_t tid, const char *kernel_name)
{
    return runtime && runtime->kind->thread_name
               ? runtime->kind->thread_name(runtime, tid, kernel_name)
               : NULL;
}

RuntimeWait runtime_explain_wait(Runtime *runtime, pid_t tid, const Syscall *call, bool in_depth)
{
    if (!runtime || !runtime->kind->explain_wait)
        return (RuntimeWait){0};
    return runtime->kind->explain_wait(runtime, tid, call, in_depth);
}

void runtime_forget_thread(Runtime *runtime, pid_t tid)
{
    if (runtime && runtime->kind->forget_thread)
        runtime->kind->forget_thread(runtime, tid);
}
