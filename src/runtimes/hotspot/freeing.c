#include "runtimes/hotspot/freeing.h"

#include "base/clock.h"

enum {
    MOST_STATISTICS = 4096
};

/* With classes unloaded more often, an address can change hands and come back unnoticed. */
static const int64_t RARE_UNLOADING_NS = NS_PER_S;

static uint64_t find_statistic(const Vm *vm, const char *wanted)
{
    const Layout *layout = vm->layout;
    uint64_t start = vm_word(vm, layout->statics.perf_data);
    uint64_t entry = start + vm_get(vm, start, layout->perf_data.first);
    uint64_t count = vm_get(vm, start, layout->perf_data.count);
    for (size_t i = 0; i < MIN(count, MOST_STATISTICS); i++) {
        VmName name = vm_c_string(vm, entry + vm_get(vm, entry, layout->perf_data.name));
        if (g_str_equal(name.text, wanted))
            return entry + vm_get(vm, entry, layout->perf_data.data);
        entry += vm_get(vm, entry, layout->perf_data.length);
    }
    return 0;
}

Freeing freeing_start(const Vm *vm, RemoteMemory *memory)
{
    const Layout *layout = vm->layout;
    /* It stands in for a counter that cannot be found, since any collection may free both. */
    uint64_t collections = layout->java_heap.address + layout->java_heap.collections.offset;
    Freeing freeing = {
        .memory = memory,
        .unloadings.address = find_statistic(vm, "java.cls.unloadedClasses") ?: collections,
        .sweeps.address = layout->statics.sweeps ?: collections,
        .counts_sweeps = layout->statics.sweeps,
    };
    freeing_catch_up(&freeing, INT64_MAX);
    return freeing;
}

static void note_value(VmCounter *counter, uint32_t value, int64_t now_ns)
{
    if (value == counter->value)
        return;
    counter->reached_ns[1] = value == counter->value + 1 ? counter->reached_ns[0] : now_ns;
    counter->reached_ns[0] = now_ns;
    counter->value = value;
}

void freeing_catch_up(Freeing *freeing, int64_t since_ns)
{
    if (freeing->read_ns >= since_ns)
        return;
    uint32_t unloadings = freeing->unloadings.value, sweeps = freeing->sweeps.value;
    RemoteRead reads[] = {{freeing->unloadings.address, sizeof unloadings, &unloadings, 0},
                          {freeing->sweeps.address, sizeof sweeps, &sweeps, 0}};
    int64_t asked_ns = clock_now_ns(); /* they may change while the answer is on its way */
    remote_memory_read_many(freeing->memory, reads, G_N_ELEMENTS(reads));
    if (unloadings != freeing->unloadings.value)
        freeing->unloading_was_rare =
            freeing->read_ns - freeing->unloadings.reached_ns[0] > RARE_UNLOADING_NS;
    freeing->read_ns = asked_ns;
    note_value(&freeing->unloadings, unloadings, clock_now_ns());
    note_value(&freeing->sweeps, sweeps, clock_now_ns());
}

int64_t freeing_of_classes_ns(const Freeing *freeing)
{
    return freeing->unloadings.reached_ns[0];
}

/* Code that is on a stack outlives the next sweep, or from JDK 20 on the start of the next marking.
 * The counter takes a second step before that code can be freed. */
int64_t freeing_of_code_ns(const Freeing *freeing)
{
    return MAX(freeing->sweeps.reached_ns[freeing->counts_sweeps], freeing_of_classes_ns(freeing));
}
