/* What one thread waits for, and who can end the wait. All its strings are printable. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef enum {
    WAIT_NONE, /* it runs */
    WAIT_OTHER,
    WAIT_FILE,
    WAIT_PAGE_FAULT,
    WAIT_PIPE,
    WAIT_SOCKET,
    WAIT_TERMINAL,
    WAIT_POLL,
    WAIT_MUTEX,
    WAIT_RWLOCK,
    WAIT_LOCK, /* a runtime's, or of a kind that records no owner */
    WAIT_CONDITION,
    WAIT_SEMAPHORE,
    WAIT_FUTEX,
    WAIT_JOIN,
    WAIT_FILE_LOCK,
    WAIT_CHILD,
    WAIT_SLEEP,
    WAIT_SIGNAL,
    WAIT_PAUSE, /* by its runtime */
    WAIT_STOPPED,
    WAIT_FROZEN,
    WAIT_KIND_COUNT,
} WaitKind;

/* What it means if the wait lasts. */
typedef enum {
    CONCERN_NONE,    /* the thread waits for work */
    CONCERN_PARKED,  /* it may be for work; the rest of its process tells */
    CONCERN_UNKNOWN, /* nothing tells what it is for */
    CONCERN_DEFERS,  /* it depends on what its parties do */
    CONCERN_HELD_UP, /* it has work that it cannot do */
    CONCERN_STUCK,   /* the same, in the kernel or a filesystem */
} Concern;

typedef enum {
    TIMEOUT_NONE,
    TIMEOUT_SET,
    TIMEOUT_UNKNOWN, /* a socket's option or an alarm could end it */
} Timeout;

enum {
    UNKNOWN_THREAD = -1
};

typedef struct {
    pid_t pid;
    pid_t tid; /* 0 if any thread of the process will do */
    const char *name;
    bool is_child; /* of the waiter's process */
} Party;

typedef struct {
    int number;
    bool writing;
    const char *text;
} Polled;

typedef struct {
    WaitKind kind;
    Concern concern;
    Timeout timeout;
    const char *verb; /* in the plural: "wait for" */
    const char *noun; /* "mutex", or NULL */
    char *object;     /* "index_lock", or NULL */
    char *filesystem; /* or NULL */
    char *remark;     /* a clause to end with, or NULL */
    uint64_t address; /* of a futex word or a runtime's lock, or 0 */
    bool named;       /* the object is a lock's name, which is clear without the noun */
    int64_t age_ns;   /* if it began before the thread last ran, and is known; else 0 */
    int64_t sleep_ns; /* the length of a sleep, or 0 */

    const char *relation; /* "held by", or NULL if the parties are the object */
    GArray *parties;      /* of Party, or NULL */
    bool conclusive;      /* nobody but the parties can end it */
    bool on_own_process;  /* no owner is recorded, but it is a thread of this process */
    pid_t dead_owner;     /* its id as the process knew it, UNKNOWN_THREAD, or 0 */
    bool across_fork;     /* that owner was left behind in the parent */

    bool takes_input; /* work from outside the process would arrive here */
    bool is_service;  /* it is an idle thread of a runtime's own */
    bool blocks_loop; /* an event loop serves nobody meanwhile */
    bool wakes_often; /* its runtime polls, so the time since it last ran is not the wait's age */

    GArray *polled;     /* of Polled, the first few; or NULL */
    GArray *polled_fds; /* of int, all of them; NULL unless it is a poll whose set is known */
} Wait;

void wait_clear(Wait *wait);
const char *wait_kind_name(WaitKind kind);

/* Takes any bytes. */
void wait_set_object(Wait *wait, const char *format, ...) G_GNUC_PRINTF(2, 3);
size_t wait_party_count(const Wait *wait);
const Party *wait_party(const Wait *wait, size_t index);
size_t wait_polled_count(const Wait *wait);
bool wait_kind_is_lock(WaitKind kind);
void wait_forget_parties(Wait *wait);

/* "waits for mutex index_lock, held by flusher (4712)", said of the thread `tid`. */
char *wait_text(const Wait *wait, pid_t tid);
/* The same without the verb. */
char *wait_object_text(const Wait *wait);
/* "wait for index_lock", said of several threads. */
char *wait_plural_text(const Wait *wait);

/* "pipe" or "eventfd", from a link such as "pipe:[123]" or "anon_inode:[eventfd]". */
char *descriptor_class(const char *link);
