/* A small shop for scripts/demo to profile. Its clerks are slow, though they hardly use the CPU:
 * they queue for one lock, whose holder waits for a database. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#define STEP __attribute__((noinline)) static

enum {
    CLERKS = 3,
    ORDERS_EACH = 40,
    SPARE_WORKERS = 50,
};

static pthread_mutex_t stock_lock = PTHREAD_MUTEX_INITIALIZER;
static int database[2];

static void *answer_queries(void *unused)
{
    for (char query; read(database[1], &query, 1) == 1;) {
        usleep(15000);
        if (write(database[1], &query, 1) != 1)
            break;
    }
    return unused;
}

STEP void query_database(void)
{
    char answer;
    if (write(database[0], "?", 1) != 1 || read(database[0], &answer, 1) != 1)
        abort();
}

STEP void reserve_stock(void)
{
    pthread_mutex_lock(&stock_lock);
    query_database();
    pthread_mutex_unlock(&stock_lock);
}

STEP void render_invoice(void)
{
    char line[64];
    for (int item = 0; item < 50000; item++)
        snprintf(line, sizeof line, "%d: %.2f", item, item * 1.19);
}

static void *serve_orders(void *unused)
{
    for (int order = 0; order < ORDERS_EACH; order++) {
        reserve_stock();
        render_invoice();
    }
    return unused;
}

static void *wait_for_work(void *unused)
{
    pause();
    return unused;
}

static pthread_t start(void *(*body)(void *), const char *role, int number)
{
    pthread_t thread;
    char name[16];
    snprintf(name, sizeof name, "%s-%d", role, number);
    if (pthread_create(&thread, NULL, body, NULL))
        abort();
    pthread_setname_np(thread, name);
    return thread;
}

int main(void)
{
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, database))
        abort();
    start(answer_queries, "database", 1);
    for (int i = 1; i <= SPARE_WORKERS; i++)
        start(wait_for_work, "spare", i);
    pthread_t clerks[CLERKS];
    for (int i = 0; i < CLERKS; i++)
        clerks[i] = start(serve_orders, "clerk", i + 1);
    for (int i = 0; i < CLERKS; i++)
        pthread_join(clerks[i], NULL);
}
