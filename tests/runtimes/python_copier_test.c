/* The copier and the line tables on memory that makes no sense: they end, and stay in bounds. */
#include "runtimes/python/lines.h"
#include "runtimes/python/stack.h"
#include "support/unit.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <unistd.h>

enum {
    WORDS = 256,
};

static PythonLayout layout_over(const uint64_t *memory, int minor, GRand *random)
{
    PythonLayout layout = {.minor = minor, .runtime = (uintptr_t)memory, .uses_musl = minor % 2};
    uint32_t offsets[sizeof layout.at / sizeof(uint32_t)];
    for (size_t i = 0; i < G_N_ELEMENTS(offsets); i++)
        offsets[i] = 8 * g_rand_int_range(random, 1, 16);
    memcpy(&layout.at, offsets, sizeof offsets);
    layout.at.object_size = 16;
    layout.at.thread_status = 0;
    layout.at.cframe_previous *= minor == 11 || minor == 12;
    layout.at.frame_owner *= minor >= 11;
    layout.code_type = (uintptr_t)memory;
    layout.evaluator.end = UINT64_MAX;
    return layout;
}

/* Nearly every word points to one of a few others, so lists are endless and types often match. */
static void fill_with_pointers(uint64_t *memory, GRand *random)
{
    int targets = g_rand_int_range(random, 1, 8);
    for (size_t i = 0; i < WORDS; i++) {
        int kind = g_rand_int_range(random, 0, 10);
        memory[i] = kind > 1 ? (uintptr_t)&memory[2 * g_rand_int_range(random, 0, targets)]
                             : kind * (uint64_t)g_rand_int(random);
    }
}

static void test_the_copier_ends_on_tangled_memory(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autofree uint8_t *out = g_malloc(MAX_RUNTIME_COPY_SIZE);
    g_autofree uint64_t *memory = g_new(uint64_t, WORDS);
    int fd = open("/proc/self/mem", O_RDONLY), walked = 0;
    PythonStack stack;
    python_stack_init(&stack);
    alarm(100);
    for (int round = 0; round < 160; round++) {
        fill_with_pointers(memory, random);
        PythonLayout layout = layout_over(memory, 8 + round % 8, random);
        RuntimeCopier copier = python_copier(&layout);
        Snapshot snapshot = {.registers.known = 1, .in_syscall = true};
        snapshot.registers.value[REGISTER_SP] = (uintptr_t)memory;
        snapshot.registers.value[REGISTER_FIRST_ARGUMENT] = (uintptr_t)&memory[round % 4];
        snapshot.registers.value[REGISTER_SECOND_ARGUMENT] = FUTEX_WAIT_PRIVATE;
        CopySource source = {fd, getpid(), (uintptr_t)memory, &(RuntimeHint){{0}}, &snapshot};
        MemoryCopy copy = {0, copier.copy(copier.layout, &source, out), out};
        assert_in_range(copy.size, sizeof stack.header, MAX_RUNTIME_COPY_SIZE);
        python_stack_read(&stack, layout.minor, &copy);
        walked += stack.header.outcome != COPY_NO_FRAMES;
    }
    assert_true(walked > 20);
    python_stack_clear(&stack);
    close(fd);
}

static void test_any_bytes_are_a_line_table(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int round = 0; round < 20000; round++) {
        size_t size = g_rand_int_range(random, 0, 24);
        g_autofree uint8_t *bytes = g_malloc(size);
        for (size_t i = 0; i < size; i++)
            bytes[i] = (uint8_t)g_rand_int(random);
        LineTable table = {9 + round % 3, (int)g_rand_int(random), bytes, size};
        assert_true(python_line_at(&table, g_rand_int_range(random, -2, 300)) >= 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_copier_ends_on_tangled_memory),
        cmocka_unit_test(test_any_bytes_are_a_line_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
