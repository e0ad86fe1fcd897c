/* Walks copies of this program's own stack. */
#include "arch/code.h"
#include "elf/module_store.h"
#include "support/unit.h"
#include "unwind/unwind.h"

#include <execinfo.h>
#include <ucontext.h>
#include <unistd.h>

typedef struct {
    ModuleStore *store;
    AddressSpace *space;
    Unwinder *unwinder;
    Snapshot snapshot;
    uint64_t *words; /* the snapshot's */
    size_t word_count;
    void *returns[64];
    int depth;
} Fixture;

__attribute__((noinline, no_sanitize("address"))) static void capture(Fixture *fixture)
{
    ucontext_t context;
    fixture->depth = backtrace(fixture->returns, G_N_ELEMENTS(fixture->returns));
    getcontext(&context);
    const greg_t *saved = context.uc_mcontext.gregs;
    Registers *registers = &fixture->snapshot.registers;
    registers_set(registers, REGISTER_PC, saved[REG_RIP]);
    registers_set(registers, REGISTER_SP, saved[REG_RSP]);
    registers_set(registers, REGISTER_FP, saved[REG_RBP]);

    const volatile uint64_t *sp = (uint64_t *)saved[REG_RSP];
    fixture->word_count = (uint64_t *)environ - sp;
    fixture->words = g_new(uint64_t, fixture->word_count);
    for (size_t i = 0; i < fixture->word_count; i++)
        fixture->words[i] = sp[i];
    fixture->snapshot.parts[0] =
        (MemoryCopy){saved[REG_RSP], fixture->word_count * 8, (uint8_t *)fixture->words};
}

static int set_up(void **state)
{
    Fixture *fixture = *state = g_new0(Fixture, 1);
    capture(fixture);
    char *text;
    assert_true(g_file_get_contents("/proc/self/maps", &text, NULL, NULL));
    g_autoptr(Maps) maps = maps_parse(text);
    g_autoptr(Image) image = image_open(getpid(), getpid(), (uint64_t)capture);
    fixture->store = module_store_new();
    fixture->space = address_space_new(fixture->store, image, maps);
    fixture->unwinder = unwinder_new();
    return 0;
}

static int tear_down(void **state)
{
    Fixture *fixture = *state;
    unwinder_free(fixture->unwinder);
    address_space_free(fixture->space);
    module_store_free(fixture->store);
    g_free(fixture->words);
    g_free(fixture);
    return 0;
}

/* Checks that a walk is the true stack if it is whole, and the leaf end of it if not. */
static WalkEnd checked_walk(const Fixture *fixture, const Snapshot *snapshot)
{
    Walk walk;
    unwind_snapshot(fixture->unwinder, fixture->space, snapshot, &walk);
    /* A sanitiser's backtrace has one more frame, its own. */
    int first = (uint64_t)fixture->returns[0] - (uint64_t)capture > 4096;
    size_t depth = fixture->depth - first;
    assert_in_range(walk.depth, walk.end == WALK_WHOLE ? depth : 1, depth);
    for (size_t i = 1; i < walk.depth; i++)
        assert_int_equal(walk.addresses[i] + 1, (uint64_t)fixture->returns[first + i]);
    return walk.end;
}

static void agrees_with_backtrace(void **state)
{
    const Fixture *fixture = *state;
    assert_int_equal(checked_walk(fixture, &fixture->snapshot), WALK_WHOLE);
}

static void a_short_copy_asks_for_more(void **state)
{
    const Fixture *fixture = *state;
    Snapshot snapshot = fixture->snapshot;
    size_t *size = &snapshot.parts[0].size;
    WalkEnd end;
    for (*size = 8; (end = checked_walk(fixture, &snapshot)) != WALK_WHOLE; *size += 4)
        assert_int_equal(end, WALK_OUT_OF_COPY);
    assert_in_range(*size, 12, fixture->word_count * 8);
}

static void a_smashed_stack_is_cut_and_never_wrong(void **state)
{
    const Fixture *fixture = *state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    size_t cut = 0;
    for (int round = 0; round < 5000; round++) {
        g_autofree uint64_t *words = g_memdup2(fixture->words, fixture->word_count * 8);
        size_t start = g_rand_int_range(random, 0, fixture->word_count);
        for (size_t i = start; i < MIN(start + 16, fixture->word_count); i++)
            words[i] = round % 4 ? (uint64_t)g_rand_int(random) << 32 | g_rand_int(random) : 0;
        Snapshot snapshot = fixture->snapshot;
        snapshot.parts[0].bytes = (uint8_t *)words;
        cut += checked_walk(fixture, &snapshot) != WALK_WHOLE;
    }
    assert_true(cut > 0);
}

static void the_reserve_behind_generated_code_counts_as_code(void **state)
{
    const Fixture *fixture = *state;
    g_autoptr(Maps) maps = maps_parse(g_strdup("1000-2000 rwxp 00000000 00:00 0 \n"
                                               "2000-8000 ---p 00000000 00:00 0 \n"
                                               "8000-9000 rw-p 00000000 00:00 0 \n"));
    AddressSpace *space =
        address_space_new(fixture->store, address_space_image(fixture->space), maps);
    assert_non_null(address_space_find_code(space, 0x7fff));
    assert_null(address_space_find_code(space, 0x8000));
    address_space_free(space);
}

/* In musl, the function after the one that makes system calls begins by clearing FP. */
static void only_clone_starts_a_thread(G_GNUC_UNUSED void **state)
{
    static const uint8_t clone[] = "\x0f\x05\x85\xc0\x75\x0f\x31\xed";
    static const uint8_t other[] = "\x0f\x05\xc3\x90\x90\x48\x31\xed";
    assert_true(arch_starts_thread(&(Code){0x100, sizeof clone, clone}, 0x102));
    assert_false(arch_starts_thread(&(Code){0x100, sizeof other, other}, 0x102));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_backtrace),
        cmocka_unit_test(a_short_copy_asks_for_more),
        cmocka_unit_test(a_smashed_stack_is_cut_and_never_wrong),
        cmocka_unit_test(the_reserve_behind_generated_code_counts_as_code),
        cmocka_unit_test(only_clone_starts_a_thread),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
