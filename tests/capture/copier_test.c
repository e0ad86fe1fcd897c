/* A runtime's copier that goes wrong in the tracer costs its frames, and nothing else. */
#include "capture/ptrace/copier.h"
#include "capture/ptrace/guard.h"

#include "support/unit.h"

#include <signal.h>

static volatile int runs;

/* NOLINTBEGIN(readability-non-const-parameter): RuntimeCopier sets the type. */
static size_t crash(const void *layout, const CopySource *source, uint8_t *out)
{
    (void)layout, (void)source, (void)out;
    runs++;
    return raise(SIGSEGV);
}

static size_t never_end(const void *layout, const CopySource *source, uint8_t *out)
{
    (void)layout, (void)source, (void)out;
    for (volatile bool goes_on = true; goes_on;)
        runs = 1;
    return 0;
}
/* NOLINTEND(readability-non-const-parameter) */

static Copier *describe_self(size_t (*copy)(const void *, const CopySource *, uint8_t *))
{
    static Copier *copier;
    static Description description = {sizeof description, true, .plan.window = 4096};
    copier = copier ? copier : copier_new();
    description.copier.copy = copy;
    description.plan.copier = &description.copier;
    copier_describe(copier, getpid(), NULL);
    copier_describe(copier, getpid(), &description);
    guard_init();
    runs = 0;
    return copier;
}

static void assert_copies_own_stack(Copier *copier)
{
    RawRegisters raw = {.rsp = (uintptr_t)__builtin_frame_address(0), .cs = 0x33, .orig_rax = -1};
    Report report = {.kind = REPORT_STOPPED};
    copier_copy_stopped(copier, &(Request){.pid = getpid(), .tid = getpid()}, &raw, &report);
    assert_int_equal(report.kind, REPORT_STOPPED);
    assert_true(report.snapshot.parts[0].size > 0 && !report.snapshot.runtime.size);
}

static void one_that_keeps_crashing_is_run_no_more(void **state)
{
    (void)state;
    Copier *copier = describe_self(crash);
    for (int i = 0; i < 10; i++)
        assert_copies_own_stack(copier);
    assert_int_equal(runs, 3);
}

static void one_that_never_ends_is_abandoned(void **state)
{
    (void)state;
    assert_copies_own_stack(describe_self(never_end));
    assert_int_equal(runs, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_that_keeps_crashing_is_run_no_more),
        cmocka_unit_test(one_that_never_ends_is_abandoned),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
