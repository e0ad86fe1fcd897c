/* An event loop that stalls when told to, a steady thread, and one that waits for work.
 * For each byte of input the loop stalls: "c" computes, "s" sleeps, and "l" waits for a lock. It
 * then prints the stall's length in seconds. It prints "ready" once it has made many turns. */
#include "target.h"

#include <poll.h>

static const double STALL_SECONDS = 0.4;
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static int orders[2], answers[2];

FRAME void rotate_log(void)
{
    for (double end = now() + STALL_SECONDS; now() < end;)
        for (volatile int i = 0; i < 10000; i++)
            continue;
}

FRAME void look_up(void)
{
    CHECK(!usleep(STALL_SECONDS * 1e6));
}

FRAME void update_table(void)
{
    char byte = 0;
    CHECK(write(orders[1], &byte, 1) == 1 && read(answers[0], &byte, 1) == 1);
    CHECK(!pthread_mutex_lock(&table_lock) && !pthread_mutex_unlock(&table_lock));
}

FRAME void *hold_table(void *unused)
{
    for (char byte; read(orders[0], &byte, 1) == 1;) {
        CHECK(!pthread_mutex_lock(&table_lock) && write(answers[1], &byte, 1) == 1);
        usleep(STALL_SECONDS * 1e6);
        CHECK(!pthread_mutex_unlock(&table_lock));
    }
    return unused;
}

FRAME void ask_database(void)
{
    CHECK(!usleep(80000));
}

FRAME void *work_steadily(void *unused)
{
    for (;;) {
        poll(NULL, 0, 30);
        ask_database();
    }
    return unused;
}

FRAME void *wait_for_work(void *unused)
{
    for (int turn = 0;; turn++)
        poll(NULL, 0, turn % 20 ? 5 : 700);
    return unused;
}

int main(void)
{
    CHECK(!pipe(orders) && !pipe(answers));
    start_thread("holder", hold_table, NULL);
    start_thread("steady", work_steadily, NULL);
    start_thread("idle", wait_for_work, NULL);
    for (int calm_turns = 0;; calm_turns++) {
        if (calm_turns == 40)
            say_ready();
        char order;
        if (poll(&(struct pollfd){.events = POLLIN}, 1, 15) < 1)
            continue;
        if (read(0, &order, 1) != 1)
            return 0;
        double start = now();
        (order == 'c' ? rotate_log : order == 's' ? look_up : update_table)();
        dprintf(STDOUT_FILENO, "%f\n", now() - start);
        calm_turns = 0;
    }
}
