#include "support/unit.h"

#include "capture/ring.h"

#include <glib.h>
#include <string.h>

enum {
    RECORDS = 20000
};

/* Mostly small, and now and then large enough to wrap the ring. */
static size_t size_of(uint32_t number)
{
    return number % 401 ? 8 + number * 37 % 3000 : (size_t)(number % 7 + 1) << 20;
}

static void *write_records(void *ring)
{
    for (uint32_t number = 0; number < RECORDS; number++) {
        uint8_t *record;
        while (!(record = ring_reserve(ring, size_of(number), RING_SIZE)))
            g_thread_yield();
        memcpy(record, &number, sizeof number);
        record[size_of(number) - 1] = (uint8_t)number;
        ring_commit(ring);
    }
    return NULL;
}

static void records_arrive_whole_and_in_order(void **state)
{
    (void)state;
    Ring *ring = ring_new();
    GThread *writer = g_thread_new("writer", write_records, ring);
    for (uint32_t number = 0; number < RECORDS; number++) {
        const uint8_t *record;
        while (!(record = ring_peek(ring)))
            g_thread_yield();
        assert_memory_equal(record, &number, sizeof number);
        assert_int_equal(record[size_of(number) - 1], (uint8_t)number);
        ring_consume(ring);
    }
    g_thread_join(writer);
    assert_null(ring_peek(ring));
    ring_free(ring);
}

static void a_full_ring_refuses_and_an_empty_one_starts_over(void **state)
{
    (void)state;
    Ring *ring = ring_new();
    void *first = ring_reserve(ring, 1000, 1500);
    ring_commit(ring);
    assert_null(ring_reserve(ring, 1000, 1500));
    assert_ptr_equal(ring_peek(ring), first);
    ring_consume(ring);
    assert_int_equal(ring_used(ring), 0);
    assert_ptr_equal(ring_reserve(ring, 1000, 1500), first);
    ring_free(ring);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_arrive_whole_and_in_order),
        cmocka_unit_test(a_full_ring_refuses_and_an_empty_one_starts_over),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
