/* From a blocked thread's system call to its Wait. There is a pair of functions for each form of
 * call: one asks for the memory that the arguments point to, the other reads it once it is there.
 */
#pragma once

#include "diagnose/calls.h"
#include "diagnose/scene.h"
#include "isolate/peek.h"

typedef struct {
    Scene *scene;
    Process *process;
    const TrackedThread *thread;
    pid_t pid, tid;
    Syscall call; /* as it was before any restart */
    CallForm form;
    const Peek *peeks[3]; /* NULL where nothing was asked for */
} Inquiry;

Inquiry inquiry_begin(Scene *scene, const TrackedThread *thread, Peeks *peeks);
Wait inquiry_conclude(const Inquiry *inquiry);

/* A lock's owner counts only if it is the same at a second reading: else an owner that unlocked
 * and exited just after the first would pass for dead. */
const Peek *futex_request_word(const Inquiry *inquiry, Peeks *peeks);
bool futex_has_same_owner(const Inquiry *inquiry, const Peek *again);

/* The rest is shared by the files of examiners. */

typedef void Requester(Inquiry *inquiry, Peeks *peeks);
typedef void Examiner(const Inquiry *inquiry, Wait *wait);

Requester request_futex, request_path, request_file_lock, request_poll, request_select,
    request_epoll;
Examiner examine_futex, examine_descriptor, examine_path, examine_page_fault, examine_file_lock,
    examine_poll, examine_select, examine_epoll;

/* Fills in the object, and the parties at the other end of a pipe or socket. */
void describe_descriptor(const Inquiry *inquiry, int descriptor, const char *link, bool writing,
                         Wait *wait);
/* Whether the kernel function that the thread waits in matches a regular expression. */
bool waits_in(const Inquiry *inquiry, const char *pattern);
/* Whether the thread waits for a filesystem, rather than for a device or another process. */
bool waits_for_storage(const Inquiry *inquiry);

static inline const Peek *request_memory(const Inquiry *inquiry, Peeks *peeks, uint64_t address,
                                         size_t size)
{
    return address ? peek_memory(peeks, inquiry->pid, inquiry->tid, address, size) : NULL;
}

static inline const void *peeked(const Inquiry *inquiry, size_t index)
{
    return inquiry->peeks[index] ? inquiry->peeks[index]->bytes : NULL;
}

static inline char *read_fdinfo(pid_t pid, pid_t tid, int descriptor)
{
    g_autofree char *name = g_strdup_printf("fdinfo/%d", descriptor);
    return proc_read(pid, tid, name, NULL);
}
