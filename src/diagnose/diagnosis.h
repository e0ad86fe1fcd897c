/* Why some processes are hung, if they are: the findings, and then every thread.
 * The tracker that it was made from must outlive it, and must not be followed meanwhile. */
#pragma once

#include "diagnose/activity.h"
#include "diagnose/scene.h"

/* The gravest first. */
typedef enum {
    FINDING_DEADLOCK,
    FINDING_DEAD_OWNER,
    FINDING_FROZEN,
    FINDING_STOPPED,
    FINDING_CIRCULAR_WAIT, /* a deadlock but for a timeout */
    FINDING_CHAIN,
    FINDING_STUCK,
    FINDING_SPINNING,
    FINDING_WAITING, /* for something out of sight */
    FINDING_WORKING,
    FINDING_IDLE,
    FINDING_KIND_COUNT,
} FindingKind;

typedef struct ThreadReport ThreadReport;
struct ThreadReport {
    const TrackedThread *sampled;
    Process *process;
    Wait wait;
    int64_t blocked_ns; /* since it last ran; -1 if it runs or that is unknown */
    Activity activity;

    ThreadReport *next; /* the thread that it waits for, if that is in the dump */
    FindingKind knot;   /* deadlock or circular wait, if that is where all its waits lead */
    FindingKind rank;   /* of the finding that it is part of */
    bool principal;     /* it is one of that finding's `threads` */
};

typedef struct {
    FindingKind kind;
    char *headline;
    int64_t duration_ns; /* -1 if unknown */
    GPtrArray *threads;  /* of ThreadReport; a cycle or chain is in the order of its waits */
    GPtrArray *behind;   /* the others that wait for those */
} Finding;

/* Threads of like-named processes that are in the same state, kind of wait and place. */
typedef struct {
    GPtrArray *threads;
    char **kernel_stack; /* leaf first; NULL without privilege */
    char *wchan;         /* or NULL */
} ThreadGroup;

typedef struct {
    Scene *scene;
    int64_t watched_ns;  /* 0 for a single look */
    GPtrArray *threads;  /* of ThreadReport, by process and id */
    GPtrArray *findings; /* never empty; the first is the verdict */
    GPtrArray *groups;   /* the suspicious first */
    GPtrArray *notes;    /* sentences on what could not be seen */
} Diagnosis;

/* For when sampling has just ended, with at least one thread alive. */
Diagnosis *diagnosis_make(Tracker *tracker, Symbolizer *symbolizer, const ActivityLog *log,
                          int64_t watched_ns);
void diagnosis_free(Diagnosis *diagnosis);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Diagnosis, diagnosis_free)

const char *finding_kind_name(FindingKind kind);

/* The steps after each thread has its wait. */
void diagnosis_look_again(Diagnosis *diagnosis);
void diagnosis_link_waits(Diagnosis *diagnosis);
void diagnosis_judge(Diagnosis *diagnosis);
void diagnosis_group_threads(Diagnosis *diagnosis);

/* What is wrong with a thread itself, whatever it waits for; else working or idle. */
FindingKind thread_trouble(const ThreadReport *thread);
/* Whether it has been blocked for longer than a healthy wait usually takes. */
bool thread_has_waited_long(const ThreadReport *thread);
const char *finding_title(FindingKind kind, WaitKind root_wait);
char *finding_headline(const Finding *finding, const Diagnosis *diagnosis);
