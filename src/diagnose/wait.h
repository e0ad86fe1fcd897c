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
    WAIT_POLL,
    WAIT_MUTEX,
    WAIT_RWLOCK,
    WAIT_LOCK, /* of a kind that records no owner */
    WAIT_CONDITION,
    WAIT_SEMAPHORE,
    WAIT_FUTEX,
    WAIT_JOIN,
    WAIT_FILE_LOCK,
    WAIT_CHILD,
    WAIT_SLEEP,
    WAIT_SIGNAL,
    WAIT_STOPPED,
    WAIT_FROZEN,
    WAIT_KIND_COUNT,
} WaitKind;

/* What it means if the wait lasts. */
typedef enum {
    CONCERN_NONE,    /* the thread has no work */
    CONCERN_DEFERS,  /* it depends on what its parties do */
    CONCERN_HELD_UP, /* it has work that it cannot do */
    CONCERN_STUCK,   /* the same, in the kernel or a filesystem */
} Concern;

typedef enum {
    TIMEOUT_NONE,
    TIMEOUT_SET,
    TIMEOUT_UNKNOWN, /* a socket's option or an alarm could end it */
} Timeout;

typedef struct {
    pid_t pid;
    pid_t tid; /* 0 if any thread of the process will do */
    const char *name;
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
    uint64_t address; /* of a futex word, or 0 */
    int64_t sleep_ns; /* the length of a sleep, or 0 */

    const char *relation; /* "held by", or NULL if the parties are the object */
    GArray *parties;      /* of Party, or NULL */
    bool conclusive;      /* nobody but the parties can end it */
    pid_t dead_owner;     /* its id as the process knew it, or 0 */

    GArray *polled; /* of Polled, the first few; or NULL */
    size_t polled_count;
} Wait;

void wait_clear(Wait *wait);
const char *wait_kind_name(WaitKind kind);

/* Takes any bytes. */
void wait_set_object(Wait *wait, const char *format, ...) G_GNUC_PRINTF(2, 3);
size_t wait_party_count(const Wait *wait);
void wait_forget_parties(Wait *wait);

/* "waits for mutex index_lock, held by flusher (4712)", said of the thread `tid`. */
char *wait_text(const Wait *wait, pid_t tid);
/* The same without the verb. */
char *wait_object_text(const Wait *wait);
/* "wait for index_lock", said of several threads. */
char *wait_plural_text(const Wait *wait);

/* "pipe" or "eventfd", from a link such as "pipe:[123]" or "anon_inode:[eventfd]". */
char *descriptor_class(const char *link);
