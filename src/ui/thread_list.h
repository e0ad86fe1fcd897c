/* What the live view lists: the threads and the places of the last seconds. */
#pragma once

#include "analysis/thread_set.h"
#include "timeline/tracker.h"

/* The first orders are the ThreadStates: most time in that state first. */
enum {
    ORDER_NAME = STATE_COUNT,
    ORDER_TID,
    ORDER_INTEREST, /* the summary's, with idle threads last */
    ORDER_COUNT,
};

typedef struct {
    int order;
    bool unfolded; /* a row for each thread, even for idle ones of one pool */
    bool hide_idle;
    const char *search; /* a part of a thread's name, its id, or a glob; "" for all */
} ListChoice;

typedef struct {
    const Profile *profile;
    GPtrArray *samples; /* those of the chosen threads */
    GPtrArray *sets;    /* in the chosen order */
    GHashTable *live;   /* the Labels of each thread now, by id */
    GHashTable *idle;   /* a set of the idle threads' samples */
    int order;
} ThreadList;

/* `live` holds the TrackedThreads. They and the profile must outlive the list. */
ThreadList *thread_list_new(const Profile *profile, const GPtrArray *live,
                            const ListChoice *choice);
void thread_list_free(ThreadList *list);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ThreadList, thread_list_free)

/* What one of the set's threads is doing now; NULL if all have exited. */
const Labels *thread_list_now(const ThreadList *list, const ThreadSet *set);
/* The Groups of each place and wait, in the chosen order. */
GPtrArray *thread_list_places(const ThreadList *list);
