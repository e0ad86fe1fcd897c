/* Linked into a build with ASan. A worker is cloned while other threads run, and would wait for
 * ever for a lock of ASan's allocator that one of them held. worker_start detects that only for
 * glibc's allocator, so here no thread may be inside the allocator during a clone. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>

static pthread_rwlock_t cloning = PTHREAD_RWLOCK_INITIALIZER;

static void leave(const int *unused)
{
    (void)unused;
    pthread_rwlock_unlock(&cloning);
}

#define FORWARD(type, name, parameters, ...)                                                       \
    type __interceptor_##name parameters;                                                          \
    type name parameters                                                                           \
    {                                                                                              \
        __attribute__((cleanup(leave), unused)) int entered = pthread_rwlock_rdlock(&cloning);     \
        return __interceptor_##name(__VA_ARGS__);                                                  \
    }

FORWARD(void *, malloc, (size_t size), size)
FORWARD(void *, calloc, (size_t nmemb, size_t size), nmemb, size)
FORWARD(void *, realloc, (void *ptr, size_t size), ptr, size)
FORWARD(int, posix_memalign, (void **memptr, size_t alignment, size_t size), memptr, alignment,
        size)
FORWARD(void, free, (void *ptr), ptr)

long __real_syscall(long number, ...);
long __wrap_syscall(long number, long a, long b, long c, long d, long e, long f);

long __wrap_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    if (number != SYS_clone)
        return __real_syscall(number, a, b, c, d, e, f);
    pthread_rwlock_wrlock(&cloning);
    long pid = __real_syscall(number, a, b, c, d, e);
    if (pid)
        pthread_rwlock_unlock(&cloning);
    else
        pthread_rwlock_init(&cloning, NULL);
    return pid;
}
