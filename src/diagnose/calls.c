#include "diagnose/calls.h"

#include <glib.h>
#include <sys/syscall.h>

#define CALL(name, ...) [SYS_##name] = {.form = __VA_ARGS__}

static const CallShape shapes[] = {
    CALL(read, FORM_READ),
    CALL(readv, FORM_READ),
    CALL(pread64, FORM_READ),
    CALL(preadv, FORM_READ),
    CALL(preadv2, FORM_READ),
    CALL(recvfrom, FORM_READ),
    CALL(recvmsg, FORM_READ),
    CALL(recvmmsg, FORM_READ, LIMIT_POINTER, 4),
    CALL(getdents64, FORM_READ),
    CALL(mq_timedreceive, FORM_READ, LIMIT_POINTER, 4),

    CALL(write, FORM_WRITE),
    CALL(writev, FORM_WRITE),
    CALL(pwrite64, FORM_WRITE),
    CALL(pwritev, FORM_WRITE),
    CALL(pwritev2, FORM_WRITE),
    CALL(sendto, FORM_WRITE),
    CALL(sendmsg, FORM_WRITE),
    CALL(sendmmsg, FORM_WRITE),
    CALL(sendfile, FORM_WRITE),
    CALL(mq_timedsend, FORM_WRITE, LIMIT_POINTER, 4),

    CALL(accept, FORM_ACCEPT),
    CALL(accept4, FORM_ACCEPT),
    CALL(connect, FORM_CONNECT),

    CALL(fsync, FORM_SYNC),
    CALL(fdatasync, FORM_SYNC),
    CALL(syncfs, FORM_SYNC),
    CALL(sync_file_range, FORM_SYNC),

    CALL(open, FORM_PATH),
    CALL(creat, FORM_PATH),
    CALL(stat, FORM_PATH),
    CALL(lstat, FORM_PATH),
    CALL(statfs, FORM_PATH),
    CALL(access, FORM_PATH),
    CALL(readlink, FORM_PATH),
    CALL(getxattr, FORM_PATH),
    CALL(lgetxattr, FORM_PATH),
    CALL(chdir, FORM_PATH),
    CALL(mkdir, FORM_PATH),
    CALL(rmdir, FORM_PATH),
    CALL(unlink, FORM_PATH),
    CALL(rename, FORM_PATH),
    CALL(truncate, FORM_PATH),
    CALL(chmod, FORM_PATH),
    CALL(chown, FORM_PATH),
    CALL(umount2, FORM_PATH),
    CALL(execve, FORM_PATH),
    CALL(openat, FORM_PATH_AT),
    CALL(newfstatat, FORM_PATH_AT),
    CALL(statx, FORM_PATH_AT),
    CALL(faccessat, FORM_PATH_AT),
    CALL(readlinkat, FORM_PATH_AT),
    CALL(mkdirat, FORM_PATH_AT),
    CALL(unlinkat, FORM_PATH_AT),
    CALL(renameat, FORM_PATH_AT),
    CALL(renameat2, FORM_PATH_AT),
    CALL(fchmodat, FORM_PATH_AT),
    CALL(fchownat, FORM_PATH_AT),
    CALL(utimensat, FORM_PATH_AT),
#ifdef SYS_faccessat2
    CALL(openat2, FORM_PATH_AT),
    CALL(faccessat2, FORM_PATH_AT),
#endif

    CALL(poll, FORM_POLL, LIMIT_IN_MS, 2),
    CALL(ppoll, FORM_POLL, LIMIT_POINTER, 2),
    CALL(select, FORM_SELECT, LIMIT_POINTER, 4),
    CALL(pselect6, FORM_SELECT, LIMIT_POINTER, 4),
    CALL(epoll_wait, FORM_EPOLL, LIMIT_IN_MS, 3),
    CALL(epoll_pwait, FORM_EPOLL, LIMIT_IN_MS, 3),
#ifdef SYS_epoll_pwait2
    CALL(epoll_pwait2, FORM_EPOLL, LIMIT_POINTER, 3),
#endif

    CALL(futex, FORM_FUTEX, LIMIT_POINTER, 3),
    CALL(flock, FORM_FLOCK),
    CALL(fcntl, FORM_FCNTL),

    CALL(wait4, FORM_WAIT4),
    CALL(waitid, FORM_WAITID),
    CALL(vfork, FORM_VFORK),
    CALL(clone, FORM_VFORK),
#ifdef SYS_clone3
    CALL(clone3, FORM_VFORK),
#endif

    CALL(nanosleep, FORM_SLEEP, LIMIT_POINTER, 0),
    CALL(clock_nanosleep, FORM_SLEEP, LIMIT_POINTER, 2),
    CALL(pause, FORM_SIGNAL),
    CALL(rt_sigsuspend, FORM_SIGNAL),
    CALL(rt_sigtimedwait, FORM_SIGNAL, LIMIT_POINTER, 2),

    CALL(msgrcv, FORM_EVENTS),
    CALL(io_getevents, FORM_EVENTS, LIMIT_POINTER, 4),
#ifdef SYS_io_uring_enter
    CALL(io_uring_enter, FORM_EVENTS),
#endif
    CALL(semtimedop, FORM_OTHER, LIMIT_POINTER, 3),
};

const CallShape *call_shape(int number)
{
    static const CallShape other;
    return number >= 0 && (size_t)number < G_N_ELEMENTS(shapes) ? &shapes[number] : &other;
}

bool call_has_timeout(const Syscall *call)
{
    const CallShape *shape = call_shape(call->number);
    uint64_t limit = call->args[shape->limit_argument];
    return shape->limit == LIMIT_IN_MS ? (int)limit >= 0 : shape->limit == LIMIT_POINTER && limit;
}

int call_before_restart(const Syscall *call, const char *wchan)
{
    if (strstr(wchan, "futex"))
        return SYS_futex;
    if (strstr(wchan, "poll"))
        return SYS_poll;
    if (strstr(wchan, "nanosleep")) /* the first argument is a clock's id, or a pointer */
        return call->args[0] < 4096 ? SYS_clock_nanosleep : SYS_nanosleep;
    return call->number;
}
