#include "support/unit.h"

#include "procfs/access.h"

#include <string.h>

static const AccessFacts own_process = {
    .pid = 7, .name = "shop", .exists = true, .has_our_ids = true, .is_dumpable = true};

static void assert_refusal(AccessFacts facts, const char *cause, const char *cure)
{
    g_autoptr(GError) error = NULL;
    assert_false(access_judge(&facts, &error));
    assert_non_null(strstr(error->message, "process 7 (shop)"));
    assert_non_null(strstr(error->message, cause));
    assert_non_null(strstr(error->message, cure));
}

static void each_yama_scope_has_its_cure(void **state)
{
    (void)state;
    AccessFacts facts = own_process;
    facts.yama_scope = 1;
    assert_refusal(facts, "ptrace_scope is 1", "wcprof -- PROGRAM");
    facts.yama_scope = 2;
    assert_refusal(facts, "ptrace_scope is 2", "sudo");
    facts.yama_scope = 3;
    facts.we_are_root = facts.we_have_capability = true;
    assert_refusal(facts, "ptrace_scope is 3", "reboot");
}

static void yama_is_not_blamed_for_other_causes(void **state)
{
    (void)state;
    AccessFacts facts = own_process;
    facts.yama_scope = 1;
    facts.has_more_capabilities = true;
    assert_refusal(facts, "capabilities", "sudo");
    facts.has_our_ids = false;
    assert_refusal(facts, "another user", "sudo");
    facts.we_are_root = true;
    assert_refusal(facts, "CAP_SYS_PTRACE", "--cap-add");
    facts.we_have_capability = true;
    assert_refusal(facts, "security policy", "on the host");
}

static void what_the_kernel_allows_is_allowed(void **state)
{
    (void)state;
    AccessFacts facts = own_process;
    facts.yama_scope = 1;
    facts.readable = true;
    assert_true(access_judge(&facts, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_yama_scope_has_its_cure),
        cmocka_unit_test(yama_is_not_blamed_for_other_causes),
        cmocka_unit_test(what_the_kernel_allows_is_allowed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
