/* What a language runtime knows of a blocked thread's wait, which its system call does not show. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef enum {
    RUNTIME_WAIT_UNKNOWN,   /* the system call tells all */
    RUNTIME_WAIT_WORK,      /* a service thread, a pool's worker or an event loop with no work */
    RUNTIME_WAIT_LOCK,      /* it goes on once the lock is released */
    RUNTIME_WAIT_TURN,      /* for a lock that changes hands by itself, such as the GIL */
    RUNTIME_WAIT_PAUSE,     /* the runtime has stopped it; `name` says for what */
    RUNTIME_WAIT_JOIN,      /* for the holder to exit */
    RUNTIME_WAIT_RESULT,    /* for a future or a latch: it has work that it cannot finish */
    RUNTIME_WAIT_CONDITION, /* which may be for work or for anything else */
    RUNTIME_WAIT_SLEEP,
} RuntimeWaitKind;

enum {
    RUNTIME_NAME_SIZE = 160
};

typedef struct {
    RuntimeWaitKind kind;
    const char *noun;             /* static: "monitor", "the GIL"; NULL for the kind's usual one */
    char name[RUNTIME_NAME_SIZE]; /* "com.shop.Cart"; "" if there is none. Any bytes. */
    uint64_t address;             /* the same for all who wait for one lock; 0 if unknown */
    pid_t holder;                 /* a thread's id in the target's PID namespace; 0 if unknown */
    bool holder_has_exited;
    bool timed;       /* the program set a timeout; the runtime's own polling does not count */
    bool polls;       /* it is woken now and then to look at the lock, and waits even as it runs */
    bool blocks_loop; /* with any kind: an event loop called this, and serves nobody meanwhile */
    char coroutine[RUNTIME_NAME_SIZE]; /* which the loop runs, also if the thread does; or "" */
    bool is_service; /* with RUNTIME_WAIT_WORK: the runtime's own thread, such as a compiler's */
} RuntimeWait;
