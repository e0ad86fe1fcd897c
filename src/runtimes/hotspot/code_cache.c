#include "runtimes/hotspot/code_cache.h"

#include "base/clock.h"

#include <string.h>

enum {
    MOST_HEAPS = 8,
    MOST_PLACES = 100000, /* each frame of one counts too */
    MOST_COPIED_BYTES = 8 << 20,
    MOST_COPIED_IN_WALK = 64 << 20,
    MOST_HOPS = 1 << 16,
    FREE_SEGMENT = 0xff,
};

/* Where sweeps cannot be counted, a JVM that frees code so soon after its use shows that it sweeps.
 */
static const int64_t SHORT_LIFE_NS = NS_PER_S;
static const int64_t WARINESS_NS = 5 * NS_PER_S;

typedef struct {
    uint64_t start, end, segment_map;
    unsigned segment_shift;
} Heap;

typedef struct {
    Blob blob;
    GHashTable *places;     /* by address and `behind` */
    BlobContents *contents; /* or NULL */
    int64_t known_since_ns; /* before then, other code may have been there */
    int64_t confirmed_ns;   /* it was still there, or the JVM was gone */
    int64_t used_ns;
    bool awaits_confirmation, is_freed;
} Entry;

struct CodeCache {
    const Vm *vm;
    Freeing *freeing;
    Methods *methods;
    Heap heaps[MOST_HEAPS];
    size_t heap_count, place_count;
    size_t copied_bytes; /* since all contents were last dropped */
    size_t copied_in_walk;
    GTree *entries;         /* by the range of their blobs */
    GPtrArray *unconfirmed; /* that this walk has used */
    GPtrArray *retired;     /* replaced during this walk */
    int64_t sampled_ns;
    int64_t wary_until_ns;
};

static void entry_free(void *item)
{
    Entry *entry = item;
    g_hash_table_unref(entry->places);
    g_clear_pointer(&entry->contents, blob_contents_free);
    g_free(entry);
}

/* Blobs that overlap are equal. */
static int compare_blobs(const void *first, const void *second, void *unused)
{
    (void)unused;
    const Blob *a = first, *b = second;
    return a->end <= b->start ? -1 : b->end <= a->start;
}

static GTree *new_entries(void)
{
    return g_tree_new_full(compare_blobs, NULL, NULL, entry_free);
}

static void add_heap(CodeCache *cache, uint64_t address)
{
    const Vm *vm = cache->vm;
    const Layout *layout = vm->layout;
    uint64_t memory = address + layout->code_heap.memory.offset;
    Heap heap = {
        vm_get(vm, memory, layout->space.low),
        vm_get(vm, memory, layout->space.high_boundary),
        vm_get(vm, address + layout->code_heap.segment_map.offset, layout->space.low),
        vm_get(vm, address, layout->code_heap.segment_shift) % 32,
    };
    if (heap.start && heap.segment_map)
        cache->heaps[cache->heap_count++] = heap;
}

CodeCache *code_cache_new(const Vm *vm, Freeing *freeing, Methods *methods)
{
    const Layout *layout = vm->layout;
    CodeCache *cache = g_new(CodeCache, 1);
    *cache = (CodeCache){
        .vm = vm,
        .freeing = freeing,
        .methods = methods,
        .entries = new_entries(),
        .unconfirmed = g_ptr_array_new(),
        .retired = g_ptr_array_new_with_free_func(entry_free),
    };
    uint64_t list = vm_word(vm, layout->statics.code_heaps);
    uint64_t heaps = vm_get(vm, list, layout->growable_array.data);
    uint64_t count = vm_get(vm, list, layout->growable_array.length);
    for (size_t i = 0; i < MIN(count, MOST_HEAPS); i++)
        add_heap(cache, vm_word(vm, heaps + i * sizeof heaps));
    if (!list)
        add_heap(cache, vm_word(vm, layout->statics.code_heap));
    if (!cache->heap_count)
        g_clear_pointer(&cache, code_cache_free);
    return cache;
}

void code_cache_free(CodeCache *cache)
{
    g_tree_unref(cache->entries);
    g_ptr_array_unref(cache->unconfirmed);
    g_ptr_array_unref(cache->retired);
    g_free(cache);
}

static const Heap *heap_of(const CodeCache *cache, uint64_t address)
{
    for (const Heap *heap = cache->heaps; heap < cache->heaps + cache->heap_count; heap++)
        if (heap->start <= address && address < heap->end)
            return heap;
    return NULL;
}

bool code_cache_holds(const CodeCache *cache, uint64_t address)
{
    return heap_of(cache, address) != NULL;
}

void code_cache_advance(CodeCache *cache, int64_t sampled_ns)
{
    cache->sampled_ns = sampled_ns;
    cache->copied_in_walk = 0;
    g_ptr_array_set_size(cache->retired, 0);
    if (cache->place_count > MOST_PLACES) {
        g_tree_unref(cache->entries);
        cache->entries = new_entries();
        cache->place_count = 0;
    }
}

/* Each segment's byte in the map says how many segments to go back, towards its block's first. */
static bool read_blob_at(const CodeCache *cache, uint64_t address, Blob *blob)
{
    const Heap *heap = heap_of(cache, address);
    if (!heap)
        return false;
    uint64_t segment = (address - heap->start) >> heap->segment_shift;
    uint8_t back = FREE_SEGMENT;
    for (int hops = 0; hops < MOST_HOPS; hops++, segment -= back)
        if (!vm_read(cache->vm, heap->segment_map + segment, &back, 1) || back == 0 ||
            back == FREE_SEGMENT || back > segment)
            break;
    return back == 0 &&
           blob_read(cache->vm, heap->start + (segment << heap->segment_shift), blob) &&
           blob->start <= address && address < blob->end;
}

static void note_end_of(CodeCache *cache, const Entry *entry)
{
    if (!cache->freeing->counts_sweeps && cache->sampled_ns - entry->used_ns < SHORT_LIFE_NS)
        cache->wary_until_ns = cache->sampled_ns + WARINESS_NS;
}

static int64_t known_since(CodeCache *cache, const Blob *blob)
{
    if (blob->kind != BLOB_METHOD)
        return 0;
    if (cache->sampled_ns < cache->wary_until_ns)
        return clock_now_ns();
    freeing_catch_up(cache->freeing, INT64_MAX);
    return freeing_of_code_ns(cache->freeing);
}

static Entry *add_entry(CodeCache *cache, const Blob *blob)
{
    for (Entry *old; (old = g_tree_lookup(cache->entries, blob));) {
        note_end_of(cache, old);
        cache->place_count -= g_hash_table_size(old->places) + 1;
        g_tree_steal(cache->entries, &old->blob);
        g_ptr_array_add(cache->retired, old);
    }
    Entry *entry = g_new(Entry, 1);
    *entry = (Entry){
        .blob = *blob,
        .places = g_hash_table_new_full(NULL, NULL, NULL, place_free),
        .known_since_ns = known_since(cache, blob),
        .confirmed_ns = cache->sampled_ns,
    };
    g_tree_insert(cache->entries, &entry->blob, entry);
    cache->place_count++;
    return entry;
}

const Blob *code_cache_blob(CodeCache *cache, uint64_t address)
{
    Blob found = {.start = address, .end = address + 1};
    Entry *entry = g_tree_lookup(cache->entries, &found);
    if (!entry || entry->is_freed) {
        if (!read_blob_at(cache, address, &found))
            return NULL;
        entry = add_entry(cache, &found);
    }
    if (entry->confirmed_ns < cache->sampled_ns && !entry->awaits_confirmation) {
        entry->awaits_confirmation = true;
        g_ptr_array_add(cache->unconfirmed, entry);
    } else if (!entry->awaits_confirmation) {
        entry->used_ns = cache->sampled_ns;
    }
    return entry->known_since_ns <= cache->sampled_ns ? &entry->blob : NULL;
}

static gboolean drop_contents(void *blob, void *entry, void *unused)
{
    (void)blob;
    (void)unused;
    g_clear_pointer(&((Entry *)entry)->contents, blob_contents_free);
    return false;
}

static bool copy_contents(CodeCache *cache, Entry *entry)
{
    if (entry->contents)
        return true;
    const Blob *blob = &entry->blob;
    cache->copied_in_walk +=
        blob->end - blob->start + blob->outside[0].size + blob->outside[1].size;
    if (cache->copied_in_walk > MOST_COPIED_IN_WALK)
        return false;
    if (cache->copied_bytes > MOST_COPIED_BYTES) {
        g_tree_foreach(cache->entries, drop_contents, NULL);
        cache->copied_bytes = 0;
    }
    entry->contents = blob_contents_read(cache->vm->layout, cache->freeing->memory, &entry->blob);
    cache->copied_bytes += entry->contents ? entry->contents->size : 0;
    return entry->contents;
}

const Place *code_cache_place(CodeCache *cache, const Blob *blob, uint64_t address, bool behind)
{
    Entry *entry = (Entry *)blob;
    void *key = GSIZE_TO_POINTER(2 * (address - blob->start) + behind);
    Place *place = g_hash_table_lookup(entry->places, key);
    if (place || !copy_contents(cache, entry))
        return place;
    place = place_read(cache->vm, cache->methods, blob, entry->contents, address, behind);
    if (place) {
        g_hash_table_insert(entry->places, key, place);
        cache->place_count += place->count + 1;
    }
    return place;
}

bool code_cache_confirm(CodeCache *cache)
{
    const Layout *layout = cache->vm->layout;
    size_t count = cache->unconfirmed->len, size = blob_header_size(layout);
    Entry **entries = (Entry **)cache->unconfirmed->pdata;
    g_autofree RemoteRead *reads = g_new(RemoteRead, count);
    g_autofree uint8_t *headers = g_malloc(count * size);
    for (size_t i = 0; i < count; i++)
        reads[i] = (RemoteRead){entries[i]->blob.start - layout->sizes.heap_block, size,
                                headers + i * size, 0};
    int64_t now_ns = clock_now_ns();
    remote_memory_read_many(cache->freeing->memory, reads, count);
    bool are_there = true;
    for (size_t i = 0; i < count; i++) {
        Entry *entry = entries[i];
        entry->awaits_confirmation = false;
        BlobIdentity now = reads[i].copied == size
                               ? blob_identity(layout, reads[i].buffer, entry->blob.kind)
                               : entry->blob.identity;
        entry->is_freed = memcmp(&now, &entry->blob.identity, sizeof now) != 0;
        if (entry->is_freed) {
            note_end_of(cache, entry);
            are_there = false;
        } else {
            entry->confirmed_ns = now_ns;
            entry->used_ns = cache->sampled_ns;
        }
    }
    g_ptr_array_set_size(cache->unconfirmed, 0);
    return are_there;
}
