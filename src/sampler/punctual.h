/* On a shared CPU, an ordinary thread tends to wake only once the target blocks, which would hide
 * most of the target's running time. */
#pragma once

/* Asks the scheduler to run the calling thread as soon as it wakes. */
void punctual_request(void);
