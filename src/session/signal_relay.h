/* Passes wcprof's signals on to a launched program, unless the program has had them too.
 *
 * Nothing in a signal says whether it went to a process or to its whole group. So a small child,
 * the witness, sits in the group and is asked whether it got the same one. */
#pragma once

#include "session/signals.h"

typedef struct {
    pid_t program, witness;
    int fd;
    unsigned questions;
    GArray *unmatched; /* of Signal: seen by the witness, and not yet read by wcprof */
} SignalRelay;

/* `argv` is the program's. Without a witness, as at a limit on processes, it fails. */
bool signal_relay_start(SignalRelay *relay, pid_t program, char **argv, GError **error);
/* Does nothing to one that is all zeros. */
void signal_relay_clear(SignalRelay *relay);

/* Ask once for each signal. */
bool signal_relay_went_to_group(SignalRelay *relay, const Signal *signal);
void signal_relay_pass_on(const SignalRelay *relay, const Signal *signal, bool went_to_group);
