/* A held thread waits for the tracer, so the tracer should wait for nobody, not even the sampler.
 * Where it may, it takes a real-time priority, but loses that if it goes for long without a sleep.
 */
#pragma once

/* For the calling thread. */
void priority_take(void);
/* Before a sleep. It costs nothing unless the priority was lost. */
void priority_regain(void);
