/* Workers are cloned from a process whose other threads are busy. */
#include "support/unit.h"

#include "base/clock.h"
#include "isolate/worker.h"

enum {
    BLOCK_SIZE = 900
};

static _Atomic bool is_over;
static void *_Atomic foreign_block;

/* Each growth of its heap holds the heap's lock for a system call. */
static void *grow_and_shrink(void *unused)
{
    foreign_block = g_malloc(BLOCK_SIZE);
    while (!is_over) {
        void *blocks[16];
        for (size_t i = 0; i < G_N_ELEMENTS(blocks); i++)
            blocks[i] = g_malloc0(100 << 10);
        for (size_t i = 0; i < G_N_ELEMENTS(blocks); i++)
            g_free(blocks[i]);
        g_usleep(200);
    }
    return unused;
}

static void grow_a_block(G_GNUC_UNUSED void *context)
{
    g_free(g_realloc(g_malloc(BLOCK_SIZE), 1 << 14));
    message_send(WORKER_SOCKET, "done", 4, -1);
}

static void no_worker_waits_for_another_threads_lock(G_GNUC_UNUSED void **state)
{
    GThread *thread = g_thread_new("allocator", grow_and_shrink, NULL);
    while (!foreign_block)
        g_usleep(100);
    g_free(foreign_block); /* into this thread's cache */
    for (int i = 0; i < 100; i++) {
        Worker worker = {0};
        char answer[8];
        assert_true(worker_start(&worker, "worker", grow_a_block, NULL));
        assert_true(worker_await(&worker, 2000, clock_now_ns() + 60 * NS_PER_S));
        assert_int_equal(message_receive(worker.socket, answer, sizeof answer, NULL), 4);
        worker_end(&worker);
    }
    is_over = true;
    g_thread_join(thread);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_worker_waits_for_another_threads_lock),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
