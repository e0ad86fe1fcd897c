#include "timeline/home.h"

#include "base/clock.h"

#include <glib.h>
#include <math.h>

enum {
    RARE = 8,    /* a wait is rare if another has this many times its visits */
    UNUSUAL = 8, /* times the median trip */
    LEAST_TRIPS = 8,
    MOST_VISITS = 1000, /* then all counts are halved, so that a thread can change its habits */
};

static const int64_t MEMORY_NS = 5 * NS_PER_S;
static const double CHANCE = 1e-6;

Idling idling_of_syscall(const char *name)
{
    static const struct {
        const char *prefix;
        Idling idling;
    } calls[] = {
        {"epoll", IDLING_EVENTS},
        {"accept", IDLING_EVENTS},
        {"pause", IDLING_EVENTS},
        {"rt_sig", IDLING_EVENTS},
        {"msgrcv", IDLING_EVENTS},
        {"mq_timedreceive", IDLING_EVENTS},
        {"futex", IDLING_CONDITION},
        {"poll", IDLING_OFTEN},
        {"ppoll", IDLING_OFTEN},
        {"select", IDLING_OFTEN},
        {"pselect", IDLING_OFTEN},
        {"io_", IDLING_OFTEN},
        {"read", IDLING_MAYBE},
        {"recv", IDLING_MAYBE},
        {"splice", IDLING_MAYBE},
        {"sem", IDLING_MAYBE},
        {"nanosleep", IDLING_MAYBE},
        {"clock_nanosleep", IDLING_MAYBE},
        {"restart_syscall", IDLING_MAYBE},
        {"ioctl", IDLING_MAYBE},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(calls); i++)
        if (g_str_has_prefix(name, calls[i].prefix))
            return calls[i].idling;
    return IDLING_NEVER;
}

const KnownWait *home_find_wait(const Home *home, unsigned key)
{
    for (const KnownWait *wait = home->waits; wait < home->waits + KNOWN_WAITS; wait++)
        if (wait->visits && wait->key == key)
            return wait;
    return NULL;
}

void home_visit(Home *home, KnownWait wait)
{
    KnownWait *known = (KnownWait *)home_find_wait(home, wait.key);
    if (!known) {
        known = home->waits;
        for (KnownWait *each = home->waits; each < home->waits + KNOWN_WAITS; each++)
            known = each->visits < known->visits ? each : known;
        *known = wait;
        known->visits = 0;
    }
    if (++known->visits > MOST_VISITS)
        for (size_t i = 0; i < KNOWN_WAITS; i++)
            home->waits[i].visits /= 2;
}

/* A loop waits nearer to the stack's root than the work that it calls. */
static bool outranks(const KnownWait *usual, const KnownWait *wait, bool wait_is_rare)
{
    if (usual->idling < wait->idling || usual->depth > wait->depth)
        return false;
    return usual->depth < wait->depth || usual->idling > wait->idling || wait_is_rare;
}

bool home_includes(const Home *home, unsigned key)
{
    const KnownWait *wait = home_find_wait(home, key);
    if (!wait || wait->idling == IDLING_NEVER || wait->idling == IDLING_CONDITION)
        return wait && wait->idling == IDLING_CONDITION;
    unsigned most = 0;
    for (size_t i = 0; i < KNOWN_WAITS; i++)
        most = MAX(most, home->waits[i].idling ? home->waits[i].visits : 0);
    for (const KnownWait *usual = home->waits; usual < home->waits + KNOWN_WAITS; usual++)
        if (usual->visits * RARE > most && outranks(usual, wait, wait->visits * RARE <= most))
            return false;
    return true;
}

static void forget_the_old(Home *home)
{
    double kept = (double)MEMORY_NS / (double)(home->home_ns + home->away_ns);
    if (kept >= 1)
        return;
    home->home_ns = (int64_t)(kept * (double)home->home_ns);
    home->away_ns = (int64_t)(kept * (double)home->away_ns);
}

void home_add_stay(Home *home, int64_t ns)
{
    home->home_ns += ns;
    forget_the_old(home);
}

void home_add_trip(Home *home, int64_t ns)
{
    home->trips_ns[home->trips++ % KNOWN_TRIPS] = ns;
    home->away_ns += ns;
    forget_the_old(home);
}

bool home_rules_out_chance(const Home *home, int64_t away_ns, int64_t ticks)
{
    double away = (double)(home->away_ns + away_ns);
    return pow(away / (away + (double)home->home_ns), (double)ticks) < CHANCE;
}

bool home_finds_unusual(const Home *home, int64_t away_ns)
{
    unsigned known = MIN(home->trips, KNOWN_TRIPS), short_ones = 0;
    for (unsigned i = 0; i < known; i++)
        short_ones += home->trips_ns[i] <= away_ns / UNUSUAL;
    return known >= LEAST_TRIPS && short_ones > known / 2;
}
