#include "diagnose/gather/poll_wait.h"

#include "diagnose/gather/descriptor_wait.h"

#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <sys/epoll.h>

enum {
    MOST_DESCRIBED = 64,
    MOST_BESIDE_PEER = 2,
    MOST_POLLED = 1 << 20,
    MOST_EPOLL_BYTES = 16 << 20, /* some 200,000 descriptors */
};

static const char *describe(const Inquiry *inquiry, int descriptor, const char *link, bool writing)
{
    g_autofree char *key = g_strdup_printf("%d %d %d", inquiry->pid, descriptor, writing);
    const char *text = g_hash_table_lookup(inquiry->lookups->texts, key);
    if (text)
        return text;
    Wait wait = {0};
    describe_descriptor(inquiry, descriptor, link, writing, &wait);
    g_autofree char *words = wait_object_text(&wait);
    text = g_string_chunk_insert_const(inquiry->lookups->evidence->strings, words);
    wait_clear(&wait);
    g_hash_table_insert(inquiry->lookups->texts, g_steal_pointer(&key), (char *)text);
    return text;
}

/* `inode` is that of the file which is really polled, or 0 if unknown. */
static void add_polled(const Inquiry *inquiry, Wait *wait, int descriptor, bool writing,
                       uint64_t inode)
{
    if (!wait->polled_fds)
        wait->polled_fds = g_array_new(FALSE, FALSE, sizeof(int));
    g_array_append_val(wait->polled_fds, descriptor);
    if (wait->polled_fds->len > MOST_DESCRIBED) {
        wait->takes_input = true;
        return;
    }
    char link[PATH_MAX];
    proc_read_descriptor(inquiry->pid, inquiry->tid, descriptor, link, sizeof link);
    wait->takes_input |= socket_inode(link) || link[0] == '/' || descriptor == STDIN_FILENO;
    const char *number = link[0] == '/' ? NULL : strstr(link, ":[");
    uint64_t linked = number ? g_ascii_strtoull(number + 2, NULL, 10) : 0;
    Polled polled = {descriptor, writing,
                     inode && linked && inode != linked
                         ? "a descriptor that has been closed and reused"
                         : describe(inquiry, descriptor, link, writing)};
    if (!wait->polled)
        wait->polled = g_array_new(FALSE, FALSE, sizeof(Polled));
    g_array_append_val(wait->polled, polled);
}

static void name_count(const Inquiry *inquiry, Wait *wait, bool known)
{
    /* A helper's loop may serve only timers. That of the first thread is the program's. */
    wait->takes_input |= inquiry->tid == inquiry->pid;
    if (known && !wait_polled_count(wait))
        *wait = (Wait){WAIT_SLEEP, CONCERN_PARKED, wait->timeout, .verb = "sleep"};
    else if (known)
        wait_set_object(wait, "%zu descriptor%s", wait_polled_count(wait),
                        wait_polled_count(wait) > 1 ? "s" : "");
    else
        wait->noun = "descriptors";
    if (!known)
        wait->concern = CONCERN_UNKNOWN;
}

static Wait wait_on(const Inquiry *inquiry, const Polled *polled)
{
    char link[PATH_MAX];
    proc_read_descriptor(inquiry->pid, inquiry->tid, polled->number, link, sizeof link);
    Wait wait = {.concern = polled->writing ? CONCERN_HELD_UP : CONCERN_NONE};
    describe_descriptor(inquiry, polled->number, link, polled->writing, &wait);
    return wait;
}

static bool is_tcp(const Inquiry *inquiry, const Polled *polled)
{
    char link[32];
    proc_read_descriptor(inquiry->pid, inquiry->tid, polled->number, link, sizeof link);
    const Socket *socket = inquiry_socket(inquiry, link);
    return socket && socket->kind == SOCKET_TCP;
}

/* An eventfd, say, or a pipe by which the process wakes itself. */
static bool is_internal(const Inquiry *inquiry, const Wait *wait)
{
    return wait->kind == WAIT_OTHER ||
           (wait_party_count(wait) == 1 && wait_party(wait, 0)->pid == inquiry->pid);
}

/* The one descriptor that a wait is about, or NULL. A desktop program's idle loop polls a Unix
 * socket beside its means of waking up, so in such company only TCP counts. */
static const Polled *find_awaited(const Inquiry *inquiry, const Wait *wait)
{
    if (!wait->polled || wait_polled_count(wait) > 1 + MOST_BESIDE_PEER)
        return NULL;
    const Polled *polled = &g_array_index(wait->polled, Polled, 0), *awaited = polled;
    size_t peers = 0, internal = 0;
    for (size_t i = 0; wait_polled_count(wait) > 1 && i < wait_polled_count(wait); i++) {
        if (is_tcp(inquiry, &polled[i])) {
            peers++;
            awaited = &polled[i];
            continue;
        }
        Wait each = wait_on(inquiry, &polled[i]);
        internal += is_internal(inquiry, &each);
        wait_clear(&each);
    }
    return wait_polled_count(wait) == 1 || (peers == 1 && internal + 1 == wait_polled_count(wait))
               ? awaited
               : NULL;
}

/* A client polls one descriptor to wait for an answer with a timeout, so that counts as a read. */
static void narrow_to_one_descriptor(const Inquiry *inquiry, Wait *wait)
{
    const Polled *awaited = find_awaited(inquiry, wait);
    Wait single = awaited ? wait_on(inquiry, awaited) : (Wait){0};
    if (single.concern == CONCERN_NONE) {
        wait_clear(&single);
        return;
    }
    single.verb = awaited->writing ? "wait to write to" : "wait to read from";
    single.timeout = wait->timeout;
    single.conclusive = false; /* it may be waiting for an error or a hang-up instead */
    single.polled_fds = g_steal_pointer(&wait->polled_fds);
    wait_clear(wait);
    *wait = single;
}

void request_poll(Inquiry *inquiry, Peeks *peeks)
{
    size_t count = MIN((unsigned)inquiry->call.args[1], MOST_POLLED);
    if (count)
        inquiry->peeks[0] =
            inquiry_request(inquiry, peeks, inquiry->call.args[0], count * sizeof(struct pollfd));
}

void examine_poll(const Inquiry *inquiry, Wait *wait)
{
    const struct pollfd *entries = inquiry_peeked(inquiry, 0);
    for (size_t i = 0; entries && i < inquiry->peeks[0]->size / sizeof *entries; i++)
        if (entries[i].fd >= 0)
            add_polled(inquiry, wait, entries[i].fd,
                       (entries[i].events & (POLLIN | POLLOUT)) == POLLOUT, 0);
    name_count(inquiry, wait, entries || !inquiry->peeks[0]);
    narrow_to_one_descriptor(inquiry, wait);
}

static size_t select_limit(const Inquiry *inquiry)
{
    return MIN((unsigned)inquiry->call.args[0], MOST_POLLED);
}

void request_select(Inquiry *inquiry, Peeks *peeks)
{
    size_t size = (select_limit(inquiry) + CHAR_BIT - 1) / CHAR_BIT;
    for (size_t set = 0; size && set < 3; set++)
        inquiry->peeks[set] = inquiry_request(inquiry, peeks, inquiry->call.args[1 + set], size);
}

static bool is_in_set(const Inquiry *inquiry, size_t set, size_t descriptor)
{
    const uint8_t *bits = inquiry_peeked(inquiry, set);
    return bits && bits[descriptor / CHAR_BIT] >> descriptor % CHAR_BIT & 1;
}

void examine_select(const Inquiry *inquiry, Wait *wait)
{
    bool known = true;
    for (size_t set = 0; set < 3; set++)
        known &= !inquiry->peeks[set] || inquiry_peeked(inquiry, set);
    for (size_t i = 0; i < select_limit(inquiry); i++)
        if (is_in_set(inquiry, 0, i) || is_in_set(inquiry, 1, i) || is_in_set(inquiry, 2, i))
            add_polled(inquiry, wait, (int)i, is_in_set(inquiry, 1, i), 0);
    name_count(inquiry, wait, known);
    narrow_to_one_descriptor(inquiry, wait);
}

/* Its fdinfo takes a lock that a thread of the target may hold during a page fault. */
void request_epoll(Inquiry *inquiry, Peeks *peeks)
{
    g_autofree char *file = g_strdup_printf("fdinfo/%d", (int)inquiry->call.args[0]);
    inquiry->peeks[0] = peek_file(peeks, inquiry->pid, inquiry->tid, file, MOST_EPOLL_BYTES);
}

void examine_epoll(const Inquiry *inquiry, Wait *wait)
{
    const char *info = inquiry_peeked(inquiry, 0);
    for (const char *at = info; at && (at = strstr(at, "\ntfd:")); at++) {
        char line[160];
        int descriptor;
        unsigned events;
        uintmax_t inode = 0;
        *(char *)mempcpy(line, at, strnlen(at, sizeof line - 1)) = '\0';
        if (sscanf(line, " tfd: %d events: %x data: %*x pos:%*d ino:%jx", &descriptor, &events,
                   &inode) >= 2)
            add_polled(inquiry, wait, descriptor, (events & (EPOLLIN | EPOLLOUT)) == EPOLLOUT,
                       inode);
    }
    if (info && !wait_polled_count(wait))
        wait->noun = "an empty epoll set";
    else
        name_count(inquiry, wait, info);
}
