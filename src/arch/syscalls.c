#include "arch/syscalls.h"

#include <glib.h>

enum {
    ON_FILE = CALL_ON_DESCRIPTOR,
    WAITS = CALL_LOSES_NO_WORK,
    WAITS_ON_FILE = ON_FILE | WAITS,
    READS = WAITS_ON_FILE | CALL_SURVIVES_ON_PIPE,
    WRITES = WAITS_ON_FILE | CALL_COUNTED_AS_WRITE,
    ON_SOCKET = WAITS_ON_FILE | CALL_ON_SOCKET,
    FAILS_LATE = WAITS | CALL_FAILS_AT_TIMEOUT,
    SURVIVES = WAITS | CALL_SURVIVES_STOP,
    RESUMES = SURVIVES | CALL_RESUMES_AS_OTHER,
};

#define CALL(call, ...) [SYS_##call] = {#call, .form = __VA_ARGS__}
#define SIZE(form, argument) .size_form = SIZE_##form, .size_argument = (argument)
#define LIMIT(form, argument) .limit = LIMIT_##form, .limit_argument = (argument)

static const SyscallInfo table[] = {
    CALL(read, FORM_READ, READS, SIZE(OF_BUFFER, 2)),
    CALL(readv, FORM_READ, READS, SIZE(OF_VECTOR, 2)),
    CALL(pread64, FORM_READ, READS | CALL_AT_OFFSET, SIZE(OF_BUFFER, 2)),
    CALL(preadv, FORM_READ, READS | CALL_AT_OFFSET, SIZE(OF_VECTOR, 2)),
    CALL(preadv2, FORM_READ, READS | CALL_AT_OFFSET, SIZE(OF_VECTOR, 2)),
    CALL(recvfrom, FORM_READ, ON_SOCKET, SIZE(OF_BUFFER, 2)),
    CALL(recvmsg, FORM_READ, ON_SOCKET, SIZE(IN_MESSAGE, 1)),
    CALL(recvmmsg, FORM_READ, ON_SOCKET, SIZE(OF_MESSAGES, 2), LIMIT(POINTER, 4)),
    CALL(getdents64, FORM_READ, ON_FILE, SIZE(OF_BUFFER, 2)),
    CALL(mq_timedreceive, FORM_READ, WAITS_ON_FILE, LIMIT(POINTER, 4)),
    CALL(getrandom, FORM_OTHER, SIZE(OF_BUFFER, 1)),

    CALL(write, FORM_WRITE, WRITES, SIZE(OF_BUFFER, 2)),
    CALL(writev, FORM_WRITE, WRITES, SIZE(OF_VECTOR, 2)),
    CALL(pwrite64, FORM_WRITE, WRITES | CALL_AT_OFFSET, SIZE(OF_BUFFER, 2)),
    CALL(pwritev, FORM_WRITE, WRITES | CALL_AT_OFFSET, SIZE(OF_VECTOR, 2)),
    CALL(pwritev2, FORM_WRITE, WRITES | CALL_AT_OFFSET, SIZE(OF_VECTOR, 2)),
    CALL(sendto, FORM_WRITE, ON_SOCKET, SIZE(OF_BUFFER, 2)),
    CALL(sendmsg, FORM_WRITE, ON_SOCKET, SIZE(IN_MESSAGE, 1)),
    CALL(sendmmsg, FORM_WRITE, ON_SOCKET, SIZE(OF_MESSAGES, 2)),
    CALL(sendfile, FORM_SPLICE, WRITES, SIZE(OF_COPY, 3)),
    CALL(mq_timedsend, FORM_WRITE, WAITS_ON_FILE, LIMIT(POINTER, 4)),
    CALL(splice, FORM_SPLICE, WAITS_ON_FILE, SIZE(OF_COPY, 4)),
    CALL(copy_file_range, FORM_OTHER, ON_FILE, SIZE(OF_COPY, 4)),
    CALL(tee, FORM_SPLICE, WAITS_ON_FILE),
    CALL(vmsplice, FORM_OTHER, WAITS_ON_FILE),

    CALL(accept, FORM_ACCEPT, ON_FILE | FAILS_LATE),
    CALL(accept4, FORM_ACCEPT, ON_FILE | FAILS_LATE),
    CALL(connect, FORM_CONNECT, ON_FILE | FAILS_LATE),

    CALL(fsync, FORM_SYNC, ON_FILE),
    CALL(fdatasync, FORM_SYNC, ON_FILE),
    CALL(syncfs, FORM_SYNC, ON_FILE),
    CALL(sync_file_range, FORM_SYNC, ON_FILE),
    CALL(fallocate, FORM_OTHER, ON_FILE),
    CALL(ftruncate, FORM_OTHER, ON_FILE),
    CALL(readahead, FORM_OTHER, ON_FILE),
    CALL(fadvise64, FORM_OTHER, ON_FILE),
    CALL(lseek, FORM_OTHER, ON_FILE),
    CALL(fstat, FORM_OTHER, ON_FILE),
    CALL(fstatfs, FORM_OTHER, ON_FILE),
    CALL(ioctl, FORM_OTHER, ON_FILE),
    CALL(close, FORM_OTHER, ON_FILE | CALL_NEVER_RESTART),

    CALL(statfs, FORM_PATH),
    CALL(getxattr, FORM_PATH),
    CALL(lgetxattr, FORM_PATH),
    CALL(chdir, FORM_PATH),
    CALL(truncate, FORM_PATH),
    CALL(umount2, FORM_PATH),
    CALL(openat, FORM_PATH_AT),
    CALL(openat2, FORM_PATH_AT),
    CALL(newfstatat, FORM_PATH_AT),
    CALL(statx, FORM_PATH_AT),
    CALL(faccessat, FORM_PATH_AT),
    CALL(faccessat2, FORM_PATH_AT),
    CALL(readlinkat, FORM_PATH_AT),
    CALL(mkdirat, FORM_PATH_AT),
    CALL(unlinkat, FORM_PATH_AT),
    CALL(renameat, FORM_PATH_AT),
    CALL(renameat2, FORM_PATH_AT),
    CALL(fchmodat, FORM_PATH_AT),
    CALL(fchownat, FORM_PATH_AT),
    CALL(utimensat, FORM_PATH_AT),

    CALL(ppoll, FORM_POLL, SURVIVES | CALL_POLLS, LIMIT(POINTER, 2)),
    CALL(pselect6, FORM_SELECT, SURVIVES, LIMIT(POINTER, 4)),
    CALL(epoll_pwait, FORM_EPOLL, WAITS_ON_FILE, LIMIT(IN_MS, 3)),
    CALL(epoll_pwait2, FORM_EPOLL, WAITS_ON_FILE, LIMIT(POINTER, 3)),

    CALL(futex, FORM_FUTEX, RESUMES, LIMIT(POINTER, 3)),
    CALL(futex_wait, FORM_FUTEX2, RESUMES, LIMIT(POINTER, 4)),
    CALL(futex_waitv, FORM_FUTEX_VECTOR, SURVIVES, LIMIT(POINTER, 3)),
    CALL(flock, FORM_FLOCK, WAITS_ON_FILE),
    CALL(fcntl, FORM_FCNTL, WAITS_ON_FILE),
    CALL(semop, FORM_SEMOP, WAITS),
    CALL(semtimedop, FORM_SEMOP, WAITS, LIMIT(POINTER, 3)),

    CALL(wait4, FORM_WAIT4, SURVIVES),
    CALL(waitid, FORM_WAITID, SURVIVES),
    CALL(clone, FORM_VFORK, CALL_LOSES_NO_WORK),
    CALL(clone3, FORM_VFORK, CALL_LOSES_NO_WORK),
    CALL(execve, FORM_PATH, CALL_LOSES_NO_WORK),
    CALL(execveat, FORM_PATH_AT, CALL_LOSES_NO_WORK),

    CALL(nanosleep, FORM_SLEEP, RESUMES, LIMIT(POINTER, 0)),
    CALL(clock_nanosleep, FORM_SLEEP, RESUMES, LIMIT(POINTER, 2)),
    CALL(restart_syscall, FORM_OTHER, SURVIVES),
    CALL(rt_sigsuspend, FORM_SIGNAL, SURVIVES),
    CALL(rt_sigtimedwait, FORM_SIGNAL, WAITS, LIMIT(POINTER, 2)),

    CALL(msgrcv, FORM_EVENTS, WAITS),
    CALL(msgsnd, FORM_OTHER, WAITS),
    CALL(io_getevents, FORM_EVENTS, FAILS_LATE, LIMIT(POINTER, 4)),
    CALL(io_pgetevents, FORM_EVENTS, FAILS_LATE, LIMIT(POINTER, 4)),
    CALL(io_uring_enter, FORM_EVENTS, ON_FILE | FAILS_LATE, SIZE(OF_REQUESTS, 1)),

#ifdef SYS_open /* newer CPUs have only the more general forms */
    CALL(open, FORM_PATH),
    CALL(creat, FORM_PATH),
    CALL(stat, FORM_PATH),
    CALL(lstat, FORM_PATH),
    CALL(access, FORM_PATH),
    CALL(readlink, FORM_PATH),
    CALL(mkdir, FORM_PATH),
    CALL(rmdir, FORM_PATH),
    CALL(unlink, FORM_PATH),
    CALL(rename, FORM_PATH),
    CALL(chmod, FORM_PATH),
    CALL(chown, FORM_PATH),
    CALL(poll, FORM_POLL, RESUMES | CALL_POLLS, LIMIT(IN_MS, 2)),
    CALL(select, FORM_SELECT, SURVIVES, LIMIT(POINTER, 4)),
    CALL(epoll_wait, FORM_EPOLL, WAITS_ON_FILE, LIMIT(IN_MS, 3)),
    CALL(fork, FORM_OTHER, CALL_LOSES_NO_WORK),
    CALL(vfork, FORM_VFORK, CALL_LOSES_NO_WORK),
    CALL(pause, FORM_SIGNAL, SURVIVES),
#endif
};

const SyscallInfo *syscall_info(int number)
{
    static const SyscallInfo ordinary;
    return number >= 0 && (size_t)number < G_N_ELEMENTS(table) ? &table[number] : &ordinary;
}

const char *arch_syscall_name(int number)
{
    static const char *const in_headers[] = {
#include "syscall_names.inc"
    };
    bool listed = number >= 0 && (size_t)number < G_N_ELEMENTS(in_headers) && in_headers[number];
    return listed ? in_headers[number] : syscall_info(number)->name;
}

bool call_has_timeout(const Syscall *call)
{
    const SyscallInfo *info = syscall_info(call->number);
    uint64_t limit = call->args[info->limit_argument];
    return info->limit == LIMIT_IN_MS ? (int)limit >= 0 : info->limit == LIMIT_POINTER && limit;
}
