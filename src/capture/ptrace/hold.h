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
/* Sleeps until the timer `fd` rings, which it returns, or until it has served a thread. */
bool hold_await(Watch *watch, int fd);
/* For when sampling halts. */
void hold_release_all(Watch *watch);

/* Whether the thread has been asked to stop, and not yet been let go. */
bool hold_is_held(const WatchedThread *thread);
/* For one that is about to be freed. */
void hold_forget_thread(WatchedThread *thread);

void hold_init(Watch *watch);
void hold_clear(Watch *watch);
