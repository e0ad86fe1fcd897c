#include "support/unit.h"

#include "base/fd.h"
#include "isolate/file_loader.h"
#include "isolate/worker.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/wait.h>

/* The working directory holds "secret" and "root", which holds "secret" and "lib/file". */
typedef struct {
    char *directory;
    Fd root;
    FileLoader *loader;
} Fixture;

static int set_up(void **state)
{
    Fixture *fixture = *state = g_new(Fixture, 1);
    fixture->directory = g_dir_make_tmp(NULL, NULL);
    assert_int_equal(chdir(fixture->directory), 0);
    g_mkdir_with_parents("root/lib", 0700);
    g_file_set_contents("secret", "outside", -1, NULL);
    g_file_set_contents("root/secret", "inside", -1, NULL);
    g_file_set_contents("root/lib/file", "library", -1, NULL);
    fixture->root = open("root", O_PATH);
    fixture->loader = file_loader_new();
    return 0;
}

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status,
                        G_GNUC_UNUSED int type, G_GNUC_UNUSED struct FTW *place)
{
    return remove(path);
}

static int tear_down(void **state)
{
    g_autofree Fixture *fixture = *state;
    g_autofree char *directory = fixture->directory;
    file_loader_free(fixture->loader);
    close(fixture->root);
    return chdir("/") || nftw(directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void assert_loads(const Fixture *fixture, const char *path, const char *expected)
{
    g_autoptr(GBytes) bytes = file_load(fixture->loader, fixture->root, path, NULL);
    g_autofree char *text =
        bytes ? g_strndup(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)) : NULL;
    assert_string_equal(text ? text : "nothing", expected);
}

static void paths_stay_inside_the_root(void **state)
{
    const Fixture *fixture = *state;
    g_autofree char *outside = g_build_filename(fixture->directory, "secret", NULL);
    assert_false(symlink("/secret", "root/lib/absolute") || symlink("../../..", "root/lib/up") ||
                 symlink(outside, "root/host") || symlink("loop", "root/loop") ||
                 symlink("lib", "root/lib64"));
    assert_loads(fixture, "//lib64/./file", "library");
    assert_loads(fixture, "/../secret", "inside");
    assert_loads(fixture, "lib/../../../secret", "inside");
    assert_loads(fixture, "/lib/absolute", "inside");
    assert_loads(fixture, "/lib/up/secret", "inside");
    assert_loads(fixture, "/host", "nothing");
    assert_loads(fixture, "/loop", "nothing");
    assert_loads(fixture, "/lib", "nothing");
    assert_loads(fixture, "", "nothing");
    g_autofree char *endless = g_strnfill(PATH_MAX, '/');
    assert_loads(fixture, endless, "nothing");
}

static void a_fifo_is_never_opened(void **state)
{
    assert_int_equal(mkfifo("root/fifo", 0600), 0);
    g_auto(Fd) events = inotify_init1(IN_NONBLOCK);
    assert_true(inotify_add_watch(events, "root/fifo", IN_CLOSE_NOWRITE) >= 0);
    assert_loads(*state, "/fifo", "nothing");
    char event[sizeof(struct inotify_event)];
    assert_int_equal(read(events, event, sizeof event), -1);
    close(open("root/fifo", O_RDONLY | O_NONBLOCK));
    assert_int_equal(read(events, event, sizeof event), sizeof event);
}

static void a_file_cut_short_reads_as_zeros(void **state)
{
    const Fixture *fixture = *state;
    g_autoptr(GBytes) bytes = file_load(fixture->loader, fixture->root, "/lib/file", NULL);
    const volatile char *text = g_bytes_get_data(bytes, NULL);
    assert_int_equal(text[0], 'l');
    assert_int_equal(truncate("root/lib/file", 0), 0);
    assert_int_equal(text[0], 0);
}

static void a_file_of_holes_is_refused(void **state)
{
    assert_int_equal(truncate("root/lib/file", 1L << 36), 0);
    assert_loads(*state, "/lib/file", "nothing");
}

static pid_t only_child(void)
{
    g_autofree char *children = NULL;
    assert_true(g_file_get_contents("/proc/thread-self/children", &children, NULL, NULL));
    return atoi(children);
}

static void the_worker_is_known_and_replaced_if_it_dies(void **state)
{
    assert_loads(*state, "/secret", "inside");
    pid_t worker = only_child();
    assert_true(worker_is_own(worker));
    assert_false(worker_is_own(getppid()));
    assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);

    kill(worker, SIGKILL);
    waitid(P_PID, worker, &(siginfo_t){0}, WEXITED | WNOWAIT | __WCLONE);
    assert_loads(*state, "/secret", "inside");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(paths_stay_inside_the_root, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_fifo_is_never_opened, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_file_cut_short_reads_as_zeros, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_file_of_holes_is_refused, set_up, tear_down),
        cmocka_unit_test_setup_teardown(the_worker_is_known_and_replaced_if_it_dies, set_up,
                                        tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
