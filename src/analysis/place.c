#include "analysis/place.h"

#include <stdlib.h>
#include <string.h>

static const char *const runtime_binaries[] = {
    "libc.", "libc-", "libpthread", "libm.",     "libm-",   "librt.", "librt-",
    "libdl", "ld-",   "libc++",     "libstdc++", "libgcc_", "[vdso]", NULL,
};

/* What is linked or inlined into the program itself: C and C++, then Rust, then Go. */
static const char *const runtime_names[] = {
    "__",       "_IO_",      "_dl_",   "_int_",   "pthread_", "futex_",     "std::",
    "core::",   "alloc::",   "<std::", "<core::", "<alloc::", "runtime.",   "runtime/",
    "syscall.", "internal/", "sync.",  "os.",     "net.",     "time.Sleep", NULL,
};

/* A static program's libc has nothing but its names to be known by. Sorted. */
static const char *const wrappers[] = {
    "accept",     "accept4",      "clock_gettime", "clock_nanosleep",
    "connect",    "epoll_pwait",  "epoll_wait",    "fdatasync",
    "fflush",     "fgets",        "flock",         "fread",
    "fsync",      "fwrite",       "getchar",       "nanosleep",
    "open",       "open64",       "pause",         "poll",
    "ppoll",      "pread",        "pread64",       "pselect",
    "pwrite",     "pwrite64",     "read",          "readv",
    "recv",       "recvfrom",     "recvmsg",       "select",
    "sem_wait",   "send",         "sendmsg",       "sendto",
    "sigsuspend", "sigtimedwait", "sigwait",       "sleep",
    "syscall",    "usleep",       "wait",          "wait4",
    "waitpid",    "write",        "writev",
};

static bool starts_with_any(const char *text, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (**prefixes == *text && g_str_has_prefix(text, *prefixes))
            return true;
    return false;
}

static int compare_name(const void *name, const void *entry)
{
    return strcmp(name, *(const char *const *)entry);
}

static bool is_runtime_binary(const Binary *binary)
{
    const char *slash = strrchr(binary->path, '/');
    return starts_with_any(slash ? slash + 1 : binary->path, runtime_binaries);
}

static bool is_runtime_function(const Function *function)
{
    return starts_with_any(function->name, runtime_names) ||
           g_str_has_prefix(function->file, "/usr/include/") ||
           !strcmp(function->file, KERNEL_FILE) ||
           bsearch(function->name, wrappers, G_N_ELEMENTS(wrappers), sizeof *wrappers,
                   compare_name);
}

const Line *location_find_own_line(const Location *location)
{
    if (location->binary && is_runtime_binary(location->binary))
        return NULL;
    for (uint32_t i = 0; i < location->line_count; i++) {
        const Function *function = location->lines[i].function;
        if (!is_runtime_function(function) && !function_is_marker(function))
            return &location->lines[i];
    }
    return NULL;
}

Place stack_find_place(const Stack *stack)
{
    const Function *callee = NULL;
    for (uint32_t i = 0; i < stack->depth; i++) {
        const Location *location = stack->locations[i];
        if (location->own_line)
            return (Place){location, location->own_line, callee};
        callee = location->lines[location->line_count - 1].function;
    }
    return (Place){stack->locations[0], stack->locations[0]->lines, NULL};
}

const Line *stack_place(const Stack *stack)
{
    return stack_find_place(stack).line;
}

bool function_is_marker(const Function *function)
{
    static const char *const markers[] = {FRAME_TRUNCATED, FRAME_LOST,     FRAME_RUNNING,
                                          FRAME_EXITING,   FRAME_OVERFLOW, NULL};
    return function->name[0] == '[' && g_strv_contains(markers, function->name);
}

bool function_is_unnamed(const Function *function)
{
    return strstr(function->name, "+0x") != NULL;
}
