/* Carries events through the ring, and wakes the main thread in batches. */
#pragma once

#include "capture/event.h"

typedef struct Channel Channel;

Channel *channel_new(void);
void channel_free(Channel *channel);

/* Copies the event and all that it points to. Only a stack's contents are ever dropped: it then
 * arrives as STACK_LOST, and the result is false. */
bool channel_send(Channel *channel, const Event *event);
/* Whether the reader is so far behind that no more ticks should be taken. */
bool channel_is_choked(const Channel *channel);
bool channel_is_half_full(const Channel *channel);
/* Makes what has been sent urgent. */
void channel_hurry(Channel *channel);
/* Wakes the reader if enough, or something urgent, has been sent. */
void channel_flush(Channel *channel);

/* Wakes it, and waits until it has dealt with every event. */
void channel_await_reader(Channel *channel, int64_t deadline_ns);

/* Readable after a wake-up. */
int channel_fd(const Channel *channel);
/* The next event, valid until the next call; or NULL. */
const Event *channel_receive(Channel *channel);
