/* On the sampler thread: asks the tracer to stop threads, and sends on the stacks that it reports.
 * The tracer lets each thread go by itself, so none waits for anything here. */
#pragma once

#include "capture/watch.h"

/* A stack or a marker is sent once the tracer has answered, at the latest by the tick after that.
 * A thread that is not `running` is woken from the call in which it was just found. */
void hold_interrupt(WatchedThread *thread, bool running);
/* Lets the stops that are still on their way copy by the process's new plan. */
void hold_follow_plan(WatchedProcess *process);
/* Takes every report that has come. It costs nothing if there is none. */
void hold_serve(Watch *watch);
/* Sleeps until the timer `fd` rings, which it returns, or until a report cannot wait. */
bool hold_await(Watch *watch, int fd);
/* For when sampling halts: waits a moment for the stacks and transfers in hand. */
void hold_release_all(Watch *watch);

/* Whether the thread has been asked to stop, and not yet been let go. */
bool hold_is_held(const WatchedThread *thread);
/* For one that is about to be freed. */
void hold_forget_thread(WatchedThread *thread);

/* The calling thread must be the only one. */
void hold_init(Watch *watch);
void hold_clear(Watch *watch);
