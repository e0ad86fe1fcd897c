/* Finds a process's perf-PID.map, and follows it as it grows. */
#include "symbols/symbolizer.h"

#include "base/clock.h"
#include "symbols/perf_map.h"

static const int64_t REFRESH_NS = 100 * NS_PER_MS;

struct JitMap {
    Image *image;
    NameCache *names;
    PerfMap *lines;
    int64_t loaded_ns, load_cost_ns;
    bool is_expired;
};

JitMap *jit_map_new(Image *image)
{
    JitMap *map = g_rc_box_new(JitMap);
    *map = (JitMap){image_ref(image), name_cache_new(), .lines = perf_map_new()};
    return map;
}

bool jit_map_follow(JitMap *map, Image *image)
{
    g_autoptr(Image) former = map->image;
    if (former)
        map->image = image_ref(image);
    return former;
}

JitMap *jit_map_ref(JitMap *map)
{
    return g_rc_box_acquire(map);
}

static void jit_map_clear(void *data)
{
    JitMap *map = data;
    g_clear_pointer(&map->image, image_unref);
    name_cache_free(map->names);
    perf_map_free(map->lines);
}

void jit_map_unref(JitMap *map)
{
    g_rc_box_release_full(map, jit_map_clear);
}

/* It keeps to a tenth of the time, even where the file must be copied. */
static void reload_if_older(Symbolizer *symbolizer, JitMap *map, int64_t age_ns)
{
    int64_t begun_ns = clock_now_ns();
    bool is_due = begun_ns - map->loaded_ns >= MAX(age_ns, 10 * map->load_cost_ns);
    if (!map->image || !(is_due || map->is_expired))
        return;
    g_autofree char *path = g_strdup_printf("/tmp/perf-%d.map", map->image->inner_pid);
    FileFacts facts;
    g_autoptr(GBytes) text =
        file_load(symbolizer_search(symbolizer)->loader, map->image->root_fd, path, &facts);
    if (text && (facts.owner == map->image->uid || facts.owner == 0)) /* anyone can write to /tmp */
        perf_map_update(map->lines, g_steal_pointer(&text));
    map->is_expired = false;
    map->loaded_ns = begun_ns;
    map->load_cost_ns = clock_now_ns() - begun_ns;
}

void jit_map_refresh(Symbolizer *symbolizer, JitMap *map)
{
    reload_if_older(symbolizer, map, REFRESH_NS);
}

void jit_map_expire(JitMap *map)
{
    map->is_expired = true;
}

void jit_map_seal(Symbolizer *symbolizer, JitMap *map)
{
    jit_map_expire(map);
    if (map->loaded_ns)
        reload_if_older(symbolizer, map, 0);
    perf_map_copy_text(map->lines);
    g_clear_pointer(&map->image, image_unref);
}

bool symbolize_jit(Symbolizer *symbolizer, JitMap *map, uint64_t address, bool is_repeated,
                   SourceFrame *frame)
{
    reload_if_older(symbolizer, map, is_repeated ? REFRESH_NS : 0);
    return perf_map_find(map->lines, address, map->names, frame);
}
