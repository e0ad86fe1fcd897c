#include "session/queued_stream.h"

#include "base/clock.h"
#include "base/interrupt.h"

#include <errno.h>
#include <event2/buffer.h>
#include <glib.h>
#include <limits.h>
#include <poll.h>

enum {
    MOST_QUEUED = 32 << 20,
    POLL_MS = 50,
};

static const int64_t PATIENCE_IF_INTERRUPTED_NS = NS_PER_S / 2;

struct QueuedStream {
    int fd;
    FILE *file;
    struct evbuffer *queue;
    int64_t patience_ns, stalled_since_ns;
    int failure; /* an errno, or 0 */
};

static size_t queued_size(const QueuedStream *stream)
{
    return stream->failure ? 0 : evbuffer_get_length(stream->queue);
}

static short await_room(const QueuedStream *stream, int timeout_ms)
{
    struct pollfd room = {stream->fd, POLLOUT, 0};
    poll(&room, 1, timeout_ms);
    return room.revents;
}

/* A pipe that has any room takes PIPE_BUF bytes without blocking. */
static void send_ready(QueuedStream *stream)
{
    while (queued_size(stream) && await_room(stream, 0)) {
        if (evbuffer_write_atmost(stream->queue, stream->fd, PIPE_BUF) <= 0) {
            stream->failure = errno == EAGAIN || errno == EINTR ? 0 : errno;
            return;
        }
        stream->stalled_since_ns = clock_now_ns();
    }
}

static bool send_down_to(QueuedStream *stream, size_t size)
{
    int64_t began_ns = clock_now_ns();
    for (send_ready(stream); queued_size(stream) > size; send_ready(stream)) {
        int64_t now_ns = clock_now_ns();
        if (now_ns - stream->stalled_since_ns > stream->patience_ns ||
            (now_ns - began_ns > PATIENCE_IF_INTERRUPTED_NS && user_has_interrupted()))
            stream->failure = ETIMEDOUT;
        else
            await_room(stream, POLL_MS);
    }
    if (stream->failure) {
        evbuffer_drain(stream->queue, SIZE_MAX);
        errno = stream->failure;
    }
    return !stream->failure;
}

static ssize_t on_write(void *data, const char *bytes, size_t size)
{
    QueuedStream *stream = data;
    if (!queued_size(stream))
        stream->stalled_since_ns = clock_now_ns();
    evbuffer_add(stream->queue, bytes, size);
    return send_down_to(stream, MOST_QUEUED) ? (ssize_t)size : 0;
}

QueuedStream *queued_stream_new(int fd, int patience_s)
{
    QueuedStream *stream = g_new(QueuedStream, 1);
    *stream = (QueuedStream){
        .fd = fd,
        .file = fopencookie(stream, "w", (cookie_io_functions_t){.write = on_write}),
        .queue = evbuffer_new(),
        .patience_ns = patience_s * NS_PER_S,
    };
    return stream;
}

void queued_stream_free(QueuedStream *stream)
{
    stream->failure = EBADF;
    fclose(stream->file);
    evbuffer_free(stream->queue);
    g_free(stream);
}

FILE *queued_stream_file(const QueuedStream *stream)
{
    return stream->file;
}

bool queued_stream_pump(QueuedStream *stream)
{
    send_ready(stream);
    return !stream->failure && !queued_stream_has_lost_reader(stream);
}

bool queued_stream_has_lost_reader(const QueuedStream *stream)
{
    return await_room(stream, 0) & (POLLERR | POLLHUP);
}

bool queued_stream_finish(QueuedStream *stream)
{
    fflush(stream->file);
    return send_down_to(stream, 0);
}
