/* The descriptors that wcprof was started with. They are a launched program's, so wcprof lets go
 * of them: a pipe's other end then sees it close, and a lock is free, when the program says so. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    GArray *fds;
    int lent_stderr;        /* names that pipe without holding it open; else -1 */
    int64_t stderr_seen_ns; /* when the program last had it */
} Inherited;

/* Lists them. Call it before wcprof opens any that an exec would keep. */
void inherited_init(Inherited *inherited);
void inherited_clear(Inherited *inherited);

/* Keeps standard error, and terminals. */
void inherited_release(const Inherited *inherited, bool keeps_stdout);
/* For a wcprof that has nothing to say: lets go of standard error too, if it is a pipe that the
 * program has closed. Call it now and then. */
void inherited_follow_stderr(Inherited *inherited, pid_t program);
/* Takes it back, in case there is an error to tell and its reader still listens. */
void inherited_regain_stderr(Inherited *inherited);
