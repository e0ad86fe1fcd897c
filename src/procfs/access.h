/* Whether wcprof may profile a process and, if not, why and what would cure it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    pid_t pid;
    const char *name; /* printable */
    bool exists, is_zombie, is_kernel_thread, is_wcprof, is_32_bit;
    bool is_hidden;   /* it lives, but /proc shows nothing of it */
    bool readable;    /* the kernel lets us see its registers and memory */
    bool has_our_ids; /* all its user and group ids are ours */
    bool is_dumpable;
    bool has_more_capabilities;
    bool we_are_root, we_have_capability; /* CAP_SYS_PTRACE */
    bool files_are_closed; /* by their mode, and no capability of ours overrides that */
    int yama_scope;        /* 0 without Yama */
} AccessFacts;

/* Fails with the cause and the cure, unless the facts allow profiling. */
bool access_judge(const AccessFacts *facts, GError **error);

/* Gathers the facts and judges them. If *pid is a thread's id, it becomes its process's. */
bool access_check(pid_t *pid, GError **error);

/* Fails unless /proc is that of wcprof's own PID namespace, and there are descriptors to read it.
 */
bool access_check_proc(GError **error);
/* Whether /proc leaves out processes that live. */
bool access_is_limited_by_hidepid(void);
