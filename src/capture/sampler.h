/* The sampler thread, as the main thread sees it. It only copies, and all that it
 * learns comes back as events. It blocks in no call that wcprof's exit cannot end. */
#pragma once

#include "capture/event.h"
#include "capture/settings.h"

typedef struct Sampler Sampler;

/* It starts out halted. The calling thread must be the only one, and keep SIGCHLD blocked. */
Sampler *sampler_new(const SamplerSettings *settings);
/* It must be halted. */
void sampler_free(Sampler *sampler);

/* Starts or resumes watched time. Returns false while it has yet to finish an earlier halt. */
bool sampler_start(Sampler *sampler);
/* Asks the thread to release all that it holds and exit, and waits for that at most `patience_ns`.
 * Returns whether it is halted; it may be stuck behind a hung target, or need room for events. */
bool sampler_halt(Sampler *sampler, int64_t patience_ns);

/* Call it now and then. If a read of some process has got stuck, as it does behind a dead mount,
 * another thread takes over, and leaves that process's memory alone until the read returns. */
void sampler_replace_if_stuck(Sampler *sampler);

/* On an overloaded machine it takes fewer ticks, since all that it uses is taken from others. */
void sampler_note_overload(Sampler *sampler, bool is_overloaded);

/* 0 unless its thread exists. */
pid_t sampler_tid(const Sampler *sampler);

/* Readable when events should be taken without delay. */
int sampler_fd(const Sampler *sampler);
/* The next event, valid until the next call; or NULL. */
const Event *sampler_next_event(Sampler *sampler);
