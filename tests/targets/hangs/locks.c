/* Threads that wait for each other. */
#include "scenario.h"

#include <poll.h>
#include <semaphore.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static pthread_mutex_t index_lock = PTHREAD_MUTEX_INITIALIZER, log_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t work_ready = PTHREAD_COND_INITIALIZER;
static sem_t free_slots;
static atomic_int arrived;
static int crowd = 5;

FRAME void *commit(void *unused)
{
    pthread_mutex_lock(&log_lock);
    meet(&arrived, 3);
    pthread_mutex_lock(&index_lock);
    return unused;
}

FRAME void *rotate(void *deadline)
{
    pthread_mutex_lock(&index_lock);
    meet(&arrived, 3);
    if (deadline)
        pthread_mutex_timedlock(&log_lock, deadline);
    else
        pthread_mutex_lock(&log_lock);
    return NULL;
}

FRAME void *look_up(void *lock)
{
    pthread_mutex_lock(lock);
    return NULL;
}

static void cross(struct timespec *deadline)
{
    start_thread("writer", commit, NULL);
    start_thread("flusher", rotate, deadline);
    meet(&arrived, 3);
    for (int i = 0; i < crowd; i++)
        start_thread("reader", look_up, &index_lock);
}

static void deadlock(void)
{
    cross(NULL);
}

static void timed_cycle(void)
{
    static struct timespec deadline;
    deadline.tv_sec = time(NULL) + 3600;
    cross(&deadline);
}

static void init_mutex(pthread_mutex_t *mutex, int (*set)(pthread_mutexattr_t *, int), int value)
{
    pthread_mutexattr_t attributes;
    CHECK(!pthread_mutexattr_init(&attributes) && !set(&attributes, value) &&
          !pthread_mutex_init(mutex, &attributes));
}

static void checked_and_recursive(void)
{
    init_mutex(&index_lock, pthread_mutexattr_settype, PTHREAD_MUTEX_ERRORCHECK);
    init_mutex(&log_lock, pthread_mutexattr_settype, PTHREAD_MUTEX_RECURSIVE);
    cross(NULL);
}

static void robust_and_inheriting(void)
{
    init_mutex(&index_lock, pthread_mutexattr_setrobust, PTHREAD_MUTEX_ROBUST);
    init_mutex(&log_lock, pthread_mutexattr_setprotocol, PTHREAD_PRIO_INHERIT);
    cross(NULL);
}

static void resting(void)
{
}

static void relock(void)
{
    look_up(&index_lock);
    look_up(&index_lock);
}

static void dead_owner(void)
{
    pthread_t owner = start_thread("owner", look_up, &index_lock);
    while (pthread_tryjoin_np(owner, NULL))
        sched_yield();
    look_up(&index_lock);
}

/* The child's first thread has the lock, under its parent's id. */
static void held_across_fork(void)
{
    look_up(&index_lock);
    if (fork() == 0)
        start_thread("reader", look_up, &index_lock);
}

FRAME void *load(void *unused)
{
    pthread_mutex_lock(&log_lock);
    meet(&arrived, 3);
    sleep(3600);
    return unused;
}

static void chain(void)
{
    start_thread("loader", load, NULL);
    start_thread("flusher", rotate, NULL);
    meet(&arrived, 3);
    for (int i = 0; i < crowd; i++)
        start_thread("reader", look_up, &index_lock);
}

static void parked(void)
{
    look_up(&index_lock);
    start_thread("spare", look_up, &index_lock);
    poll(&(struct pollfd){eventfd(0, 0), POLLIN, 0}, 1, -1);
}

static void *read_table(void *unused)
{
    pthread_rwlock_rdlock(&table_lock);
    return unused;
}

static void *write_table(void *unused)
{
    pthread_rwlock_wrlock(&table_lock);
    return unused;
}

static void write_locked(void)
{
    write_table(NULL);
    start_thread("writer", write_table, NULL);
    pthread_join(start_thread("reader", read_table, NULL), NULL);
}

static void read_locked(void)
{
    read_table(NULL);
    start_thread("writer", write_table, NULL);
}

FRAME void *await_work(void *unused)
{
    pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&own);
    for (;;)
        pthread_cond_wait(&work_ready, &own);
    return unused;
}

static void *await_slot(void *unused)
{
    sem_wait(&free_slots);
    return unused;
}

static void idle(void)
{
    sem_init(&free_slots, 0, 0);
    for (int i = 0; i < crowd; i++)
        start_thread("worker", await_work, NULL);
    pthread_join(start_thread("producer", await_slot, NULL), NULL);
}

/* A lock of the program's own whose memory is exactly that of a mutex that the thread holds. */
static void look_alike(void)
{
    static int lock[10];
    memcpy(lock, (int[]){2, 0, (int)syscall(SYS_gettid), 1}, 4 * sizeof(int));
    syscall(SYS_futex, lock, 128 /* a private wait */, 2, NULL);
}

static void shared_between_processes(void)
{
    pthread_mutex_t *lock =
        mmap(NULL, sizeof *lock, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    init_mutex(lock, pthread_mutexattr_setpshared, PTHREAD_PROCESS_SHARED);
    look_up(lock);
    if (fork() == 0)
        look_up(lock);
    wait(NULL);
}

FRAME void *spin_on_flag(void *lock)
{
    if (lock)
        look_up(lock);
    for (arrived = 1; arrived;)
        continue;
    return NULL;
}

static void spin(void)
{
    pthread_join(start_thread("spinner", spin_on_flag, NULL), NULL);
}

static void spin_with_lock(void)
{
    start_thread("spinner", spin_on_flag, &index_lock);
    while (!arrived)
        sched_yield();
    look_up(&index_lock);
}

/* Takes two locks in either order, but never both at once, and exits right after an unlock. */
static void *contend_briefly(void *seed)
{
    for (unsigned i = 0; i < 50; i++) {
        pthread_mutex_t *lock = (i + (uintptr_t)seed) % 2 ? &index_lock : &log_lock;
        if (i % 7)
            pthread_rwlock_rdlock(&table_lock);
        else
            pthread_rwlock_wrlock(&table_lock);
        pthread_mutex_lock(lock);
        sched_yield();
        pthread_mutex_unlock(lock);
        pthread_rwlock_unlock(&table_lock);
    }
    return NULL;
}

static void *contend_forever(void *seed)
{
    for (;;)
        pthread_join(start_thread("contender", contend_briefly, seed), NULL);
    return NULL;
}

static void contended(void)
{
    for (uintptr_t i = 0; i < 8; i++)
        start_thread("starter", contend_forever, (void *)i);
}

int main(int argc, char **argv)
{
    static const Scenario scenarios[] = {
        SCENARIO(deadlock),
        SCENARIO(timed_cycle),
        SCENARIO(checked_and_recursive),
        SCENARIO(robust_and_inheriting),
        SCENARIO(resting),
        SCENARIO(relock),
        SCENARIO(dead_owner),
        SCENARIO(held_across_fork),
        SCENARIO(chain),
        SCENARIO(parked),
        SCENARIO(write_locked),
        SCENARIO(read_locked),
        SCENARIO(idle),
        SCENARIO(look_alike),
        SCENARIO(shared_between_processes),
        SCENARIO(spin),
        SCENARIO(spin_with_lock),
        SCENARIO(contended),
        {NULL, NULL},
    };
    if (argc > 2)
        crowd = (int)strtol(argv[2], NULL, 10);
    return play(scenarios, argv[1]);
}
