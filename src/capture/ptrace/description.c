#include "capture/ptrace/description.h"

#include "capture/ptrace/tracer.h"

#include <elf.h>

enum {
    MAX_SEGMENTS = 32,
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

/* The mapping of the start of the file that `code` is part of. */
static const Mapping *find_file_start(const Maps *maps, const Mapping *code)
{
    if (!code->inode)
        return strcmp(code->path, "[vdso]") ? NULL : code;
    for (size_t i = code - maps->mappings + 1; i-- > 0;)
        if (maps->mappings[i].inode == code->inode && !maps->mappings[i].offset)
            return &maps->mappings[i];
    return NULL;
}

/* Where the .eh_frame_hdr of `code` is loaded, or 0. */
static uint64_t find_table_header(const Memory *memory, const Mapping *code)
{
    const Mapping *start = find_file_start(memory->maps, code);
    Elf64_Ehdr file;
    Elf64_Phdr segments[MAX_SEGMENTS];
    if (!start || !memory_read(memory, start->start, &file, sizeof file) ||
        memcmp(file.e_ident, ELFMAG, SELFMAG) != 0 || file.e_phnum > MAX_SEGMENTS ||
        !memory_read(memory, start->start + file.e_phoff, segments,
                     file.e_phnum * sizeof *segments))
        return 0;
    const Elf64_Phdr *loaded = NULL, *table = NULL;
    for (const Elf64_Phdr *each = segments; each < segments + file.e_phnum; each++) {
        if (each->p_type == PT_GNU_EH_FRAME)
            table = each;
        if (each->p_type == PT_LOAD && each->p_flags & PF_X && !loaded &&
            code->offset < each->p_offset + each->p_filesz)
            loaded = each;
    }
    if (!loaded || !table)
        return 0;
    return code->start - code->offset + loaded->p_offset - loaded->p_vaddr + table->p_vaddr;
}

static void find_tables(const Memory *memory, GArray *tables)
{
    /* Version 1, and the one encoding that linkers write and libunwind searches. */
    static const uint8_t usual_format[] = {1, 0x1b, 0x03, 0x3b};
    for (size_t i = 0; i < memory->maps->count; i++) {
        const Mapping *code = &memory->maps->mappings[i];
        uint64_t address = code->executable ? find_table_header(memory, code) : 0;
        struct {
            uint8_t format[4];
            uint32_t frames, count;
        } header;
        if (address && memory_read(memory, address, &header, sizeof header) &&
            !memcmp(header.format, usual_format, sizeof usual_format)) {
            WalkTable table = {code->start, code->end, address, address + sizeof header,
                               header.count};
            g_array_append_val(tables, table);
        }
    }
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

    bool has_same_code = last && last->code_version == memory->code_version;
    Described *now = g_new(Described, 1);
    *now = (Described){
        maps_ref(memory->maps),
        copy_plan_ref(memory->plan),
        has_same_code ? g_array_ref(last->tables) : g_array_new(false, false, sizeof(WalkTable)),
        plan_version,
        memory->code_version,
    };
    if (!has_same_code && process->watch->settings.stop == STOP_ALL)
        find_tables(memory, now->tables);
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
