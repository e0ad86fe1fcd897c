#include "timeline/totals.h"

#include "base/clock.h"
#include "support/unit.h"

enum {
    FOLD_STEP = 100,
    MOST_ROWS = 500, /* past 2,048 interned names, GLib leaks a block on purpose */
    SERVER = 1,
};

typedef struct {
    PathTable *paths;
    CallPath *overflow;
    Totals *totals;
} Books;

static int open_books(void **state)
{
    Books *books = *state = g_new(Books, 1);
    books->paths = path_table_new(NULL);
    books->overflow = call_path_from_marker(books->paths, FRAME_OVERFLOW);
    books->totals = totals_new((TotalsLimits){FOLD_STEP, MOST_ROWS}, books->overflow);
    return 0;
}

static int close_books(void **state)
{
    g_autofree Books *books = *state;
    totals_free(books->totals);
    call_path_unref(books->overflow);
    path_table_free(books->paths);
    return 0;
}

static void add_tick(Books *books, pid_t pid, pid_t tid, const char *name, int stack, int64_t ns)
{
    g_autofree char *frame = g_strdup_printf("stack %d", stack);
    g_autoptr(CallPath) path = call_path_from_marker(books->paths, frame);
    g_autoptr(GRefString) thread = labels_intern(name);
    g_autoptr(GRefString) none = labels_intern("");
    totals_add(books->totals,
               &(Row){path, {STATE_RUNNING, pid, tid, none, thread, "", .wait = none}, 1, ns});
}

static void add(Books *books, pid_t pid, pid_t tid, const char *name, int stack)
{
    add_tick(books, pid, tid, name, stack, 10);
}

typedef struct {
    int64_t rows, ticks, wall_ns, overflow_ticks;
} Sum;

/* A negative id and a NULL name match any. */
static Sum sum_of(const Books *books, pid_t pid, pid_t tid, const char *name)
{
    Sum sum = {0};
    g_autoptr(GPtrArray) rows = totals_rows(books->totals);
    for (size_t i = 0; i < rows->len; i++) {
        const Row *row = rows->pdata[i];
        if ((pid >= 0 && row->labels.pid != pid) || (tid >= 0 && row->labels.tid != tid) ||
            (name && !g_str_equal(row->labels.thread, name)))
            continue;
        sum.rows++;
        sum.ticks += row->ticks;
        sum.wall_ns += row->wall_ns;
        sum.overflow_ticks += row->path == books->overflow ? row->ticks : 0;
    }
    return sum;
}

static void churn(Books *books, int count, bool as_processes)
{
    for (pid_t id = 1000; id < 1000 + count; id++) {
        g_autofree char *name = g_strdup_printf("worker-%d", id);
        add(books, as_processes ? id : SERVER, id, name, id % 3);
        totals_note_exit(books->totals, id);
    }
}

static void a_few_exited_threads_keep_their_ids(void **state)
{
    Books *books = *state;
    churn(books, FOLD_STEP - 1, false);
    assert_false(totals_has_folded(books->totals));
    assert_int_equal(sum_of(books, SERVER, 1000, "worker-1000").ticks, 1);
}

static void exited_threads_fold_by_name_and_live_ones_stay(void **state)
{
    Books *books = *state;
    add(books, SERVER, 2, "live-2", 0);
    churn(books, 50 * FOLD_STEP, false);
    assert_true(totals_has_folded(books->totals));
    assert_int_equal(sum_of(books, SERVER, 0, "worker-*").rows, 3);
    assert_int_equal(sum_of(books, SERVER, 2, "live-2").ticks, 1);
    assert_int_equal(sum_of(books, -1, -1, NULL).wall_ns, 10 * (50 * FOLD_STEP + 1));
    assert_in_range(sum_of(books, -1, -1, NULL).rows, 4, 4 + FOLD_STEP);
}

static void exited_processes_fold_too(void **state)
{
    Books *books = *state;
    churn(books, 50 * FOLD_STEP, true);
    assert_int_equal(sum_of(books, 0, 0, "worker-*").rows, 3);
    assert_int_equal(sum_of(books, -1, -1, NULL).ticks, 50 * FOLD_STEP);
}

static void a_folded_thread_follows_its_process(void **state)
{
    Books *books = *state;
    churn(books, FOLD_STEP, false);
    totals_note_exit(books->totals, SERVER);
    churn(books, FOLD_STEP, true);
    assert_int_equal(sum_of(books, SERVER, -1, NULL).rows, 0);
}

static void a_thread_outlives_its_leader(void **state)
{
    Books *books = *state;
    add(books, SERVER, 2, "live-2", 0);
    totals_note_exit(books->totals, SERVER);
    churn(books, FOLD_STEP, true);
    assert_int_equal(sum_of(books, SERVER, 2, "live-2").ticks, 1);
}

static void a_reused_id_is_live_again(void **state)
{
    Books *books = *state;
    totals_note_exit(books->totals, 2);
    add(books, SERVER, 2, "live-2", 0);
    churn(books, FOLD_STEP, false);
    assert_int_equal(sum_of(books, SERVER, 2, "live-2").ticks, 1);
}

static void time_past_the_limit_goes_to_the_marker(void **state)
{
    Books *books = *state;
    for (int stack = 0; stack < 3 * MOST_ROWS; stack++)
        add(books, SERVER, 2, "live", stack);
    add(books, SERVER, 2, "live", 0);
    Sum sum = sum_of(books, SERVER, 2, "live");
    assert_int_equal(sum.rows, MOST_ROWS + 1);
    assert_int_equal(sum.ticks, 3 * MOST_ROWS + 1);
    assert_int_equal(sum.overflow_ticks, 2 * MOST_ROWS);
}

static void long_waits_keep_their_stacks_past_the_limit_up_to_a_second_one(void **state)
{
    Books *books = *state;
    for (int stack = 0; stack < 2 * MOST_ROWS; stack++)
        add(books, SERVER, 2, "busy", stack);
    add_tick(books, SERVER, 3, "hung", 0, NS_PER_S);
    assert_int_equal(sum_of(books, SERVER, 3, "hung").overflow_ticks, 0);
    for (int stack = 0; stack < MOST_ROWS; stack++)
        add_tick(books, SERVER, 4, "slow", stack, NS_PER_S);
    assert_in_range(sum_of(books, -1, -1, NULL).rows, MOST_ROWS, MOST_ROWS + 3 * FOLD_STEP);
}

static void endless_names_and_threads_stay_within_the_limit(void **state)
{
    Books *books = *state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (pid_t id = 1000; id < 1000 + 20 * MOST_ROWS; id++) {
        char name[9] = "";
        for (size_t i = 0; i < sizeof name - 1; i++)
            name[i] = (char)g_rand_int_range(random, 'a', 'z');
        add(books, SERVER, 2, name, 0);
        add(books, id, id, name, 0);
        totals_note_exit(books->totals, id);
    }
    assert_in_range(sum_of(books, -1, -1, NULL).rows, MOST_ROWS, MOST_ROWS + 3 * FOLD_STEP);
    assert_int_equal(sum_of(books, -1, -1, NULL).ticks, 40 * MOST_ROWS);
    assert_int_equal(sum_of(books, SERVER, 2, NULL).ticks, 20 * MOST_ROWS);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, open_books, close_books)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_few_exited_threads_keep_their_ids),
        TEST(exited_threads_fold_by_name_and_live_ones_stay),
        TEST(exited_processes_fold_too),
        TEST(a_folded_thread_follows_its_process),
        TEST(a_thread_outlives_its_leader),
        TEST(a_reused_id_is_live_again),
        TEST(time_past_the_limit_goes_to_the_marker),
        TEST(long_waits_keep_their_stacks_past_the_limit_up_to_a_second_one),
        TEST(endless_names_and_threads_stay_within_the_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
