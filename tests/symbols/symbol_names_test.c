#include "support/unit.h"

#include "symbols/perf_map.h"

static void names_are_as_people_wrote_them(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"read", "read"},
        {"memcpy@@GLIBC_2.14", "memcpy"},
        {"__GI___futex_wait", "__futex_wait"},
        {"parse.isra.0.cold", "parse"},
        {"step.llvm.1234", "step"},
        {"main.coldStart", "main.coldStart"},
        {"_ZN4shop5QueueIiE5serveB5cxx11Ei", "shop::Queue<int>::serve"},
        {"_ZN4shop4openEv.part.0", "shop::open"},
        {"_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"},
        {"_RNvNtCs1234_4shop4till4wait", "shop::till::wait"},
        {"_Zombie", "_Zombie"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *name = name_for_people(cases[i][0]);
        assert_string_equal(name, cases[i][1]);
    }
}

static void a_name_that_doubles_thirty_times_is_cut(G_GNUC_UNUSED void **state)
{
    g_autoptr(GString) mangled = g_string_new("_Z1fI1pIiiE");
    for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTU"; *digit; digit++)
        g_string_append_printf(mangled, "S0_IS%c_S%c_E", *digit, *digit);
    g_string_append(mangled, "Evv");
    g_autofree char *name = name_for_people(mangled->str);
    assert_int_equal(strlen(name), MAX_NAME_LENGTH);
    assert_true(g_str_has_prefix(name, "f<p<int, int>, p<p<") && g_str_has_suffix(name, "..."));
}

static void assert_frame(const char *text, uint64_t address, const char *name, const char *file,
                         int line)
{
    PerfMap *map = perf_map_new();
    NameCache *names = name_cache_new();
    perf_map_update(map, g_bytes_new(text, strlen(text)));
    SourceFrame frame = {.name = "nothing", .file = ""};
    perf_map_find(map, address, names, &frame);
    assert_string_equal(frame.name, name);
    assert_string_equal(frame.file, file);
    assert_int_equal(frame.line, line);
    name_cache_free(names);
    perf_map_free(map);
}

static void perf_maps_of_each_runtime_are_read(G_GNUC_UNUSED void **state)
{
    assert_frame("10 8 JS:*work /a b/x.js:12:3\n", 0x17, "work", "/a b/x.js", 12);
    assert_frame("10 8 JS:o*work x.js:12:3\n", 0x10, "work", "x.js", 12);
    assert_frame("10 8 JS:o+'open x.js:1:3\n", 0x10, "open", "x.js", 1);
    assert_frame("10 8 JS:open x.js:1:3\n", 0x10, "open", "x.js", 1);
    assert_frame("10 8 LazyCompile:~get size node:fs:7\n", 0x10, "get size", "node:fs", 7);
    assert_frame("10 8 JS:^ /app/x.js:4:1\n", 0x10, "(anonymous x.js:4)", "/app/x.js", 4);
    assert_frame("0x0010 0x0008 int Shop.open(int)\n", 0x10, "int Shop.open(int)", "", 0);
    assert_frame("junk\n\n10 x y\n10 8 late\n", 0x10, "late", "", 0);
    assert_frame("10 8 f\n", 0x18, "nothing", "", 0);
    assert_frame("10 8 half writ", 0x10, "nothing", "", 0);
    assert_frame("10 ffffffffffffffff wraps\n", 0x10, "nothing", "", 0);
}

static void the_latest_line_names_each_byte(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GString) text = g_string_new(NULL);
    PerfMap *map = perf_map_new();
    NameCache *names = name_cache_new();
    int owner[256] = {0};
    for (int line = 1; line < 500; line++) {
        if (g_rand_int_range(random, 0, 40) == 0) { /* the runtime rewrites the file */
            g_string_truncate(text, 0);
            memset(owner, 0, sizeof owner);
        }
        int start = g_rand_int_range(random, 0, 200), size = g_rand_int_range(random, 0, 50);
        g_string_append_printf(text, "%x %x %d\n", start, size, line);
        for (int i = start; i < start + size; i++)
            owner[i] = line;
        perf_map_update(map, g_bytes_new(text->str, text->len));
        for (size_t i = 0; i < G_N_ELEMENTS(owner); i++) {
            SourceFrame frame;
            assert_int_equal(perf_map_find(map, i, names, &frame) ? atoi(frame.name) : 0, owner[i]);
        }
    }
    name_cache_free(names);
    perf_map_free(map);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_are_as_people_wrote_them),
        cmocka_unit_test(a_name_that_doubles_thirty_times_is_cut),
        cmocka_unit_test(perf_maps_of_each_runtime_are_read),
        cmocka_unit_test(the_latest_line_names_each_byte),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
