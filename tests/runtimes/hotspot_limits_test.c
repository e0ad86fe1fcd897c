/* What a JVM's memory says cannot make wcprof read or keep without bound. */
#include "runtimes/hotspot/methods.h"
#include "runtimes/hotspot/wait_copier.h"

#include "base/fd.h"
#include "procfs/proc.h"
#include "support/unit.h"

#include <fcntl.h>
#include <unistd.h>

/* Every word is this address, and every byte of a stream is 1: so each structure leads to itself,
 * and no table of lines ends. */
static bool read_endless(G_GNUC_UNUSED void *source, G_GNUC_UNUSED uint64_t address, void *buffer,
                         size_t size)
{
    const uint64_t everything = 1 << 20;
    memset(buffer, 1, size);
    if (size == sizeof everything)
        memcpy(buffer, &everything, size);
    return true;
}

static void one_walk_keeps_few_methods_with_endless_lines(G_GNUC_UNUSED void **state)
{
    const Field word = {0, 8}, byte = {0, 1};
    Layout layout = {
        .jdk = 17,
        .method = {.const_method = word, .pool = word, .flags = byte, .name_index = byte},
        .pool.holder = word,
        .symbol.length = byte,
        .klass = {.name = word, .pool = word},
    };
    Vm vm = {&layout, read_endless, NULL};
    RemoteMemory *memory = remote_memory_new(getpid());
    Freeing freeing = {.memory = memory};
    Methods *methods = methods_new(&vm, &freeing);
    size_t found = 0;
    for (uint64_t i = 1; i <= 200; i++)
        found += methods_find(methods, i << 12) != NULL;
    assert_in_range(found, 1, 64);
    methods_advance(methods, 0);
    assert_non_null(methods_find(methods, 200 << 12));
    methods_free(methods);
    remote_memory_free(memory);
}

static int64_t count_reads(void)
{
    g_autofree char *io = proc_read(getpid(), getpid(), "io", NULL);
    return proc_field_number(io, "syscr", 10);
}

static void an_endless_list_of_threads_is_not_searched_to_its_end(G_GNUC_UNUSED void **state)
{
    /* It is its own next thread, its own monitor, and that monitor's owner, but has no such id. */
    uint64_t thread[2] = {(uintptr_t)thread, 0};
    const Field self = {0, 8}, zero = {8, 8};
    Layout layout = {
        .jdk = 11,
        .statics.first_thread = thread[0],
        .thread = {.next = self, .pending_monitor = self, .owner_id = zero},
        .monitor.owner = self,
    };
    RuntimeCopier copier = wait_copier(&layout);
    g_auto(Fd) fd = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
    int64_t before = count_reads();
    assert_int_equal(copier.lock_holder(copier.layout, fd, thread[0], &(RuntimeHint){{thread[0]}}),
                     0);
    assert_in_range(count_reads() - before, 100, 5000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_walk_keeps_few_methods_with_endless_lines),
        cmocka_unit_test(an_endless_list_of_threads_is_not_searched_to_its_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
