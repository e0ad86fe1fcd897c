/* What the samples of 128 busy CPUs cost at 99 Hz. It takes real samples of itself, 30 frames deep,
 * and replays them through 128 rings: once as another process's, and once as its own threads'. */
#include "capture/perf/drain.h"
#include "capture/tick.h"
#include "capture/watch_setup.h"
#include "timeline/tally.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

enum {
    CPUS = 128,
    RING_BYTES = 512 << 10,
    RATE_HZ = 99,
    SECONDS = 10,
    RECORDS = 16,
};

static const int64_t PERIOD_NS = NS_PER_S / RATE_HZ & ~1;

typedef struct {
    GPtrArray *records;
    pid_t tids[CPUS];
    PerfRing rings[CPUS];
    Watch watch;
    Tracker *tracker;
} Replay;

static void keep_own_sample(void *context, G_GNUC_UNUSED PerfReader *reader, const PerfEntry *entry)
{
    size_t offset = entry->position % entry->ring->size;
    const struct perf_event_header *header = (const void *)(entry->ring->bytes + offset);
    if (header->type == PERF_RECORD_SAMPLE && (pid_t)entry->origin.tid == getpid() &&
        offset + header->size <= entry->ring->size)
        g_ptr_array_add(context, g_memdup2(header, header->size));
}

__attribute__((noinline)) static void take_samples(PerfEvents *events, GPtrArray *records,
                                                   int depth)
{
    volatile char locals[64] = {0};
    if (depth > 1)
        take_samples(events, records, depth - 1);
    while (records->len < RECORDS) {
        for (int64_t until_ns = clock_now_ns() + PERIOD_NS; clock_now_ns() < until_ns;)
            continue;
        perf_events_drain(events, keep_own_sample, records);
    }
    (void)locals[0];
}

static void *block(void *tid)
{
    *(_Atomic pid_t *)tid = gettid();
    pause();
    return NULL;
}

static void put_record(PerfRing *ring, uint64_t *record, PerfOrigin origin)
{
    size_t size = ((struct perf_event_header *)record)->size;
    memcpy(record + 1, &origin, sizeof origin);
    size_t offset = ring->control->data_head % RING_BYTES, first = MIN(size, RING_BYTES - offset);
    memcpy((uint8_t *)ring->bytes + offset, record, first);
    memcpy((uint8_t *)ring->bytes, (char *)record + first, size - first);
    ring->control->data_head += size;
}

static void take_events(Replay *replay)
{
    for (const Event *event; (event = channel_receive(replay->watch.channel));)
        tracker_take(replay->tracker, event);
}

/* Returns the share of a CPU that reading takes. Writing the rings is the kernel's part. */
static double run(Replay *replay, pid_t pid)
{
    PerfReader *reader = perf_reader_new();
    int64_t used_ns = 0;
    for (int tick = 0; tick < RATE_HZ * SECONDS; tick++) {
        for (int cpu = 0; cpu < CPUS; cpu++)
            put_record(&replay->rings[cpu], replay->records->pdata[g_random_int_range(0, RECORDS)],
                       (PerfOrigin){pid, replay->tids[cpu], clock_now_ns()});
        used_ns -= clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
        Progress progress = {.watched_ns = tick * PERIOD_NS, .ticks_taken = tick};
        tracker_take(replay->tracker, &(Event){EVENT_CLOCK, .clock = {progress, 0, 1}});
        perf_reader_drain(reader, replay->rings, CPUS, INT64_MAX, drain_record, &replay->watch);
        for (int cpu = 0; pid == getpid() && cpu < CPUS; cpu++)
            channel_send(replay->watch.channel, &(Event){EVENT_CPU_TIME, pid, replay->tids[cpu],
                                                         .cpu_time.on_cpu_ns = PERIOD_NS});
        take_events(replay);
        used_ns += clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    }
    perf_reader_free(reader);
    return (double)used_ns / SECONDS / NS_PER_S;
}

static char *name_no_wait(G_GNUC_UNUSED void *context, G_GNUC_UNUSED const TrackedThread *thread)
{
    return NULL;
}

static bool wants_any(G_GNUC_UNUSED const void *context, G_GNUC_UNUSED pid_t tid,
                      G_GNUC_UNUSED const char *name)
{
    return true;
}

int main(void)
{
    static Replay replay;
    pid_t pid = getpid();
    SamplerSettings settings = {g_array_new(FALSE, FALSE, sizeof pid), .stop = STOP_NEVER,
                                .period_ns = PERIOD_NS, .duration_ns = INT64_MAX,
                                .wants_running = wants_any};
    g_array_append_val(settings.pids, pid);
    g_autoptr(GError) error = NULL;
    PerfEvents *events = perf_events_open(&settings, &error);
    if (!events) {
        printf("Nothing to replay: %s\n", error->message);
        return 0;
    }
    perf_events_enable(events, true);
    take_samples(events, replay.records = g_ptr_array_new(), 30);
    perf_events_enable(events, false);

    Symbolizer *symbolizer = symbolizer_new(&(SymbolOptions){0});
    replay.tracker = tracker_new(symbolizer, PERIOD_NS, name_no_wait, NULL);
    Tally *tally = tally_new(replay.tracker, &(Filter){0});
    watch_open(&replay.watch, &settings);
    replay.watch.samples = (Samples){events, .is_decided = true};
    for (int cpu = 0; cpu < CPUS; cpu++) {
        replay.rings[cpu] =
            (PerfRing){g_new0(struct perf_event_mmap_page, 1), g_malloc0(RING_BYTES), RING_BYTES};
        pthread_create(&(pthread_t){0}, NULL, block, &replay.tids[cpu]);
        while (!*(_Atomic pid_t *)&replay.tids[cpu])
            g_usleep(100);
    }
    tick_take(&replay.watch);
    take_events(&replay);

    printf("%d busy CPUs at %d Hz, 30 frames deep, as a share of one core:\n", CPUS, RATE_HZ);
    printf("  all in other processes, dropped       %5.2f%%\n", 100 * run(&replay, 1));
    printf("  all in the target, unwound and booked %5.2f%%\n", 100 * run(&replay, pid));
    g_autoptr(Profile) profile = tally_profile(tally);
    uint32_t deepest = 0;
    for (size_t i = 0; i < profile->stacks->len; i++)
        deepest = MAX(deepest, ((const Stack *)profile->stacks->pdata[i])->depth);
    return deepest < 30;
}
