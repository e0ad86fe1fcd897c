#include "analysis/callers.h"

#include "analysis/place.h"
#include "analysis/ranking.h"

enum {
    MOST_LEVELS = 24,   /* how far out from a place its callers are compared */
    LEAST_PERCENT = 15, /* of the time, for a common caller */
    MOST_PERCENT = 90,
    ONE_CALLEE_PERCENT = 95, /* a caller whose time is this much one callee's tells nothing new */
};

/* Steps through a stack's place, and then its own frames from there outwards. */
typedef struct {
    const Stack *stack;
    uint32_t depth;
    const Line *line; /* the last one given, or NULL */
} OwnFrames;

static const Function *next_function(OwnFrames *frames)
{
    const Location *const *locations = frames->stack->locations;
    if (!frames->line) {
        Place place = stack_find_place(frames->stack);
        while (locations[frames->depth] != place.location)
            frames->depth++;
        return (frames->line = place.line)->function;
    }
    const Location *location = locations[frames->depth];
    if (frames->line + 1 < location->lines + location->line_count)
        return (++frames->line)->function;
    while (++frames->depth < frames->stack->depth)
        if (locations[frames->depth]->own_line)
            return (frames->line = locations[frames->depth]->own_line)->function;
    return NULL;
}

GPtrArray *stack_own_functions(const Stack *stack)
{
    GPtrArray *functions = g_ptr_array_new();
    OwnFrames frames = {.stack = stack};
    for (const Function *function; (function = next_function(&frames));)
        g_ptr_array_add(functions, (Function *)function);
    return functions;
}

/* Recursion counts as one frame. Otherwise each depth of it would look like another caller. */
static const char *caller_at(const Stack *stack, unsigned level)
{
    OwnFrames frames = {.stack = stack};
    const char *name = NULL;
    for (const Function *function; (function = next_function(&frames)); name = function->name)
        if (function->name != name && !level--)
            return function->name;
    return NULL;
}

static GPtrArray *group_by_caller(const GPtrArray *samples, unsigned level)
{
    Grouping *grouping = grouping_new();
    for (guint i = 0; i < samples->len; i++) {
        const Sample *sample = samples->pdata[i];
        grouping_add(grouping, GROUP_KEY(caller_at(sample->stack, level), 0, 0, 0), sample);
    }
    return grouping_finish(grouping);
}

/* A finished group's key is one of its samples, and whether it is a remainder. */
static void add_group(Grouping *places, const GPtrArray *samples, GroupKey key)
{
    for (guint i = 0; i < samples->len; i++)
        grouping_add(places, key, samples->pdata[i]);
}

static int64_t part_ns(const GPtrArray *parts, guint index)
{
    return index < parts->len ? ((const Group *)parts->pdata[index])->wall_ns : 0;
}

/* Follows the callers outwards from `level`, and splits the place at the first level where two of
 * them have `least_ns` each. */
static void divide(Grouping *places, const Group *place, unsigned level, int64_t least_ns)
{
    for (; level < MOST_LEVELS && place->wall_ns / 2 >= least_ns; level++) {
        g_autoptr(GPtrArray) parts = group_by_caller(place->samples, level);
        if (parts->len == 1 && !((Group *)parts->pdata[0])->key.parts[0])
            break;
        if (part_ns(parts, 1) < least_ns) {
            if (place->wall_ns - part_ns(parts, 0) >= least_ns)
                break;
            continue;
        }
        for (guint i = 0; i < parts->len; i++) {
            const Group *part = parts->pdata[i];
            if (part->wall_ns >= least_ns)
                divide(places, part, level + 1, least_ns);
            else
                add_group(places, part->samples, GROUP_KEY(place->heaviest, true, level, 0));
        }
        return;
    }
    add_group(places, place->samples, GROUP_KEY(place->heaviest, false, 0, 0));
}

GPtrArray *samples_places(const GPtrArray *samples, GroupKey (*key_of)(const Sample *),
                          int64_t least_ns)
{
    g_autoptr(GPtrArray) whole = samples_group(samples, key_of);
    Grouping *places = grouping_new();
    for (guint i = 0; i < whole->len; i++) {
        const Group *place = whole->pdata[i];
        divide(places, place, 1,
               labels_wait_for_cpu(&place->heaviest->labels) ? INT64_MAX : MAX(least_ns, 1));
    }
    return grouping_finish(places);
}

bool place_is_remainder(const Group *place)
{
    return place->key.parts[1];
}

unsigned place_shared_frames(const Group *place, unsigned most)
{
    unsigned frames = 1;
    for (; frames < most; frames++) {
        g_autoptr(GPtrArray) parts = group_by_caller(place->samples, frames);
        if (percent_of(part_ns(parts, 0), place->wall_ns) < MOST_PERCENT)
            break;
    }
    return frames;
}

unsigned stacks_parting(const Stack *stack, const Stack *other)
{
    OwnFrames ours = {.stack = stack}, theirs = {.stack = other};
    unsigned shared = 0;
    for (const Function *a; (a = next_function(&ours)); shared++) {
        const Function *b = next_function(&theirs);
        if (!b || a->name != b->name)
            return shared ? shared + 1 : 0;
    }
    return 0;
}

typedef struct {
    FunctionTime time;
    Grouping *by_callee;
    const Sample *counted_for;
} Candidate;

static void count_callees(Candidate **by_index, const Sample *sample)
{
    OwnFrames frames = {.stack = sample->stack};
    const char *callee = NULL;
    for (const Function *function; (function = next_function(&frames)); callee = function->name) {
        Candidate *candidate = by_index[function->index];
        if (!candidate || candidate->counted_for == sample)
            continue;
        candidate->counted_for = sample;
        grouping_add(candidate->by_callee, GROUP_KEY(callee, 0, 0, 0), sample);
    }
}

static bool holds_any(const Stack *stack, const GArray *times)
{
    OwnFrames frames = {.stack = stack};
    for (const Function *function; (function = next_function(&frames));)
        for (guint i = 0; i < times->len; i++)
            if (g_array_index(times, FunctionTime, i).function->name == function->name)
                return true;
    return false;
}

static bool divides_its_time(const Candidate *candidate, const GArray *inner_callers)
{
    g_autoptr(GPtrArray) callees = grouping_finish(candidate->by_callee);
    const Group *first = callees->len ? callees->pdata[0] : NULL;
    return first && first->key.parts[0] &&
           percent_of(first->wall_ns, candidate->time.total_ns) < ONE_CALLEE_PERCENT &&
           !holds_any(first->heaviest->stack, inner_callers);
}

GArray *samples_common_callers(const Profile *profile, const GPtrArray *samples)
{
    int64_t wall_ns = samples_wall_ns(samples);
    g_autoptr(GArray) times = rank_functions(profile, samples);
    rank_by_total(times);
    g_autoptr(GPtrArray) candidates = g_ptr_array_new_with_free_func(g_free);
    g_autofree Candidate **by_index = g_new0(Candidate *, profile->functions->len);
    for (guint i = times->len; i--;) {
        FunctionTime time = g_array_index(times, FunctionTime, i);
        double percent = percent_of(time.total_ns, wall_ns);
        if (percent < LEAST_PERCENT || percent > MOST_PERCENT || time.function->unnamed)
            continue;
        Candidate candidate = {time, grouping_new(), NULL};
        by_index[time.function->index] = g_memdup2(&candidate, sizeof candidate);
        g_ptr_array_add(candidates, by_index[time.function->index]);
    }
    for (guint i = 0; candidates->len && i < samples->len; i++)
        count_callees(by_index, samples->pdata[i]);

    GArray *callers = g_array_new(FALSE, FALSE, sizeof(FunctionTime));
    for (guint i = 0; i < candidates->len; i++) {
        const Candidate *candidate = candidates->pdata[i];
        if (divides_its_time(candidate, callers))
            g_array_prepend_val(callers, candidate->time);
    }
    return callers;
}
