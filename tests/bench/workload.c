/* workload [depth=N] [busy=N] [idle=N] [wakers=N] [rare=N] [switchers=2]: a target that measures
 * its profiler.
 *
 * The main thread spins `depth` frames deep and times its own stops, and all the time that it
 * loses. Busy threads only count their work, idle ones never wake, wakers run for 100 µs ten times
 * a second, and rare ones run for 1 ms after 50 to 350 ms of sleep. Two switchers on one CPU hand
 * it back and forth. Each line of input prints what happened since the last, as JSON. */
#include "target.h"

#include <sched.h>
#include <stdatomic.h>
#include <sys/resource.h>

enum {
    MAX_PAUSES = 1 << 20
};

static float pauses_us[MAX_PAUSES];
static atomic_size_t pause_count;
static atomic_long work_done;
static atomic_long lost_ns; /* in gaps too short to be another thread's turn */
static int pipes[2][2];

static long voluntary_switches(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

static double measure_us_per_cycle(void)
{
    double began = now();
    unsigned long long cycles = __builtin_ia32_rdtsc();
    spin_until(began + 0.05);
    return (now() - began) * 1e6 / (double)(__builtin_ia32_rdtsc() - cycles);
}

/* This thread never blocks, so a gap in which it gave up its CPU is a stop. It counts cycles,
 * because some peers give up on a stack that ends in the vDSO's clock. */
FRAME void time_stops(void)
{
    double us_per_cycle = measure_us_per_cycle();
    long switches = voluntary_switches();
    for (unsigned long long last = __builtin_ia32_rdtsc(); pause_count < MAX_PAUSES;) {
        unsigned long long cycles = __builtin_ia32_rdtsc();
        double gap_us = (double)(cycles - last) * us_per_cycle;
        last = cycles;
        if (gap_us < 2)
            continue;
        lost_ns += gap_us < 1000 ? (long)(gap_us * 1e3) : 0;
        long before = switches;
        switches = voluntary_switches();
        if (switches != before) {
            pauses_us[pause_count] = (float)gap_us;
            pause_count++;
        }
    }
}

FRAME void descend(long depth)
{
    volatile char locals[64];
    locals[0] = 0;
    if (depth > 1)
        descend(depth - 1);
    else
        time_stops();
    (void)locals[0];
}

FRAME void *busy(void *unused)
{
    for (;;) {
        for (volatile int i = 0; i < 100000; i++)
            continue;
        work_done++;
    }
    return unused;
}

FRAME void *idle(void *unused)
{
    pause();
    return unused;
}

FRAME void burst(double seconds)
{
    spin_until(now() + seconds);
}

FRAME void *waker(void *unused)
{
    for (usleep(random() % 100000);; usleep(100000))
        burst(100e-6);
    return unused;
}

FRAME void *rare(void *unused)
{
    for (;;) {
        usleep(50000 + random() % 300000);
        burst(1e-3);
    }
    return unused;
}

FRAME void *switcher(void *unused)
{
    static atomic_int started;
    int side = started++;
    cpu_set_t first_cpu = {{1}};
    CHECK(sched_setaffinity(0, sizeof first_cpu, &first_cpu) == 0);
    char byte = 0;
    CHECK(side || write(pipes[side][1], &byte, 1) == 1);
    while (read(pipes[side][0], &byte, 1) == 1 && write(pipes[!side][1], &byte, 1) == 1) {
        work_done++;
        for (int i = 0; i < 75; i++)
            now(); /* work, for about 250,000 switches a second */
    }
    return unused;
}

static void *answer(void *unused)
{
    say_ready();
    for (size_t told = 0; getchar() != EOF; fflush(stdout)) {
        printf("{\"work\": %ld, \"lost\": %ld, \"pauses\": [", atomic_exchange(&work_done, 0),
               atomic_exchange(&lost_ns, 0));
        for (size_t first = told, end = pause_count; told < end; told++)
            printf("%s%.1f", told > first ? "," : "", pauses_us[told]);
        puts("]}");
    }
    _exit(0);
    return unused;
}

static long setting(char **argv, const char *name)
{
    for (size_t length = strlen(name); *argv; argv++)
        if (!strncmp(*argv, name, length))
            return strtol(*argv + length + 1, NULL, 10);
    return 0;
}

int main(int argc, char **argv)
{
    (void)argc;
    const struct {
        const char *name;
        void *(*body)(void *);
    } kinds[] = {
        {"idle", idle}, {"rare", rare}, {"wakers", waker}, {"busy", busy}, {"switchers", switcher}};
    CHECK(pipe(pipes[0]) == 0 && pipe(pipes[1]) == 0);
    for (size_t kind = 0; kind < sizeof kinds / sizeof *kinds; kind++)
        for (long i = setting(argv, kinds[kind].name); i > 0; i--)
            start_thread(kinds[kind].name, kinds[kind].body, NULL);
    pthread_t answerer = start_thread("answer", answer, NULL);
    if (setting(argv, "depth"))
        descend(setting(argv, "depth"));
    pthread_join(answerer, NULL);
}
