#include "arch/perf.h"
#include "capture/perf/rings.h"
#include "procfs/maps.h"
#include "support/unit.h"
#include "symbols/kernel_names.h"

enum {
    RING_BYTES = 2 * MAX_PERF_RECORD_SIZE
};

static PerfRing ring_new(uint64_t start)
{
    PerfRing ring = {g_new0(struct perf_event_mmap_page, 1), g_malloc0(RING_BYTES), RING_BYTES};
    ring.control->data_head = ring.control->data_tail = start;
    return ring;
}

static void ring_delete(PerfRing ring)
{
    g_free(ring.control);
    g_free((void *)ring.bytes);
}

static void put_word(PerfRing *ring, uint64_t word)
{
    memcpy((uint8_t *)ring->bytes + ring->control->data_head % RING_BYTES, &word, sizeof word);
    ring->control->data_head += sizeof word;
}

/* Each word of its stack is its time. */
static void put_sample(PerfRing *ring, uint64_t time_ns, size_t stack_words)
{
    size_t registers = __builtin_popcountll(arch_perf_register_mask());
    uint64_t size = (8 + registers + stack_words) * sizeof(uint64_t);
    put_word(ring, PERF_RECORD_SAMPLE | (uint64_t)PERF_RECORD_MISC_USER << 32 | size << 48);
    const uint64_t fields[] = {7, time_ns, 1000, 0, PERF_SAMPLE_REGS_ABI_64};
    for (size_t i = 0; i < G_N_ELEMENTS(fields) + registers; i++)
        put_word(ring, i < G_N_ELEMENTS(fields) ? fields[i] : 0x1000);
    put_word(ring, stack_words * sizeof(uint64_t));
    for (size_t i = 0; i < stack_words; i++)
        put_word(ring, time_ns);
    put_word(ring, stack_words * sizeof(uint64_t));
}

static void check_sample(void *context, PerfReader *reader, const PerfEntry *entry)
{
    uint64_t *last_ns = context, word;
    assert_int_equal(entry->origin.time_ns, ++*last_ns);
    PerfRecord record;
    perf_reader_decode(reader, entry, &record);
    assert_int_equal(record.kind, PERF_SAMPLE);
    const MemoryCopy *stack = &record.sample.snapshot.parts[0];
    for (uint64_t at = 0x1000; copy_read(stack, at, &word); at += sizeof word)
        assert_int_equal(word, *last_ns);
}

static void rings_are_read_in_the_order_of_time_however_they_wrap(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    PerfRing rings[] = {ring_new(0), ring_new(RING_BYTES - 8), ring_new(RING_BYTES - 16)};
    PerfReader *reader = perf_reader_new();
    uint64_t written_ns = 0, last_ns = 0;
    for (int round = 0; round < 300; round++) {
        for (int i = 0; i < 5; i++)
            put_sample(&rings[g_rand_int_range(random, 0, 3)], ++written_ns,
                       g_rand_int_range(random, 1, 1000));
        /* The last one is not older than the drain, and waits for the next. */
        assert_true(perf_reader_drain(reader, rings, 3, written_ns, check_sample, &last_ns) < 1);
        assert_int_equal(last_ns, written_ns - 1);
    }
    for (int i = 0; i < 9; i++)
        put_sample(&rings[0], ++written_ns, 1000);
    assert_true(perf_reader_drain(reader, rings, 3, INT64_MAX, check_sample, &last_ns) == 1);
    perf_reader_free(reader);
    for (size_t i = 0; i < G_N_ELEMENTS(rings); i++)
        ring_delete(rings[i]);
}

static void no_record_points_outside_itself(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    const uint32_t types[] = {PERF_RECORD_SAMPLE, PERF_RECORD_MMAP2, PERF_RECORD_COMM,
                              PERF_RECORD_FORK};
    int stacks = 0;
    for (int round = 0; round < 100000; round++) {
        size_t count = g_rand_int_range(random, 1, 48);
        g_autofree uint64_t *words = g_new(uint64_t, count);
        for (size_t i = 0; i < count; i++)
            words[i] = g_rand_int_range(random, 0, 8) ? (uint64_t)g_rand_int_range(random, 0, 40)
                                                      : UINT64_MAX;
        struct perf_event_header *header = (void *)words;
        *header = (struct perf_event_header){types[round % 4], 0, count * sizeof *words};
        PerfRecord record;
        perf_record_decode(header, &record);
        const MemoryCopy *stack = &record.sample.snapshot.parts[0];
        if (record.kind == PERF_SAMPLE && stack->size) {
            assert_true(stack->bytes + stack->size <= (const uint8_t *)(words + count));
            stacks++;
        }
        if (record.kind == PERF_MAPPING)
            assert_true(strchr(record.mapping.path, 0) < (const char *)(words + count));
    }
    assert_true(stacks > 10);
}

static void a_new_mapping_replaces_what_it_overlaps(G_GNUC_UNUSED void **state)
{
    enum {
        PAGES = 64
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    g_autoptr(Maps) maps = NULL;
    ino_t inodes[PAGES] = {0};
    for (ino_t inode = 1; inode < 2000; inode++) {
        int start = g_rand_int_range(random, 0, PAGES);
        int size = g_rand_int_range(random, 1, 20), end = MIN(start + size, PAGES);
        g_autofree char *path = g_strdup_printf("%d", (int)inode);
        g_autoptr(Maps) old = maps;
        maps = maps_with(old, &(Mapping){start, end, start, .inode = inode, .path = path}, 1);
        for (int page = 0; page < PAGES; page++) {
            inodes[page] = start <= page && page < end ? inode : inodes[page];
            const Mapping *found = maps_find(maps, page);
            assert_int_equal(found ? found->inode : 0, inodes[page]);
            assert_true(!found || (found->offset == found->start &&
                                   strtoul(found->path, NULL, 10) == found->inode));
        }
    }
}

static void kernel_frames_are_named_by_the_call_before_them(G_GNUC_UNUSED void **state)
{
    KernelNames *names = kernel_names_parse(g_strdup("0000000000000300 t in_module\t[ext4]\n"
                                                     "0000000000000100 T first\n"
                                                     "0000000000000180 D data\n"
                                                     "0000000000000000 T hidden\nbroken\n"
                                                     "0000000000000200 t second\n"));
    const uint64_t calls[] = {0x200, 0x200, 0x310, 0x10};
    g_auto(GStrv) frames = kernel_names_of(names, calls, G_N_ELEMENTS(calls));
    g_autofree char *joined = g_strjoinv(" ", frames);
    assert_string_equal(joined, "second first in_module");
    kernel_names_free(names);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rings_are_read_in_the_order_of_time_however_they_wrap),
        cmocka_unit_test(no_record_points_outside_itself),
        cmocka_unit_test(a_new_mapping_replaces_what_it_overlaps),
        cmocka_unit_test(kernel_frames_are_named_by_the_call_before_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
