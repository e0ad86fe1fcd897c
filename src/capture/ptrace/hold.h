/* Takes the stack of a thread by stopping it: seize, interrupt, copy, repair, detach.
 * A thread is never waited for, and a stopped one is released before any other work. */
#pragma once

#include "capture/watch.h"

/* Asks the thread to stop. Its stack is sent when it does. Returns false if it cannot be asked. */
bool hold_interrupt(WatchedThread *thread);
void hold_start_tick(Watch *watch);
/* Serves every thread that has stopped or died. */
void hold_serve(Watch *watch);
/* The same, but only if some microseconds have passed: for use between other work. */
void hold_serve_soon(Watch *watch);
/* Whether a thread can be expected to stop soon. */
bool hold_expects_stop(const Watch *watch);
/* For when the tracer thread is about to exit, which releases them all. */
void hold_forget_all(Watch *watch);
