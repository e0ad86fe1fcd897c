#include "report/findings.h"

#include "analysis/ranking.h"
#include "base/clock.h"
#include "profile/pool.h"
#include "report/phrases.h"

enum {
    WAIT_WIDTH = 40,
    STALL_FRAMES = 3,
    LEAST_SHARE = 100, /* a holder is named if it cost a hundredth of the recording */
};

static GroupKey key_lock_and_holder(const Sample *sample)
{
    const Labels *labels = &sample->labels;
    return GROUP_KEY(labels->holder, *labels->holder ? labels->wait : NULL, 0, 0);
}

/* "main", "worker-* (15 threads)" or "3 threads". */
static char *phrase_waiters(const Group *wait)
{
    g_autoptr(GPtrArray) threads = samples_group(wait->samples, key_thread);
    const char *first = wait->heaviest->labels.thread;
    g_autofree char *pool = pool_name(first);
    for (guint i = 0; i < threads->len; i++) {
        g_autofree char *other = pool_name(((Group *)threads->pdata[i])->heaviest->labels.thread);
        if (strcmp(pool, other) != 0)
            return g_strdup_printf("%u threads", threads->len);
    }
    return threads->len > 1 ? g_strdup_printf("%s (%u threads)", pool, threads->len)
                            : g_strdup(first);
}

void findings_holders(const Profile *profile, unsigned most, GString *text)
{
    g_autoptr(GPtrArray) waits = samples_group(profile->samples, key_lock_and_holder);
    for (guint i = 0; i < waits->len && most; i++) {
        const Group *wait = waits->pdata[i];
        const Labels *labels = &wait->heaviest->labels;
        if (!*labels->holder || wait->wall_ns < profile->facts.duration_ns / LEAST_SHARE)
            continue;
        g_autofree char *waiters = phrase_waiters(wait);
        g_autofree char *lock = phrase_shortened(labels->wait, WAIT_WIDTH);
        g_autofree char *holder = phrase_shortened(labels->holder, WAIT_WIDTH);
        g_string_append_printf(text, "%s waited %s for %s while %s held it.\n", waiters,
                               text_duration(wait->wall_ns).text, *lock ? lock : "a lock", holder);
        most--;
    }
}

char *phrase_stall(const Stall *stall)
{
    const Labels *labels = &stall->sample.labels;
    g_autofree char *wait = phrase_wait(labels), *doing = phrase_shortened(wait, 2 * WAIT_WIDTH);
    g_autofree char *place = phrase_place(stall->sample.stack, STALL_FRAMES);
    return g_strconcat(doing, " at ", place, *labels->holder ? "; held by " : NULL, labels->holder,
                       NULL);
}

/* In local time, with the day if the recording has several. */
static char *phrase_moment(const RecordingFacts *facts, int64_t unix_ns)
{
    g_autoptr(GDateTime) moment = g_date_time_new_from_unix_local(unix_ns / NS_PER_S);
    bool is_long = facts->duration_ns > 12 * (3600 * NS_PER_S);
    g_autofree char *clock = g_date_time_format(moment, is_long ? "%F %T" : "%T");
    return g_strdup_printf("%s.%d", clock, (int)(unix_ns % NS_PER_S / (NS_PER_S / 10)));
}

char *phrase_stall_time(const Profile *profile, const Stall *stall)
{
    g_autofree char *moment = phrase_moment(&profile->facts, stall->start_unix_ns);
    g_autofree char *thread = phrase_split(&stall->sample.labels, SPLIT_THREAD);
    int64_t after_ns = MAX(stall->start_unix_ns - profile->facts.start_unix_ns, 0);
    return g_strdup_printf("%s%s at %s (+%s), %s", text_duration(stall->sample.wall_ns).text,
                           stall->unfinished ? " or more" : "", moment, phrase_time(after_ns).text,
                           thread);
}

void findings_stalls(const Profile *profile, unsigned most, GString *text)
{
    const GArray *stalls = profile->stalls;
    int64_t count = MAX(profile->facts.stalls, stalls->len);
    if (count > most && stalls->len)
        g_string_append_printf(text, "Longest stalls, of %" G_GINT64_FORMAT ":\n", count);
    else if (stalls->len)
        g_string_append(text, "Stalls:\n");
    for (guint i = 0; i < MIN(stalls->len, most); i++) {
        const Stall *stall = &g_array_index(stalls, Stall, i);
        g_autofree char *when = phrase_stall_time(profile, stall), *what = phrase_stall(stall);
        g_string_append_printf(text, "  %s: %s\n", when, what);
    }
}

void findings_lifetimes(const Profile *profile, GString *text)
{
    const GArray *lifetimes = profile->lifetimes;
    if (lifetimes->len)
        g_string_append_printf(text, "Longest processes\n%9s %9s %8s\n", "start", "length", "pid");
    for (guint i = 0; i < lifetimes->len; i++) {
        const Lifetime *life = &g_array_index(lifetimes, Lifetime, i);
        g_string_append_printf(text, "%9s %9s %8d  %s\n", phrase_time(life->start_ns).text,
                               text_duration(life->wall_ns).text, life->pid, life->name);
    }
}
