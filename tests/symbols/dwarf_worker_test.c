/* The test names its own functions, while it kills and stops the worker that reads their DWARF. */
#include "support/unit.h"

#include "elf/symbol_list.h"
#include "isolate/file_loader.h"
#include "symbols/symbols.h"

#include <signal.h>

typedef struct {
    Module *module;
    Symbolizer *symbolizer;
} Fixture;

static int messages;

static void count_message(G_GNUC_UNUSED const char *message)
{
    messages++;
}

static int set_up(void **state)
{
    Fixture *fixture = *state = g_new(Fixture, 1);
    FileLoader *loader = file_loader_new();
    ElfFile *file = elf_file_new(file_load(loader, OWN_ROOT, "/proc/self/exe", NULL));
    file_loader_free(loader);
    *fixture = (Fixture){module_new("test", file, NULL),
                         symbolizer_new(&(SymbolOptions){.on_progress = count_message})};
    messages = 0;
    return 0;
}

static int tear_down(void **state)
{
    g_autofree Fixture *fixture = *state;
    symbolizer_free(fixture->symbolizer);
    module_unref(fixture->module);
    return 0;
}

static pid_t only_child(void)
{
    g_autofree char *children = NULL;
    assert_true(g_file_get_contents("/proc/thread-self/children", &children, NULL, NULL));
    return atoi(children);
}

/* The name must be right in any case. */
static bool has_line(const Fixture *fixture, const char *function)
{
    GElf_Sym symbol;
    const SymbolList *symbols = &module_file(fixture->module)->full_symbols;
    for (size_t i = 0; g_strcmp0(symbol_list_get(symbols, i, &symbol), function) != 0; i++)
        assert_true(i < symbols->count);
    SourceFrames found = symbolize_code(fixture->symbolizer, fixture->module, symbol.st_value);
    assert_string_equal(found.frames[found.count - 1].name, function);
    return found.frames[0].line;
}

static pid_t start_worker(const Fixture *fixture)
{
    if (!elf_file_section_header(module_file(fixture->module), ".debug_info"))
        skip(); /* built without -g */
    assert_true(has_line(fixture, "main"));
    assert_true(only_child() > 0);
    return only_child();
}

static void a_crash_is_tried_again_once_and_then_costs_only_lines(void **state)
{
    kill(start_worker(*state), SIGKILL);
    assert_true(has_line(*state, "set_up"));
    assert_int_equal(messages, 0);
    assert_true(only_child() > 0);
    kill(only_child(), SIGKILL);
    assert_false(has_line(*state, "tear_down"));
    assert_true(has_line(*state, "main"));
    assert_int_equal(messages, 1);
}

static void a_hang_costs_only_lines(void **state)
{
    kill(start_worker(*state), SIGSTOP);
    assert_false(has_line(*state, "set_up"));
    assert_false(has_line(*state, "tear_down"));
    assert_int_equal(messages, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_crash_is_tried_again_once_and_then_costs_only_lines,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_hang_costs_only_lines, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
