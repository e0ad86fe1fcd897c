/* Why some processes are hung, if they are: the findings, and the place of each thread in them. */
#pragma once

#include "diagnose/evidence.h"

/* The gravest first. */
typedef enum {
    FINDING_DEADLOCK,
    FINDING_DEAD_OWNER,
    FINDING_FROZEN,
    FINDING_STOPPED,
    FINDING_CIRCULAR_WAIT, /* a deadlock but for a timeout */
    FINDING_CHAIN,
    FINDING_STUCK,
    FINDING_STARVED,
    FINDING_CONTENTION,
    FINDING_SPINNING,
    FINDING_WAITING, /* for something out of sight */
    FINDING_WORKING,
    FINDING_UNKNOWN,
    FINDING_IDLE,
    FINDING_KIND_COUNT,
} FindingKind;

typedef struct ThreadReport ThreadReport;
struct ThreadReport {
    const ThreadEvidence *seen;
    const Labels *labels; /* its ids, names and state */
    const Wait *wait;

    FindingKind trouble; /* what is wrong with the thread itself, whatever it waits for */
    bool held_up;        /* it has long had work that it cannot do */
    ThreadReport *next;  /* the thread that it waits for, if that is in the dump */
    FindingKind knot;    /* deadlock or circular wait, if that is where all its waits lead */
    FindingKind rank;    /* of the gravest finding that it is part of */
    bool principal;      /* it is one of that finding's `threads` */
};

typedef struct {
    FindingKind kind;
    char *headline;
    bool is_mild;        /* a wait for another process that may well be as intended */
    GPtrArray *details;  /* sentences on the cause */
    int64_t duration_ns; /* -1 if unknown */
    GPtrArray *threads;  /* of ThreadReport; a cycle or chain is in the order of its waits */
    GPtrArray *behind;   /* the others that wait for those */
} Finding;

typedef struct {
    const Evidence *evidence;
    GPtrArray *threads;  /* of ThreadReport, in the order of the evidence */
    GPtrArray *findings; /* the first is the verdict */
    /* Arrays of the threads of like-named processes that are in the same state, kind of wait and
     * place; the suspicious first. */
    GPtrArray *groups;
    GPtrArray *notes; /* sentences on what could not be seen */
} Diagnosis;

/* Has a report for each thread, and nothing else yet. The evidence must outlive it. */
Diagnosis *diagnosis_new(const Evidence *evidence);
void diagnosis_free(Diagnosis *diagnosis);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Diagnosis, diagnosis_free)

Finding *diagnosis_add_finding(Diagnosis *diagnosis, FindingKind kind);
/* Makes the thread one of the finding's `threads`, or one behind them. */
void finding_add_thread(Finding *finding, ThreadReport *thread, bool principal);
const char *finding_kind_name(FindingKind kind);
