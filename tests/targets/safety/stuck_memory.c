/* Jams the lock on its own memory. One thread holds it while reading FILE through a mapping, which
 * a stalled filesystem never lets finish, and another queues for it. Each starts at a line of
 * input. */
#include "target.h"

#include <fcntl.h>
#include <semaphore.h>
#include <sys/mman.h>

static char *mapping;
static int memory;
static sem_t go[2];

static void *hold_lock(void *unused)
{
    sem_wait(&go[0]);
    CHECK(pread(memory, &(char){0}, 1, (off_t)mapping) == 1);
    return unused;
}

static void *queue_for_lock(void *unused)
{
    sem_wait(&go[1]);
    CHECK(!munmap(mapping, 4096));
    return unused;
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    mapping = mmap(NULL, 4096, PROT_READ, MAP_SHARED, open(argv[1], O_RDONLY), 0);
    memory = open("/proc/self/mem", O_RDONLY);
    CHECK(mapping != MAP_FAILED);
    start_thread("holder", hold_lock, NULL);
    start_thread("queuer", queue_for_lock, NULL);
    say_ready();
    for (int i = 0; i < 2 && read(STDIN_FILENO, &(char){0}, 1) == 1; i++)
        sem_post(&go[i]);
    pause();
}
