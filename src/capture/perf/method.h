/* Running threads' stacks from perf events, and which threads those cannot serve. */
#pragma once

#include "capture/watch.h"

/* Opens the events if it may, and tells the reader which method runs. Without this call, that is
 * done when they are first needed. */
void perf_choose_method(Watch *watch);
/* Watched time runs between these two. */
void perf_start(Watch *watch);
void perf_halt(Watch *watch);
void perf_clear(Watch *watch);
void perf_forget_thread(WatchedThread *thread);

/* Sends the samples since the last tick, and follows forks, execs and mappings. */
void perf_start_tick(Watch *watch);
/* The same, between the starts of two ticks. */
void perf_catch_up(Watch *watch);
/* Whether that has found every new child, and all new code. */
bool perf_announces_changes(const Watch *watch);
bool perf_has_lost_records(const Watch *watch);

/* Whether this thread's running stacks come with no stop. */
bool perf_serves(WatchedThread *thread);
/* Asks for a sample of a thread that they serve as soon as it runs. Returns whether it could. */
bool perf_sample_at_once(WatchedThread *thread);
/* For each stack or marker that a stop of a running thread gave. */
void perf_note_stop(WatchedThread *thread, StackForm form);
/* If samples may have been dropped, sends the time that they would have stood for as lost. */
void perf_send_losses(WatchedThread *thread, const CpuTime *time);
/* Sees to it that the thread gets a first sample. For after its state and time. */
void perf_follow_up(WatchedThread *thread, const CpuTime *time);

/* Waits a moment for a sample of each running thread that has had none. Those that get none are
 * served no longer. `sample` looks at such a thread anew, as a tick does. */
void perf_hurry(Watch *watch, void (*sample)(WatchedThread *thread));
