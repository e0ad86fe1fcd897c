#include "capture/ptrace/description.h"

#include "capture/ptrace/tracer.h"
#include "capture/ptrace/walk_tables.h"

enum {
    /* The rest of the queue is kept for stops. */
    DESCRIPTION_LIMIT = RING_SIZE / 4 * 3,
};

/* What the tracer was last told. The references keep these addresses from being used again. */
typedef struct {
    Maps *maps;
    CopyPlan *plan;
    GArray *tables; /* of WalkTable */
    unsigned plan_version, code_version;
} Described;

static void described_free(void *data)
{
    Described *described = data;
    maps_unref(described->maps);
    copy_plan_unref(described->plan);
    g_array_unref(described->tables);
    g_free(described);
}

GHashTable *description_table_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, described_free);
}

static GArray *find_tables(const WatchedProcess *process, const Described *last)
{
    if (last && last->code_version == process->memory.code.version)
        return g_array_ref(last->tables);
    return process->watch->settings.stop == STOP_ALL ? walk_tables_find(&process->memory)
                                                     : g_array_new(false, false, sizeof(WalkTable));
}

static bool queue(const WatchedProcess *process, const Described *now, bool is_new_program)
{
    Ring *ring = process->watch->stops.tracer->mailbox->requests.ring;
    const Maps *maps = now->maps;
    size_t tables_size = now->tables->len * sizeof(WalkTable);
    size_t size = sizeof(Description) + maps->count * sizeof(Mapping) + tables_size;
    Request *request = ring_reserve(ring, sizeof *request + size, DESCRIPTION_LIMIT);
    if (!request)
        return false;
    *request = (Request){REQUEST_DESCRIBE, .pid = process->pid};
    Description *description = (Description *)(request + 1);
    *description = (Description){size, is_new_program, process->memory.stack_start,
                                 .mapping_count = maps->count, .table_count = now->tables->len};
    memcpy(&description->plan, now->plan, sizeof description->plan);
    if (description->plan.copier)
        description->copier = *description->plan.copier;
    Mapping *mappings = (Mapping *)(description + 1);
    for (size_t i = 0; i < maps->count; i++)
        mappings[i] = stack_copy_without_path(&maps->mappings[i], process->memory.code_start);
    if (tables_size)
        memcpy(mappings + maps->count, now->tables->data, tables_size);
    ring_commit(ring);
    return true;
}

bool description_update(WatchedProcess *process)
{
    const Memory *memory = &process->memory;
    GHashTable *table = process->watch->stops.described;
    const Described *last = g_hash_table_lookup(table, GINT_TO_POINTER(process->pid));
    if (!memory->maps)
        return true;
    unsigned plan_version = memory->plan->version;
    if (last && last->maps == memory->maps && last->plan_version == plan_version)
        return true;

    Described *now = g_new(Described, 1);
    *now = (Described){
        maps_ref(memory->maps), copy_plan_ref(memory->plan), find_tables(process, last),
        plan_version,           memory->code.version,
    };
    if (!queue(process, now, !last || last->plan != now->plan)) {
        described_free(now);
        return false;
    }
    g_hash_table_insert(table, GINT_TO_POINTER(process->pid), now);
    return true;
}

void description_forget(const WatchedProcess *process)
{
    Stops *stops = &process->watch->stops;
    if (!g_hash_table_remove(stops->described, GINT_TO_POINTER(process->pid)) || !stops->tracer)
        return;
    Ring *ring = stops->tracer->mailbox->requests.ring;
    Request *request = ring_reserve(ring, sizeof *request, RING_SIZE);
    if (request) {
        *request = (Request){REQUEST_FORGET, .pid = process->pid};
        ring_commit(ring);
    }
}
