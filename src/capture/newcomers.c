#include "capture/newcomers.h"

#include "base/clock.h"
#include "base/fd.h"
#include "capture/discovery.h"
#include "procfs/access.h"
#include "procfs/listing.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_YOUNG = 1024
};

static const int64_t FIRST_LOOK_NS = 5 * NS_PER_MS, YOUTH_NS = 2 * NS_PER_S;
static const int64_t ROUND_PAUSE_NS = 250 * NS_PER_MS;

typedef struct {
    pid_t pid;
    int64_t born_ns, due_ns;
} YoungProcess;

struct Newcomers {
    bool by_parent;
    Fd load_fd;
    pid_t last_id;
    GArray *young;
    GArray *round; /* the ids that are left of it, highest first */
    int64_t next_round_ns;
    Budget for_young, for_rounds;
};

static pid_t read_last_id(const Newcomers *newcomers)
{
    g_autofree char *text = proc_read_fd(newcomers->load_fd, NULL);
    const char *last = text ? strrchr(text, ' ') : NULL;
    return last ? (pid_t)strtol(last, NULL, 10) : 0;
}

Newcomers *newcomers_new(const SamplerSettings *settings)
{
    bool by_parent = settings->children && !proc_has_children_files();
    if (!by_parent && !selection_is_set(&settings->selection))
        return NULL;
    Newcomers *newcomers = g_new(Newcomers, 1);
    *newcomers = (Newcomers){
        .by_parent = by_parent,
        .load_fd = open("/proc/loadavg", O_RDONLY | O_CLOEXEC),
        .young = g_array_new(FALSE, FALSE, sizeof(YoungProcess)),
        .round = g_array_new(FALSE, FALSE, sizeof(pid_t)),
        .for_young = {.percent = 3, .burst_ns = 3 * NS_PER_MS},
        .for_rounds = {.percent = 1, .burst_ns = NS_PER_MS / 2},
    };
    newcomers->last_id = read_last_id(newcomers);
    return newcomers;
}

void newcomers_free(Newcomers *newcomers)
{
    fd_close(&newcomers->load_fd);
    g_array_unref(newcomers->young);
    g_array_unref(newcomers->round);
    g_free(newcomers);
}

static bool is_watched(const Watch *watch, pid_t pid)
{
    return g_hash_table_contains(watch->by_pid, GINT_TO_POINTER(pid));
}

/* Returns whether a later look may find something else. */
static bool look_at(const Newcomers *newcomers, Watch *watch, pid_t pid, bool just_born)
{
    ThreadStat stat;
    if (is_watched(watch, pid) || !proc_read_stat(pid, pid, &stat) || proc_is_other_thread(&stat))
        return false;
    /* Until its exec, a child has its parent's name. */
    if (just_born && watch->settings.selection.names && stat.flags & THREAD_FORKED_WITHOUT_EXEC)
        return true;
    bool is_orphan = watch->settings.launched && stat.parent == watch->own_files.pid;
    if (newcomers->by_parent && (is_orphan || is_watched(watch, stat.parent)))
        discovery_adopt_child(watch, pid, is_orphan);
    else if (selection_matches(&watch->settings.selection, pid, &stat) && access_check(&pid, NULL))
        discovery_adopt(watch, pid);
    return true;
}

static void note_births(Newcomers *newcomers, int64_t now_ns)
{
    pid_t last_id = read_last_id(newcomers);
    for (pid_t pid = last_id; pid > newcomers->last_id && newcomers->young->len < MOST_YOUNG; pid--)
        g_array_append_val(newcomers->young, ((YoungProcess){pid, now_ns, now_ns}));
    newcomers->last_id = last_id;
}

static void look_at_young(Newcomers *newcomers, Watch *watch)
{
    int64_t now_ns = clock_now_ns();
    for (size_t i = newcomers->young->len; i-- > 0;) {
        YoungProcess *young = &g_array_index(newcomers->young, YoungProcess, i);
        if (young->due_ns > now_ns)
            continue;
        if (!budget_allows(&newcomers->for_young, now_ns))
            return;
        int64_t age_ns = now_ns - young->born_ns;
        young->due_ns = now_ns + MAX(age_ns, FIRST_LOOK_NS);
        if (!look_at(newcomers, watch, young->pid, age_ns < FIRST_LOOK_NS) || age_ns > YOUTH_NS)
            g_array_remove_index_fast(newcomers->young, i);
        int64_t began_ns = now_ns;
        now_ns = clock_now_ns();
        budget_spend(&newcomers->for_young, began_ns, now_ns - began_ns);
    }
}

static int highest_first(const void *a, const void *b)
{
    return *(const pid_t *)b - *(const pid_t *)a;
}

/* Parents mostly have the lower ids, so one round finds a whole tree. */
static void start_round(Newcomers *newcomers)
{
    g_array_unref(newcomers->round);
    newcomers->round = proc_list_processes();
    g_array_sort(newcomers->round, highest_first);
}

static void continue_round(Newcomers *newcomers, Watch *watch)
{
    int64_t now_ns = clock_now_ns();
    if (watch->attaching || (!newcomers->round->len && now_ns >= newcomers->next_round_ns)) {
        newcomers->next_round_ns = now_ns + ROUND_PAUSE_NS;
        start_round(newcomers);
    }
    while (newcomers->round->len &&
           (watch->attaching || budget_allows(&newcomers->for_rounds, now_ns))) {
        GArray *round = newcomers->round;
        look_at(newcomers, watch, g_array_index(round, pid_t, round->len - 1), false);
        g_array_set_size(round, round->len - 1);
        int64_t began_ns = now_ns;
        now_ns = clock_now_ns();
        if (!watch->attaching)
            budget_spend(&newcomers->for_rounds, began_ns, now_ns - began_ns);
    }
}

void newcomers_adopt(Newcomers *newcomers, Watch *watch)
{
    note_births(newcomers, watch->now_ns);
    look_at_young(newcomers, watch);
    continue_round(newcomers, watch);
}
