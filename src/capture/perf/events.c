#include "capture/perf/events.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/fd.h"
#include "capture/perf/pages.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>

enum {
    /* Every sample takes its full 64 KiB of a ring, however little of the stack was copied. */
    LEAST_RING_SIZE = 256 << 10,
    USUAL_RING_SIZE = 4 << 20,
    MOST_RING_SIZE = 16 << 20, /* for rates at which the usual one would last under 0.1 s */
    ALL_RINGS_SIZE = 64 << 20,
    LEAST_TICKS_FOR_A_PERIOD = 16,
    MOST_TICKS_FOR_A_PERIOD = 512,
    MOST_SLOWDOWN = 16,
};

struct PerfEvents {
    GArray *rings, *fds; /* of each CPU that is online */
    int *fd_of_cpu;      /* -1 for the others */
    int cpu_count;
    PerfReader *reader;
    struct perf_event_attr attributes;
    int64_t tick_period_ns;
    int64_t period_ns, former_period_ns, period_set_ns;
    uint64_t ticks, next_change_tick, changes;
    int slowdown; /* by which the period is multiplied, while the rings are drained too rarely */
    int64_t calm_since_ns;
    bool is_hurried;
};

static int open_event(struct perf_event_attr *attributes, pid_t tid, int cpu)
{
    return (int)syscall(SYS_perf_event_open, attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static void control_all(const PerfEvents *events, unsigned long request, const void *argument)
{
    for (size_t i = 0; i < events->fds->len; i++)
        ioctl(g_array_index(events->fds, int, i), request, argument);
}

/* About a tenth longer and shorter by turns, so that the rate holds on average. The golden ratio
 * keeps the offset far from every simple fraction, so samples spread evenly over a target's cycle.
 */
static int64_t next_period_ns(const PerfEvents *events)
{
    double offset = 1 / (g_random_int_range(7, 12) + 0.6180339887);
    bool longer = events->changes % 2;
    return (int64_t)((double)events->tick_period_ns * events->slowdown *
                     (longer ? 1 + offset : 1 - offset));
}

static void set_period(PerfEvents *events, int64_t period_ns)
{
    events->former_period_ns = events->period_ns;
    events->period_ns = period_ns & ~1;
    events->period_set_ns = clock_now_ns();
    control_all(events, PERF_EVENT_IOC_PERIOD, &events->period_ns);
}

int64_t perf_events_period_at(const PerfEvents *events, int64_t time_ns)
{
    return time_ns < events->period_set_ns ? events->former_period_ns : events->period_ns;
}

void perf_events_hurry(PerfEvents *events, int64_t period_ns)
{
    events->is_hurried = true;
    set_period(events, period_ns);
}

/* Any one period can fall in step with a target, so none may last for much of a recording. But each
 * change restarts the kernel's timer, so it must last for many samples. */
void perf_events_vary_period(PerfEvents *events)
{
    if (++events->ticks < events->next_change_tick)
        return;
    events->next_change_tick = events->ticks + CLAMP(events->ticks / 8, LEAST_TICKS_FOR_A_PERIOD,
                                                     MOST_TICKS_FOR_A_PERIOD) *
                                                   events->slowdown;
    events->changes++;
    if (!events->is_hurried)
        set_period(events, next_period_ns(events));
}

void perf_events_count_ticks(PerfEvents *events, int64_t count)
{
    events->ticks += count;
}

/* Room for all of a short watch, else for as long a delay as the memory allows. */
static size_t choose_ring_size(const SamplerSettings *settings)
{
    int64_t samples = MIN(settings->duration_ns / settings->period_ns, 1 << 20) * 8 / 7;
    size_t size = LEAST_RING_SIZE;
    int64_t usual_ns = USUAL_RING_SIZE / MAX_PERF_RECORD_SIZE * settings->period_ns;
    size_t most = usual_ns < 100 * NS_PER_MS ? MOST_RING_SIZE : USUAL_RING_SIZE;
    while (size < most && 2 * size * get_nprocs() <= ALL_RINGS_SIZE &&
           (int64_t)(size / MAX_PERF_RECORD_SIZE) - 4 < samples)
        size *= 2;
    return size;
}

/* Without CAP_IPC_LOCK, the limit on locked memory may allow only a smaller one. */
static bool map_ring(int fd, size_t size, PerfRing *ring)
{
    for (size_t page = getpagesize(); size >= LEAST_RING_SIZE; size /= 2) {
        uint8_t *start = perf_pages_map(fd, page + size, PROT_READ | PROT_WRITE);
        if (start) {
            /* It holds other processes' stacks, which no child or core dump is to get. */
            madvise(start, page + size, MADV_DONTFORK);
            *ring = (PerfRing){(void *)start, start + page, size};
            return true;
        }
    }
    return false;
}

static bool fail_to_open(GError **error)
{
    if (errno == EACCES)
        return fail(error, "perf events need root or CAP_PERFMON");
    if (errno == EPERM || errno == ENOSYS)
        return fail(error, "perf events are refused here, as in most containers");
    return fail_errno(error, "perf events failed");
}

static bool open_on_cpus(PerfEvents *events, size_t ring_size, GError **error)
{
    struct perf_event_attr attributes = events->attributes;
    attributes.config = PERF_COUNT_SW_CPU_CLOCK;
    attributes.sample_period = events->period_ns = next_period_ns(events) & ~1;
    attributes.exclude_idle = true;
    attributes.mmap = attributes.mmap2 = attributes.comm = attributes.task = true;
    for (int cpu = 0; cpu < events->cpu_count; cpu++) {
        int fd = events->fd_of_cpu[cpu] = open_event(&attributes, -1, cpu);
        if (fd < 0 && (errno == ENODEV || errno == EINVAL) && cpu)
            continue; /* it is offline */
        if (fd < 0)
            return fail_to_open(error);
        g_array_append_val(events->fds, fd);
        PerfRing ring;
        if ((!events->rings->len && !perf_pages_are_harmless()) || !map_ring(fd, ring_size, &ring))
            return fail(error, "perf events need more locked memory (ulimit -l)");
        g_array_append_val(events->rings, ring);
    }
    return true;
}

PerfEvents *perf_events_open(const SamplerSettings *settings, GError **error)
{
    PerfEvents *events = g_new(PerfEvents, 1);
    *events = (PerfEvents){
        .rings = g_array_new(FALSE, FALSE, sizeof(PerfRing)),
        .fds = g_array_new(FALSE, FALSE, sizeof(int)),
        .cpu_count = get_nprocs_conf(),
        .reader = perf_reader_new(),
        .attributes = perf_record_attributes(settings->kernel),
        .tick_period_ns = settings->period_ns,
        .next_change_tick = LEAST_TICKS_FOR_A_PERIOD,
        .slowdown = 1,
    };
    events->fd_of_cpu = g_new(int, events->cpu_count);
    if (!open_on_cpus(events, choose_ring_size(settings), error))
        g_clear_pointer(&events, perf_events_close);
    return events;
}

void perf_events_close(PerfEvents *events)
{
    for (size_t i = 0; i < events->rings->len; i++) {
        const PerfRing *ring = &g_array_index(events->rings, PerfRing, i);
        munmap(ring->control, getpagesize() + ring->size);
    }
    for (size_t i = 0; i < events->fds->len; i++)
        close(g_array_index(events->fds, int, i));
    g_array_unref(events->rings);
    g_array_unref(events->fds);
    g_free(events->fd_of_cpu);
    perf_reader_free(events->reader);
    g_free(events);
}

int perf_events_cpu_count(const PerfEvents *events)
{
    return (int)events->rings->len;
}

void perf_events_enable(PerfEvents *events, bool enabled)
{
    control_all(events, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, NULL);
}

/* Fewer samples, each for more time, are better than a gap. */
static void keep_rings_from_filling(PerfEvents *events, double fullest, int64_t now_ns)
{
    int slowdown = events->slowdown;
    if (fullest > 0.6)
        slowdown = MIN(2 * slowdown, MOST_SLOWDOWN);
    else if (now_ns > events->calm_since_ns + NS_PER_S)
        slowdown = MAX(slowdown / 2, 1);
    if (fullest > 0.3 || slowdown != events->slowdown)
        events->calm_since_ns = now_ns;
    if (slowdown != events->slowdown) {
        events->slowdown = slowdown;
        set_period(events, next_period_ns(events));
    }
}

int64_t perf_events_may_wait_ns(const PerfEvents *events)
{
    /* The last one is the smallest, if locked memory ran short. */
    size_t size = g_array_index(events->rings, PerfRing, events->rings->len - 1).size;
    return (int64_t)(size / MAX_PERF_RECORD_SIZE / 4) * events->tick_period_ns;
}

bool perf_events_drain(PerfEvents *events, PerfVisitor *visit, void *context)
{
    int64_t now_ns = clock_now_ns();
    double fullest = perf_reader_drain(events->reader, (PerfRing *)(void *)events->rings->data,
                                       events->rings->len, now_ns, visit, context);
    if (events->ticks > 1 && !events->is_hurried) /* the first look is slow, and only once */
        keep_rings_from_filling(events, fullest, now_ns);
    return fullest < 1;
}

int perf_events_open_idle(pid_t tid)
{
    struct perf_event_attr attributes = {
        .size = sizeof attributes, .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY};
    return open_event(&attributes, tid, -1);
}

int perf_events_open_switches(pid_t tid)
{
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .context_switch = true,
        .task = true,
        .comm = true,
        .mmap = true,
        .watermark = true,
        .wakeup_watermark = 1,
    };
    return open_event(&attributes, tid, -1);
}

int perf_events_probe(PerfEvents *events, pid_t tid, int cpu, int64_t after_ns)
{
    if (cpu < 0 || cpu >= events->cpu_count)
        return -1;
    struct perf_event_attr attributes = events->attributes;
    attributes.config = PERF_COUNT_SW_TASK_CLOCK;
    attributes.sample_period = after_ns | 1;
    int fd = open_event(&attributes, tid, cpu);
    if (fd >= 0 && (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, events->fd_of_cpu[cpu]) ||
                    ioctl(fd, PERF_EVENT_IOC_REFRESH, 1)))
        fd_close(&fd);
    return fd;
}
