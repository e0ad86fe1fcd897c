/* On a shared CPU, an ordinary thread tends to wake only once the target blocks, which would hide
 * most of the target's running time. These calls concern the calling thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    bool wants_real_time, is_real_time;
    bool may_move;
    int64_t next_move_ns;
} Punctuality;

/* Finds how the scheduler can be made to run the thread as soon as it wakes. */
Punctuality punctual_request(int64_t period_ns);
/* A real-time priority is only for waking and for short ticks: long work must share its CPU. */
void punctual_set_urgent(Punctuality *punctuality, bool urgent);
/* A real-time thread wakes on its last CPU even if another is idle. So where that CPU is a running
 * target's, the sampler now and then sleeps as an ordinary thread. */
void punctual_note_running(Punctuality *punctuality, int cpu, int64_t now_ns);
void punctual_prepare_sleep(Punctuality *punctuality);
