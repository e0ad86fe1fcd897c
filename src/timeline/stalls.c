#include "timeline/stalls.h"

#include "base/clock.h"
#include "base/hash.h"
#include "profile/own_code.h"
#include "timeline/home.h"
#include "timeline/trip.h"

static const int64_t SHORTEST_STALL_NS = 50 * NS_PER_MS;

typedef struct {
    Home home;
    Trip *trip;            /* NULL while it is at home */
    int64_t usual_ns;      /* how much of the trip counts as the thread's habit */
    unsigned last_wait;    /* the key of the wait that its last span was in, or 0 */
    bool has_run, is_back; /* since it last slept at home: it ran there; it ended a trip */
} Habits;

struct StallFinder {
    SpanSink sink;
    const SpanSink *kept;
    const Tracker *tracker;
    const Filter *filter;
    GHashTable *threads; /* Habits, by id */
    GPtrArray *longest;  /* of the Trips that are over */
    int64_t count;       /* of those, and of the shorter ones */
};

static bool is_in_runtime(const Site *site)
{
    const CodeRange *range = site_range(site);
    return range && binary_is_runtime(module_path(range->module));
}

/* Leaves out the frames by which the C library and the kernel carry out a call, so that a thread
 * on its way into a wait has the wait's key. It asks for no names. */
static KnownWait wait_at(const CallPath *path)
{
    size_t first = 0;
    while (first < path->depth && !site_range(path->sites[first]))
        first++;
    if (first == path->depth || !is_in_runtime(path->sites[first]))
        first = 0;
    while (first < path->depth && is_in_runtime(path->sites[first]))
        first++;
    size_t depth = path->depth - first;
    return (KnownWait){.key = hash_words(0, path->sites + first, depth) | 1, .depth = depth};
}

static bool takes_a_lock(const CallPath *path)
{
    for (size_t i = 0; i < MIN(path->depth, 3); i++) {
        SourceFrames names = call_path_frames(path, i);
        const char *name = names.frames[names.count - 1].name;
        if (strstr(name, "_lock") || strstr(name, "rwlock_") || strstr(name, "::lock_"))
            return true;
    }
    return false;
}

/* The marker that a stack ends in, or "". */
static const char *marker_of(const CallPath *path)
{
    size_t root = path->depth - 1;
    const char *name =
        site_range(path->sites[root]) ? "" : call_path_frames(path, root).frames[0].name;
    return frame_is_marker(name) ? name : "";
}

static bool is_lost(const CallPath *path)
{
    return path->depth == 1 && !strcmp(marker_of(path), FRAME_LOST);
}

static void note_wait(Habits *habits, const Span *span, KnownWait wait)
{
    if (wait.key == habits->last_wait)
        return;
    if (!home_find_wait(&habits->home, wait.key)) {
        wait.idling = idling_of_syscall(span->labels->syscall);
        if (wait.idling == IDLING_CONDITION && takes_a_lock(span->path))
            wait.idling = IDLING_NEVER;
        /* Its true depth is unknown, so it can be compared with no other. */
        if (wait.idling && *marker_of(span->path))
            wait = (KnownWait){wait.key, UINT_MAX, IDLING_CONDITION, 0};
    }
    home_visit(&habits->home, wait);
}

static bool is_at_home(Habits *habits, const Span *span)
{
    const Labels *labels = span->labels;
    bool sleeps = labels->state == STATE_SLEEPING;
    if (is_lost(span->path))
        return !habits->trip || (sleeps && !habits->trip->is_stall);
    KnownWait wait = wait_at(span->path);
    if (sleeps)
        note_wait(habits, span, wait);
    habits->last_wait = sleeps ? wait.key : 0;
    bool is_held_up = labels->holder || labels->mode == MODE_THROTTLED ||
                      (!sleeps && labels->state != STATE_RUNNING);
    return !is_held_up && home_includes(&habits->home, wait.key);
}

static bool has_become_a_stall(const StallFinder *finder, const Habits *habits)
{
    int64_t seen_ns = habits->trip->seen_ns, asked_ns = finder->filter->slower_than_ns;
    return habits->trip->wall_ns >= (asked_ns ?: SHORTEST_STALL_NS) &&
           trip_is_whole(habits->trip) &&
           (asked_ns || home_finds_unusual(&habits->home, seen_ns)) &&
           home_rules_out_chance(&habits->home, seen_ns, habits->trip->seen_ticks);
}

static void stay_away(StallFinder *finder, Habits *habits, const Span *span)
{
    Trip *trip = habits->trip = habits->trip ?: trip_new(span->start_ns);
    trip_add(trip, span);
    if (!is_lost(span->path)) {
        trip->seen_ns += span->wall_ns;
        trip->seen_ticks += span->ticks;
    }
    if (trip->is_stall) {
        if (finder->filter->slower_than_ns)
            finder->kept->on_span(finder->kept->context, span);
        return;
    }
    trip->is_stall = has_become_a_stall(finder, habits);
    if (!trip->is_stall) {
        habits->usual_ns = trip->wall_ns;
        return;
    }
    if (finder->tracker)
        trip->start_unix_ns = clock_read_ns(CLOCK_REALTIME) -
                              (tracker_facts(finder->tracker).duration_ns - trip->start_ns);
    if (finder->filter->slower_than_ns)
        trip_replay(trip, finder->kept);
}

static bool is_wanted(const StallFinder *finder, const Trip *trip)
{
    return trip && trip->is_stall && filter_accepts(finder->filter, trip_longest_labels(trip));
}

static void end_trip(StallFinder *finder, Habits *habits, bool has_ended)
{
    Trip *trip = g_steal_pointer(&habits->trip);
    /* A stall counts only for what was not yet one, or it would hide the next. */
    home_add_trip(&habits->home, habits->usual_ns);
    habits->usual_ns = 0;
    if (!is_wanted(finder, trip))
        return trip_free(trip);
    trip->has_ended = has_ended;
    finder->count++;
    GPtrArray *longest = finder->longest;
    guint at = longest->len;
    while (at && ((Trip *)longest->pdata[at - 1])->wall_ns < trip->wall_ns)
        at--;
    g_ptr_array_insert(longest, (int)at, trip);
    g_ptr_array_set_size(longest, (int)MIN(longest->len, MOST_STALLS));
}

static void come_home(StallFinder *finder, Habits *habits, const Span *span)
{
    bool sleeps = span->labels->state == STATE_SLEEPING;
    if (habits->trip) {
        end_trip(finder, habits, true);
        habits->is_back = true;
    }
    if (!sleeps) {
        habits->has_run = true;
    } else {
        if (habits->has_run && !habits->is_back)
            home_add_trip(&habits->home, 0);
        /* The last of them may be the start of a trip. */
        for (int64_t i = 1; i < MIN(span->wakeups, KNOWN_TRIPS + 1); i++)
            home_add_trip(&habits->home, 0);
        habits->has_run = habits->is_back = false;
    }
    if (sleeps || !is_lost(span->path))
        home_add_stay(&habits->home, span->wall_ns);
}

static void on_span(void *context, const Span *span)
{
    StallFinder *finder = context;
    if (!finder->filter->slower_than_ns)
        finder->kept->on_span(finder->kept->context, span);
    void *tid = GINT_TO_POINTER(span->labels->tid);
    Habits *habits = g_hash_table_lookup(finder->threads, tid);
    if (!habits && span->labels->state != STATE_SLEEPING)
        return;
    if (!habits)
        g_hash_table_insert(finder->threads, tid, habits = g_new0(Habits, 1));
    if (is_at_home(habits, span))
        come_home(finder, habits, span);
    else if (habits->home.home_ns)
        stay_away(finder, habits, span);
}

static void on_thread_exit(void *context, pid_t pid, pid_t tid)
{
    StallFinder *finder = context;
    Habits *habits = g_hash_table_lookup(finder->threads, GINT_TO_POINTER(tid));
    if (habits && habits->trip)
        end_trip(finder, habits, false);
    g_hash_table_remove(finder->threads, GINT_TO_POINTER(tid));
    finder->kept->on_thread_exit(finder->kept->context, pid, tid);
}

static void habits_free(void *item)
{
    Habits *habits = item;
    g_clear_pointer(&habits->trip, trip_free);
    g_free(habits);
}

StallFinder *stall_finder_new(const Tracker *tracker, const Filter *filter, const SpanSink *kept)
{
    StallFinder *finder = g_new(StallFinder, 1);
    *finder = (StallFinder){
        .sink = {on_span, on_thread_exit, finder},
        .kept = kept,
        .tracker = tracker,
        .filter = filter,
        .threads = g_hash_table_new_full(NULL, NULL, NULL, habits_free),
        .longest = g_ptr_array_new_with_free_func(trip_free),
    };
    return finder;
}

void stall_finder_free(StallFinder *finder)
{
    g_hash_table_unref(finder->threads);
    g_ptr_array_unref(finder->longest);
    g_free(finder);
}

const SpanSink *stall_finder_sink(const StallFinder *finder)
{
    return &finder->sink;
}

static void add_stall(const Trip *trip, Profile *profile, Naming *naming, int64_t start_ns)
{
    profile_add_stall(profile, (Stall){trip_sample(trip, naming), trip->start_unix_ns,
                                       trip->start_ns - start_ns, !trip->has_ended});
}

void stall_finder_fill(const StallFinder *finder, Profile *profile, Naming *naming,
                       int64_t start_ns)
{
    profile->facts.stalls = finder->count;
    for (guint i = 0; i < finder->longest->len; i++)
        add_stall(finder->longest->pdata[i], profile, naming, start_ns);
    GHashTableIter each;
    g_hash_table_iter_init(&each, finder->threads);
    for (Habits *habits; g_hash_table_iter_next(&each, NULL, (void **)&habits);) {
        if (is_wanted(finder, habits->trip)) {
            add_stall(habits->trip, profile, naming, start_ns);
            profile->facts.stalls++;
        }
    }
}

void stall_finder_reset(StallFinder *finder)
{
    g_ptr_array_set_size(finder->longest, 0);
    finder->count = 0;
}
