/* libunwind's walk of a held thread and our own of its snapshot share no code, so each is an oracle
 * for the other. */
#include "capture/ptrace/guard.h"
#include "capture/ptrace/tracee.h"
#include "capture/ptrace/walk_tables.h"
#include "capture/stack_copy.h"

#include "support/unit.h"
#include "unwind/unwind.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STEPS = 4000
};

typedef struct {
    pid_t pid;
    Memory memory;
    GArray *found;
    WalkTables tables;
    HeldWalker *walker;
} Child;

static int compare(const void *a, const void *b)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return *(const char *)a - *(const char *)b;
}

static void sort_some_text(int signal)
{
    char text[16];
    snprintf(text, sizeof text, "%d %s", signal, "words");
    qsort(text, strlen(text), 1, compare);
}

static bool step(const Child *child, int signal)
{
    int status;
    return !ptrace(PTRACE_SINGLESTEP, child->pid, 0, signal) &&
           waitpid(child->pid, &status, 0) == child->pid && WIFSTOPPED(status);
}

/* It is stopped before a signal whose handler works through the C library and the vDSO. */
static int start_child(void **state)
{
    Child *child = *state = g_new0(Child, 1);
    if (!(child->pid = fork())) {
        ptrace(PTRACE_TRACEME, 0, 0, 0);
        sigaction(SIGUSR1, &(struct sigaction){.sa_handler = sort_some_text}, NULL);
        for (raise(SIGUSR1);;)
            sort_some_text(0);
    }
    waitpid(child->pid, NULL, 0);
    ThreadStat stat;
    proc_read_stat(child->pid, child->pid, &stat);
    child->memory = (Memory){
        .maps = maps_parse(proc_read(child->pid, child->pid, "maps", NULL)),
        .image = image_open(child->pid, child->pid, stat.code_start),
        .plan = copy_plan_new(),
        .fd = proc_open(child->pid, child->pid, "mem", O_RDONLY),
        .keep_below = INT32_MAX,
        .stack_start = stat.stack_start,
    };
    child->found = walk_tables_find(&child->memory);
    child->tables = (WalkTables){child->memory.maps, (void *)child->found->data, child->found->len,
                                 .version = child->pid};
    static HeldWalker *walker;
    child->walker = walker = walker ? walker : held_walker_new();
    return 0;
}

static int end_child(void **state)
{
    g_autofree Child *child = *state;
    kill(child->pid, SIGKILL);
    waitpid(child->pid, NULL, 0);
    g_array_unref(child->found);
    memory_clear(&child->memory);
    return 0;
}

static void both_walks_agree_at_every_instruction(void **state)
{
    Child *child = *state;
    ModuleStore *store = module_store_new();
    AddressSpace *space = address_space_new(store, child->memory.image, child->memory.maps);
    Unwinder *unwinder = unwinder_new();
    g_autofree uint8_t *buffer = g_malloc(COPY_BUFFER_SIZE);
    g_autofree Walk *own = g_new(Walk, 1);
    int whole = 0;
    for (int i = 0; i < STEPS; i++) {
        RawRegisters raw;
        assert_true(step(child, i ? 0 : SIGUSR1) && tracee_get_registers(child->pid, &raw));
        Snapshot snapshot = {.registers = arch_registers(&raw)};
        assert_true(stack_copy(&child->memory, buffer, child->pid, &(CopyHints){0}, &snapshot));
        unwind_snapshot(unwinder, space, &snapshot, own);
        const HeldWalk *held = held_walker_walk(child->walker, child->pid, &child->tables, false);
        if (!held->is_whole)
            continue;
        whole++;
        assert_int_equal(own->end, WALK_WHOLE);
        assert_int_equal(held->depth, own->depth);
        for (size_t frame = 0; frame < own->depth; frame++) {
            assert_int_equal(held->frames[frame].address, own->addresses[frame]);
            assert_int_equal(held->frames[frame].sp, own->sps[frame]);
        }
    }
    assert_in_range(whole, STEPS * 95 / 100, STEPS);
    unwinder_free(unwinder);
    address_space_free(space);
    module_store_free(store);
}

static void a_return_address_of_zero_is_not_the_start_of_the_thread(void **state)
{
    Child *child = *state;
    const HeldWalk *held = held_walker_walk(child->walker, child->pid, &child->tables, true);
    assert_true(held->is_whole);
    uint64_t zero = 0;
    assert_true(tracee_write(child->pid, held->frames[2].sp - sizeof zero, &zero, sizeof zero));
    assert_false(held_walker_walk(child->walker, child->pid, &child->tables, true)->is_whole);
}

static void code_without_a_table_ends_the_walk(void **state)
{
    Child *child = *state;
    child->tables.count = 0;
    const HeldWalk *held = held_walker_walk(child->walker, child->pid, &child->tables, true);
    assert_false(held->is_whole);
    assert_int_equal(held->depth, 0);
}

static void a_crash_costs_only_the_walks(void **state)
{
    Child *child = *state;
    HeldWalker *walker = child->walker;
    guard_init(); /* cmocka takes the signals for each test */
    WalkTables broken = child->tables;
    broken.tables = (const WalkTable *)4096;
    assert_null(held_walker_walk(walker, child->pid, &broken, true));
    assert_null(held_walker_walk(walker, child->pid, &child->tables, true));
    assert_true(step(child, 0));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, start_child, end_child)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(both_walks_agree_at_every_instruction),
        TEST(a_return_address_of_zero_is_not_the_start_of_the_thread),
        TEST(code_without_a_table_ends_the_walk),
        TEST(a_crash_costs_only_the_walks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
