/* Waits for a mutex that it holds itself. */
#include <pthread.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

__attribute__((noinline)) static int lock_twice(void)
{
    pthread_mutex_lock(&mutex);
    return write(STDOUT_FILENO, "ready\n", 6) + pthread_mutex_lock(&mutex);
}

int main(void)
{
    return lock_twice() == 0;
}
