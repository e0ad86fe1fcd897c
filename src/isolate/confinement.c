#include "isolate/confinement.h"

#include "arch/arch.h"
#include "procfs/maps.h"
#include "procfs/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define OWN_ARCH (ELF_MACHINE | __AUDIT_ARCH_64BIT | __AUDIT_ARCH_LE)

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define UNLESS(value, skipped) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, skipped)
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)
#define ALLOW(call) UNLESS(SYS_##call, 1), RETURN(SECCOMP_RET_ALLOW)
#define REFUSE (SECCOMP_RET_ERRNO | EPERM)
#define SKIP_AND_RETURN_0 SECCOMP_RET_ERRNO

enum {
    NOBODY = 65534
};

/* The C library's wrappers would signal threads that only the parent has. */
static bool drop_privileges(void)
{
    /* These fail for all but root, and for root in some containers. */
    syscall(SYS_setgroups, 0, NULL);
    syscall(SYS_setresgid, NOBODY, NOBODY, NOBODY);
    syscall(SYS_setresuid, NOBODY, NOBODY, NOBODY);
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    return !syscall(SYS_capset, &header, none) && !prctl(PR_SET_DUMPABLE, 0) &&
           !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
           !prctl(PR_SET_PDEATHSIG, SIGKILL); /* a change of user clears it */
}

static bool unmap_shared_memory(void)
{
    char *text;
    if (!g_file_get_contents("/proc/self/maps", &text, NULL, NULL))
        return false;
    g_autoptr(Maps) maps = maps_parse(text);
    for (const Mapping *each = maps->mappings; each < maps->mappings + maps->count; each++)
        if (each->shared && each->writable)
            munmap((void *)each->start, each->end - each->start);
    return true;
}

static void lower_limit(int resource, uint64_t most)
{
    struct rlimit limit;
    getrlimit(resource, &limit);
    limit.rlim_cur = limit.rlim_max = MIN(limit.rlim_cur, most);
    setrlimit(resource, &limit);
}

static bool limit_memory(uint64_t more)
{
    g_autofree char *status = NULL;
    if (!g_file_get_contents("/proc/self/status", &status, NULL, NULL))
        return false;
    lower_limit(RLIMIT_DATA, (uint64_t)proc_field_number(status, "VmData", 10) * 1024 + more);
    lower_limit(RLIMIT_FSIZE, more);
    lower_limit(RLIMIT_NOFILE, 16);
    lower_limit(RLIMIT_CORE, 0);
    return true;
}

static bool filter_system_calls(void)
{
    struct sock_filter rules[] = {
        LOAD(arch),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, OWN_ARCH, 1, 0),
        RETURN(SECCOMP_RET_KILL_PROCESS),
        LOAD(nr),
        ALLOW(brk),
        ALLOW(mmap),
        ALLOW(mremap),
        ALLOW(munmap),
        ALLOW(mprotect),
        ALLOW(madvise),
        ALLOW(futex),
        ALLOW(sysinfo),
        ALLOW(recvmsg),
        ALLOW(sendmsg),
        ALLOW(memfd_create),
        ALLOW(write),
        ALLOW(pread64),
        ALLOW(pwrite64),
        ALLOW(ftruncate),
        ALLOW(dup3),
        ALLOW(fstat),
        ALLOW(newfstatat),
        ALLOW(readlinkat),
#ifdef SYS_readlink
        ALLOW(readlink),
        ALLOW(lstat),
        UNLESS(SYS_open, 1),
        RETURN(SKIP_AND_RETURN_0),
#endif
        ALLOW(rt_sigreturn),
        ALLOW(exit_group),
        UNLESS(SYS_openat, 1),
        RETURN(SKIP_AND_RETURN_0),

        UNLESS(SYS_close, 4),
        LOAD(args[0]),
        UNLESS(CONFINED_OPEN_RESULT, 1),
        RETURN(SKIP_AND_RETURN_0),
        RETURN(SECCOMP_RET_ALLOW),

        UNLESS(SYS_fcntl, 3), /* of which other commands can send signals */
        LOAD(args[1]),
        UNLESS(F_GETFD, 1),
        RETURN(SECCOMP_RET_ALLOW),
        RETURN(REFUSE),
    };
    struct sock_fprog program = {G_N_ELEMENTS(rules), rules};
    return !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}

bool confine_self(uint64_t more_memory)
{
    return unmap_shared_memory() && limit_memory(more_memory) && drop_privileges() &&
           filter_system_calls();
}
