/* Signals, taken from a descriptor between other work and never by a handler. */
#pragma once

#include <glib.h>
#include <signal.h>
#include <stdbool.h>

typedef enum {
    SIGNAL_TO_END,
    SIGNAL_TO_STOP,
    SIGNAL_FOR_COMMAND,
    SIGNAL_FOR_PROGRAM, /* it means nothing to wcprof */
} SignalMeaning;

typedef struct {
    int number;
    SignalMeaning meaning;
    pid_t sender;
    bool is_queued; /* by sigqueue, with this value */
    union sigval value;
} Signal;

/* Blocks them, and returns the descriptor. */
int signals_open(void);
bool signals_next(int fd, Signal *signal);

/* Lets the signal have its default effect on wcprof, now. */
void signals_obey(int number);
/* Whether wcprof is in the foreground of a terminal. */
bool signals_in_foreground(void);
