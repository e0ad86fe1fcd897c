#include "capture/channel.h"

#include "base/clock.h"
#include "capture/ring.h"

#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    STACK_LIMIT = RING_SIZE / 4 * 3, /* the rest is kept for small events */
    CHOKE_LIMIT = RING_SIZE / 8 * 7,
    BATCH_SIZE = 512 << 10,
};

struct Channel {
    Ring *ring;
    int wake_fd;
    int empty_fd; /* rung by the reader, if that is awaited */
    _Atomic bool is_awaited;
    size_t unannounced_bytes;
    Event *received;
};

/* Memory that travels behind an event, and the event's pointer to it. */
typedef struct {
    const void **pointer;
    size_t size;
} Attachment;

static Attachment attach_text(const char **text)
{
    return (Attachment){(const void **)text, *text ? strlen(*text) + 1 : 0};
}

static bool has_stack(const Event *event)
{
    return event->kind == EVENT_STACK || event->kind == EVENT_SAMPLE;
}

static size_t list_attachments(Event *event, Attachment list[static SNAPSHOT_PARTS + 4])
{
    size_t count = 0;
    if (event->kind == EVENT_STATE)
        list[count++] = attach_text(&event->state.descriptor);
    if (event->kind == EVENT_NOTE || event->kind == EVENT_METHOD)
        list[count++] = attach_text(&event->note);
    if (!has_stack(event))
        return count;

    StackEvent *stack = &event->stack;
    if (stack->walk)
        list[count++] = (Attachment){(const void **)&stack->walk, held_walk_size(stack->walk)};
    for (size_t i = 0; stack->form == STACK_COPIED && i < SNAPSHOT_PARTS; i++) {
        MemoryCopy *part = &stack->snapshot.parts[i];
        list[count++] = (Attachment){(const void **)&part->bytes, part->size};
    }
    MemoryCopy *runtime = &stack->snapshot.runtime;
    if (stack->form == STACK_COPIED)
        list[count++] = (Attachment){(const void **)&runtime->bytes, runtime->size};
    KernelCalls *calls = &stack->kernel_calls;
    list[count++] = (Attachment){(const void **)&calls->addresses, calls->count * sizeof(uint64_t)};
    list[count++] = attach_text(&stack->kernel_stack);
    return count;
}

static size_t in_whole_words(size_t size)
{
    return (size + 7) & ~(size_t)7;
}

static bool try_send(Channel *channel, Event event, size_t limit)
{
    Attachment attachments[SNAPSHOT_PARTS + 4];
    size_t count = list_attachments(&event, attachments), size = sizeof event;
    for (size_t i = 0; i < count; i++)
        size += in_whole_words(attachments[i].size);
    Event *record = ring_reserve(channel->ring, size, limit);
    if (!record)
        return false;
    char *tail = (char *)(record + 1);
    for (size_t i = 0; i < count; i++) {
        const void *source = *attachments[i].pointer;
        *attachments[i].pointer =
            attachments[i].size ? memcpy(tail, source, attachments[i].size) : "";
        tail += in_whole_words(attachments[i].size);
    }
    *record = event;
    ring_commit(channel->ring);
    channel->unannounced_bytes += size;
    return true;
}

bool channel_send(Channel *channel, const Event *event)
{
    Event small = *event;
    bool dropped = false;
    if (has_stack(event)) {
        if (try_send(channel, *event, STACK_LIMIT))
            return true;
        small.stack = (StackEvent){STACK_LOST, .mode = event->stack.mode,
                                   .stands_for_ns = event->stack.stands_for_ns};
        dropped = true;
    } else if (event->kind == EVENT_MAPS) {
        image_ref(event->code.image);
        maps_ref(event->code.maps);
        copy_plan_ref(event->code.plan);
    }
    /* Ticks cease well before the ring is full, so this waits only past 15,000 changes in one. */
    while (!try_send(channel, small, RING_SIZE))
        g_usleep(1000);
    /* Files are best opened while their process lives. */
    if (event->kind == EVENT_MAPS || event->kind == EVENT_END)
        channel_hurry(channel);
    return !dropped;
}

bool channel_is_choked(const Channel *channel)
{
    return ring_used(channel->ring) > CHOKE_LIMIT;
}

bool channel_is_half_full(const Channel *channel)
{
    return ring_used(channel->ring) > RING_SIZE / 2;
}

void channel_hurry(Channel *channel)
{
    channel->unannounced_bytes = BATCH_SIZE;
}

void channel_flush(Channel *channel)
{
    if (channel->unannounced_bytes >= BATCH_SIZE) {
        channel->unannounced_bytes = 0;
        eventfd_write(channel->wake_fd, 1);
    }
}

void channel_await_reader(Channel *channel, int64_t deadline_ns)
{
    channel->is_awaited = true;
    channel_hurry(channel);
    channel_flush(channel);
    for (int64_t left_ns;
         ring_used(channel->ring) && (left_ns = deadline_ns - clock_now_ns()) > 0;) {
        struct timespec timeout = timespec_from_ns(left_ns);
        ppoll(&(struct pollfd){channel->empty_fd, POLLIN, 0}, 1, &timeout, NULL);
        eventfd_read(channel->empty_fd, &(eventfd_t){0});
    }
    channel->is_awaited = false;
}

int channel_fd(const Channel *channel)
{
    return channel->wake_fd;
}

const Event *channel_receive(Channel *channel)
{
    Event *done = channel->received;
    if (done && done->kind == EVENT_MAPS) {
        image_unref(done->code.image);
        maps_unref(done->code.maps);
        copy_plan_unref(done->code.plan);
    }
    if (done)
        ring_consume(channel->ring);
    else
        eventfd_read(channel->wake_fd, &(eventfd_t){0});
    channel->received = ring_peek(channel->ring);
    if (!channel->received && channel->is_awaited)
        eventfd_write(channel->empty_fd, 1);
    return channel->received;
}

Channel *channel_new(void)
{
    Channel *channel = g_new0(Channel, 1);
    channel->ring = ring_new();
    channel->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    channel->empty_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return channel;
}

void channel_free(Channel *channel)
{
    while (channel_receive(channel))
        continue;
    ring_free(channel->ring);
    close(channel->wake_fd);
    close(channel->empty_fd);
    g_free(channel);
}
