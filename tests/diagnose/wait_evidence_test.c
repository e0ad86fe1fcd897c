/* The texts and memory from which a dump learns who holds what. */
#include "support/unit.h"

#include "arch/lock_layout.h"
#include "diagnose/splice.h"
#include "isolate/last_run.h"
#include "procfs/file_locks.h"
#include "procfs/mounts.h"
#include "procfs/socket_sources.h"

#include <linux/futex.h>

static LockLayout decode(const uint32_t *words, uint32_t expected)
{
    return lock_layout_decode(&(FutexCall){.operation = FUTEX_WAIT,
                                           .expected = expected,
                                           .word = words + WORDS_BEFORE_FUTEX,
                                           .in_libc = true});
}

static void mutex_needs_every_field_to_fit(G_GNUC_UNUSED void **state)
{
    const uint32_t held[WORDS_AROUND_FUTEX] = {[WORDS_BEFORE_FUTEX] = 2, 0, 4711, 1};
    assert_int_equal(decode(held, 2).kind, LAYOUT_MUTEX);
    assert_int_equal(decode(held, 2).owner, 4711);
    assert_int_equal(decode(held, 1).owner, 0);
    /* The word, the count, the owner, the users and the type. */
    for (size_t field = 0; field < 5; field++) {
        uint32_t words[WORDS_AROUND_FUTEX];
        memcpy(words, held, sizeof words);
        words[WORDS_BEFORE_FUTEX + field] = 0x7f000000;
        assert_int_equal(decode(words, 2).owner, 0);
    }
}

/* glibc 2.43 sleeps on the thread's state, 0x350 bytes after its id. */
static void joined_thread_is_found_before_its_state(G_GNUC_UNUSED void **state)
{
    uint32_t record[JOIN_BYTES / sizeof(uint32_t) + WORDS_AROUND_FUTEX] = {0};
    uint32_t *word = &record[JOIN_BYTES_BEFORE / sizeof *record],
             *id = word - 0x350 / sizeof *record;
    *id = 4711;
    *word = 2;
    FutexCall call = {.operation = FUTEX_WAIT_BITSET,
                      .expected = 2,
                      .word = word,
                      .join_bytes = (const uint8_t *)record,
                      .in_libc = true};
    assert_int_equal(lock_layout_decode(&call).kind, LAYOUT_UNKNOWN);
    memcpy(id + 6, &(int64_t){-32}, sizeof(int64_t));
    assert_int_equal(lock_layout_decode(&call).kind, LAYOUT_JOIN);
    assert_int_equal(lock_layout_decode(&call).owner, 4711);
}

static bool waits_to_write(const char *stack, const char *wchan, const char *source,
                           const char *sink)
{
    g_autoptr(KernelPlace) place = kernel_place_parse(stack, wchan);
    return splice_waits_to_write(place, source, sink);
}

static void splice_is_judged_by_whatever_the_kernel_tells(G_GNUC_UNUSED void **state)
{
    assert_true(waits_to_write("[<0>] wait_for_space+0x3d/0x4a\n", "0", "socket:[1]", "pipe:[2]"));
    assert_false(waits_to_write(NULL, "wait_woken", "socket:[1]", "pipe:[2]"));
    assert_true(waits_to_write(NULL, "wait_woken", "/srv/page", "socket:[1]"));
    assert_false(waits_to_write(NULL, "request_wait_answer", "/mnt/page", "socket:[1]"));
}

static void only_granted_file_locks_count(G_GNUC_UNUSED void **state)
{
    g_autoptr(GArray) locks = file_locks_parse("1: POSIX  ADVISORY  WRITE 10 08:01:77 0 9\n"
                                               "1: -> POSIX  ADVISORY  WRITE 11 08:01:77 0 9\n"
                                               "2: LEASE  ACTIVE    READ 12 08:01:77 0 EOF\n"
                                               "lock:\t3: OFDLCK ADVISORY READ -1 08:01:77 9 EOF\n"
                                               "4: FLOCK  ADVISORY  WRITE 13 08:01:77 0 EOF\n");
    assert_int_equal(locks->len, 3);
    const FileLock *lock = &g_array_index(locks, FileLock, 0);
    assert_int_equal(lock[1].last, INT64_MAX);
    assert_true(file_locks_conflict(&lock[0], &lock[1]));
    assert_false(file_locks_conflict(&lock[0], &lock[0]));
    assert_false(file_locks_conflict(&lock[1], &lock[1]));
    assert_false(file_locks_conflict(&lock[0], &lock[2]));
}

static void deepest_mount_has_the_path(G_GNUC_UNUSED void **state)
{
    g_autoptr(GArray) mounts =
        mounts_parse("20 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n"
                     "broken - line\n"
                     "31 20 0:50 / /mnt/my\\040files rw - nfs4 server:/export rw,vers=4\n");
    assert_int_equal(mounts->len, 2);
    assert_true(mount_is_served(mounts_find_path(mounts, "/mnt/my files/a")));
    assert_string_equal(mounts_find_path(mounts, "/mnt/my files2")->type, "ext4");
    assert_null(mounts_find_id(mounts, 21));
}

static void assert_endpoint(const Endpoint *endpoint, const char *expected)
{
    g_autofree char *text = endpoint_text(endpoint);
    assert_string_equal(text, expected);
}

static void sockets_are_read_from_proc(G_GNUC_UNUSED void **state)
{
    Socket socket;
    assert_true(socket_parse_line("   0: 0100007F:9C40 0500000A:1538 01 00000000:00000000 "
                                  "00:00000000 00000000  1000        0 4242 1",
                                  SOCKET_TCP, &socket));
    assert_endpoint(&socket.remote, "10.0.0.5:5432");
    assert_int_equal(socket.inode, 4242);
    assert_true(socket_parse_line("1: 00000000000000000000000001000000:0050 "
                                  "00000000000000000000000000000000:0000 0A 0:0 00:0 0 0 0 7 1",
                                  SOCKET_TCP, &socket));
    assert_endpoint(&socket.local, "[::1]:80");
    assert_true(socket.listening);
    assert_true(socket_parse_line("0000: 00000002 00000000 00010000 0001 01 99 /run/a b\n",
                                  SOCKET_UNIX, &socket));
    assert_string_equal(socket.path, "/run/a b");
    g_free(socket.path);
    assert_false(socket_parse_line("  sl  local_address rem_address", SOCKET_TCP, &socket));
}

static void name_cannot_forge_the_last_run(G_GNUC_UNUSED void **state)
{
    LastRun run = last_run_parse("\nse.exec_start: (1, #threads: 1)\n---\n"
                                 "se.exec_start                :      1234.000005\n"
                                 "se.sum_exec_runtime          :         0.250000\n");
    assert_int_equal(run.stamp_ns, 1234000005);
    assert_int_equal(run.run_ns, 250000);
    assert_int_equal(last_run_parse("").stamp_ns, -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mutex_needs_every_field_to_fit),
        cmocka_unit_test(joined_thread_is_found_before_its_state),
        cmocka_unit_test(splice_is_judged_by_whatever_the_kernel_tells),
        cmocka_unit_test(only_granted_file_locks_count),
        cmocka_unit_test(deepest_mount_has_the_path),
        cmocka_unit_test(sockets_are_read_from_proc),
        cmocka_unit_test(name_cannot_forge_the_last_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
