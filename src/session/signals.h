/* Signals, taken from a descriptor between other work and never by a handler. */
#pragma once

#include <signal.h>
#include <stdbool.h>

typedef enum {
    SIGNAL_TO_END,
    SIGNAL_TO_STOP,
    SIGNAL_FOR_COMMAND,
} SignalMeaning;

typedef struct {
    int number;
    SignalMeaning meaning;
    bool reached_group; /* a launched program has had it too, so it must not be passed on */
} Signal;

/* Blocks them, and returns the descriptor. */
int signals_open(void);
bool signals_next(int fd, Signal *signal);

/* Lets the signal have its default effect on wcprof, now. */
void signals_obey(int number);
/* Whether wcprof is in the foreground of a terminal. */
bool signals_in_foreground(void);
