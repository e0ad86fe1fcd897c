/* The pipeline that every live command uses: the targets, the sampler, the tracker, and the main
 * thread's event loop, which also takes the signals. */
#pragma once

#include "session/hints.h"
#include "session/options.h"
#include "timeline/tally.h"

#include <event2/event.h>

typedef struct Session Session;

enum {
    EXIT_BY_SIGNAL = 256 /* plus the number of the signal that ended a launched program */
};

/* Checks that the processes can be profiled, or forks for the program. The program and
 * sampling start with session_run, unless the session is paused. The options must outlive it. */
Session *session_open(const Options *options, GError **error);
/* Waits for a launched program, and returns its exit status; else 0. Frees the session. */
int session_close(Session *session);

/* For a command's own timers and descriptors. */
struct event_base *session_loop(Session *session);
Tracker *session_tracker(Session *session);
Symbolizer *session_symbolizer(Session *session);
const Hints *session_hints(const Session *session);
/* The first target's id, or 0 for a selection; a short name; and a phrase for all the targets,
 * which holds arguments only with --args. Both strings are printable. */
pid_t session_pid(const Session *session);
const char *session_name(const Session *session);
const char *session_command(const Session *session);
/* Sentences on processes that were left out; NULL-terminated. */
const char *const *session_notes(const Session *session);

/* Calls `handler` from the loop for SIGUSR1, SIGUSR2, or SIGWINCH; for SIGTSTP just before
 * wcprof stops, and for SIGCONT just after. */
void session_on_signal(Session *session, int signal, void (*handler)(void *), void *context);
/* Calls `handler` from the loop once, or again and again. */
void session_after(Session *session, int64_t ns, void (*handler)(void *), void *context);
void session_every(Session *session, int64_t ns, void (*handler)(void *), void *context);

/* Runs the loop until -d, Ctrl-C, SIGTERM, SIGHUP, session_quit or the targets' exit, and then
 * ends sampling. With a duration of 0 it takes one look at each thread.
 * Fails only if the program cannot be launched. */
bool session_run(Session *session, GError **error);
void session_quit(Session *session);
/* Whether Ctrl-C, SIGTERM or the like has come. */
bool session_was_interrupted(const Session *session);
bool session_targets_have_exited(Session *session);

/* Time spent paused is not watched: it is in no span and no duration. */
void session_set_paused(Session *session, bool paused);
bool session_is_paused(const Session *session);

/* Brings the tracker up to the latest tick; the loop does so about ten times a second. */
void session_catch_up(Session *session);
/* Call it as a new profile begins, so that those before it have not used up its `wait` labels. */
void session_begin_profile(Session *session);
/* The tally's profile up to the latest tick, with the session's command. */
Profile *session_profile(Session *session, Tally *tally);
