/* What the examiners of one blocked thread work with. Each form of system call has a pair of
 * functions: one asks for the memory that the arguments point to, and the other reads it, once it
 * is there, to refine the Wait. */
#pragma once

#include "arch/syscalls.h"
#include "diagnose/gather/lookups.h"
#include "isolate/peek.h"

typedef struct {
    Lookups *lookups;
    ProcessCache *cache;
    const ProcessEvidence *process;
    const TrackedThread *thread;
    pid_t pid, tid;
    Syscall call; /* as it was before any restart */
    CallForm form;
    const Activity *activity;
    const Peek *peeks[3]; /* NULL where nothing was asked for */
} Inquiry;

typedef void Requester(Inquiry *inquiry, Peeks *peeks);
typedef void Examiner(const Inquiry *inquiry, Wait *wait);

/* NULL for the address 0. */
const Peek *inquiry_request(const Inquiry *inquiry, Peeks *peeks, uint64_t address, size_t size);
const void *inquiry_peeked(const Inquiry *inquiry, size_t index);

/* Naming the same process twice in a row does nothing. */
void inquiry_add_party(const Inquiry *inquiry, Wait *wait, pid_t pid, pid_t tid);
/* For a wait of which only the system call is known. */
Examiner examine_other;

/* Whether a kernel function that the thread waits in matches a regular expression. */
bool inquiry_waits_in(const Inquiry *inquiry, const char *pattern);
/* Whether it waits for a filesystem, rather than for a device or another process. `served` says
 * that its file is on a network or FUSE, which decides it if the kernel does not tell. */
bool inquiry_waits_for_storage(const Inquiry *inquiry, bool served);

/* The caller frees it. */
char *read_fdinfo(pid_t pid, pid_t tid, int descriptor);
