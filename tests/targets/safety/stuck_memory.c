/* Jams the lock on its own memory. One thread holds it while reading FILE through a mapping, which
 * a stalled filesystem never lets finish, and another queues for it. Each starts at a line of
 * input. */
#include "target.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/syscall.h>

static char *mapping;
static sem_t go[2];

/* Other faults give up mmap_lock before they wait. The one that a futex operation takes to write
 * its word does not: see fault_in_user_writeable in Linux. */
static void *hold_lock(void *unused)
{
    sem_wait(&go[0]);
    CHECK(syscall(SYS_futex, &(int){0}, FUTEX_WAKE_OP_PRIVATE, 0, 0, mapping, FUTEX_OP_SET) == 0);
    return unused;
}

/* A waiting writer bars all further readers. */
static void *queue_for_lock(void *unused)
{
    sem_wait(&go[1]);
    CHECK(!munmap(mapping + 4096, 4096));
    return unused;
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    mapping = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE, open(argv[1], O_RDONLY), 0);
    CHECK(mapping != MAP_FAILED);
    start_thread("holder", hold_lock, NULL);
    start_thread("queuer", queue_for_lock, NULL);
    say_ready();
    for (int i = 0; i < 2 && read(STDIN_FILENO, &(char){0}, 1) == 1; i++)
        sem_post(&go[i]);
    pause();
}
