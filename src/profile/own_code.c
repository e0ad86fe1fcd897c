#include "profile/own_code.h"

#include "profile/labels.h"

#include <stdlib.h>
#include <string.h>

static const char *const runtime_binaries[] = {
    "libc.",   "libc-",    "libpthread", "libm.",     "libm-",   "librt.", "librt-",
    "libdl",   "ld-",      "libc++",     "libstdc++", "libgcc_", "[vdso]", "libjvm.",
    "libjli.", "libjava.", "libnio.",    "libnet.",   "libzip.", NULL,
};

/* What is linked or inlined into the program itself: C and C++, then Rust, Go and Java. */
static const char *const runtime_names[] = {
    "__",      "_IO_",   "_dl_",    "_int_",      "pthread_", "futex_",   "std::",    "core::",
    "alloc::", "<std::", "<core::", "<alloc::",   "runtime.", "runtime/", "syscall.", "internal/",
    "sync.",   "os.",    "net.",    "time.Sleep", "java.",    "jdk.",     "sun.",     NULL,
};

static const char *const runtime_sources[] = {
    "/usr/include/", "/usr/lib/gcc/", "/rustc/", "library/", KERNEL_FILE, "<jvm stub>", NULL,
};

/* A static program's libc has nothing but its names to be known by. Sorted. */
static const char *const wrappers[] = {
    "_start",       "accept",  "accept4",  "clock_gettime", "clock_nanosleep",
    "clone",        "clone3",  "connect",  "epoll_pwait",   "epoll_wait",
    "fdatasync",    "fflush",  "fgets",    "flock",         "fread",
    "fsync",        "fwrite",  "getchar",  "nanosleep",     "open",
    "open64",       "pause",   "poll",     "ppoll",         "pread",
    "pread64",      "pselect", "pwrite",   "pwrite64",      "read",
    "readv",        "recv",    "recvfrom", "recvmsg",       "select",
    "sem_wait",     "send",    "sendmsg",  "sendto",        "sigsuspend",
    "sigtimedwait", "sigwait", "sleep",    "syscall",       "usleep",
    "wait",         "wait4",   "waitpid",  "write",         "writev",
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

bool binary_is_runtime(const char *path)
{
    const char *slash = strrchr(path, '/');
    return starts_with_any(slash ? slash + 1 : path, runtime_binaries);
}

bool frame_is_marker(const char *function)
{
    static const char *const markers[] = {
        FRAME_TRUNCATED, FRAME_LOST,     FRAME_RUNNING, FRAME_STARTING,
        FRAME_EXITING,   FRAME_OVERFLOW, NULL};
    return function[0] == '[' && g_strv_contains(markers, function);
}

bool frame_is_python(const char *binary_path, const char *function, const char *file)
{
    return !*binary_path &&
           (g_str_has_suffix(file, ".py") || *file == '<' || !strcmp(function, "<module>"));
}

/* The standard library, installed packages, and the scripts in bin that start them. */
static bool is_installed_python(const char *function, const char *path)
{
    static const char *const folders[] = {"/site-packages/", "/dist-packages/", "/lib/python3",
                                          "/lib64/python3", "<frozen "};
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++)
        if (strstr(path, folders[i]))
            return true;
    const char *bin = g_strrstr(path, "/bin/");
    return bin && !strpbrk(bin + strlen("/bin/"), "/.") && !strcmp(function, "<module>");
}

bool frame_is_own(const char *binary_path, const char *function, const char *file)
{
    if (frame_is_python(binary_path, function, file))
        return !is_installed_python(function, file);
    return !binary_is_runtime(binary_path) && !is_installed_python(function, binary_path) &&
           !frame_is_marker(function) && !starts_with_any(function, runtime_names) &&
           !starts_with_any(file, runtime_sources) &&
           !bsearch(function, wrappers, G_N_ELEMENTS(wrappers), sizeof *wrappers, compare_name);
}

/* Under Python, a native file that is installed is one more package. */
PlaceRank frame_rank_under_python(const char *binary_path, const char *function, const char *file)
{
    bool is_installed = strstr(binary_path, "/lib/") || strstr(binary_path, "/lib64/") ||
                        strstr(binary_path, "/bin/");
    if (!is_installed && frame_is_own(binary_path, function, file))
        return PLACE_OWN;
    return frame_is_python(binary_path, function, file) ? PLACE_IF_NO_OWN : PLACE_NEVER;
}
