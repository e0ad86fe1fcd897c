#include "arch/syscalls.h"

#include <glib.h>
#include <sys/syscall.h>

enum {
    READS = CALL_ON_DESCRIPTOR | CALL_SURVIVES_ON_PIPE | CALL_REPEATABLE_ON_DEVICE,
    WRITES = CALL_ON_DESCRIPTOR | CALL_CUT_BY_STOP | CALL_COUNTED_AS_WRITE,
    SENDS = CALL_ON_DESCRIPTOR | CALL_CUT_BY_STOP,
    RECEIVES = CALL_ON_DESCRIPTOR | CALL_CUT_WITH_WAITALL,
    CONNECTS = CALL_ON_DESCRIPTOR | CALL_FAILS_AT_TIMEOUT,
};

/* Newer than the headers of Linux 4.18, and the same on every CPU. */
#ifndef SYS_io_uring_enter
#define SYS_io_uring_enter 426
#endif

#define CALL(name, ...) [SYS_##name] = {.traits = __VA_ARGS__}

static const SyscallInfo table[] = {
    CALL(read, READS, SIZE_IN_BYTES, 2),
    CALL(pread64, READS, SIZE_IN_BYTES, 2),
    CALL(readv, READS, SIZE_IN_VECTOR, 2),
    CALL(preadv, READS, SIZE_IN_VECTOR, 2),
    CALL(preadv2, READS, SIZE_IN_VECTOR, 2),
    CALL(getrandom, CALL_REPEATABLE, SIZE_IN_BYTES, 1),

    CALL(write, WRITES, SIZE_IN_BYTES, 2),
    CALL(pwrite64, WRITES, SIZE_IN_BYTES, 2),
    CALL(writev, WRITES, SIZE_IN_VECTOR, 2),
    CALL(pwritev, WRITES, SIZE_IN_VECTOR, 2),
    CALL(pwritev2, WRITES, SIZE_IN_VECTOR, 2),
    CALL(sendfile, WRITES, SIZE_IN_BYTES, 3),
    CALL(sendto, SENDS, SIZE_IN_BYTES, 2),
    CALL(sendmsg, SENDS, SIZE_IN_MESSAGE, 1),
    CALL(recvfrom, RECEIVES, SIZE_IN_BYTES, 2),
    CALL(recvmsg, RECEIVES, SIZE_IN_MESSAGE, 1),

    CALL(close, CALL_ON_DESCRIPTOR | CALL_NEVER_RESTART),

    CALL(accept, CONNECTS),
    CALL(accept4, CONNECTS),
    CALL(connect, CONNECTS),
    CALL(io_uring_enter, CALL_ON_DESCRIPTOR | CALL_FAILS_AT_TIMEOUT),
    CALL(io_getevents, CALL_FAILS_AT_TIMEOUT),

    CALL(poll, CALL_SURVIVES_STOP | CALL_POLLS),
    CALL(ppoll, CALL_SURVIVES_STOP | CALL_POLLS),
    CALL(select, CALL_SURVIVES_STOP),
    CALL(pselect6, CALL_SURVIVES_STOP),
    CALL(nanosleep, CALL_SURVIVES_STOP),
    CALL(clock_nanosleep, CALL_SURVIVES_STOP),
    CALL(restart_syscall, CALL_SURVIVES_STOP),
    CALL(futex, CALL_SURVIVES_STOP),
    CALL(pause, CALL_SURVIVES_STOP),
    CALL(rt_sigsuspend, CALL_SURVIVES_STOP),
    CALL(wait4, CALL_SURVIVES_STOP),
    CALL(waitid, CALL_SURVIVES_STOP),

    CALL(epoll_wait, CALL_ON_DESCRIPTOR),
    CALL(epoll_pwait, CALL_ON_DESCRIPTOR),
#ifdef SYS_epoll_pwait2
    CALL(epoll_pwait2, CALL_ON_DESCRIPTOR),
#endif
    CALL(recvmmsg, CALL_ON_DESCRIPTOR),
    CALL(sendmmsg, CALL_ON_DESCRIPTOR),
    CALL(splice, CALL_ON_DESCRIPTOR),
    CALL(tee, CALL_ON_DESCRIPTOR),
    CALL(vmsplice, CALL_ON_DESCRIPTOR),
    CALL(copy_file_range, CALL_ON_DESCRIPTOR),
    CALL(fsync, CALL_ON_DESCRIPTOR),
    CALL(fdatasync, CALL_ON_DESCRIPTOR),
    CALL(syncfs, CALL_ON_DESCRIPTOR),
    CALL(sync_file_range, CALL_ON_DESCRIPTOR),
    CALL(fallocate, CALL_ON_DESCRIPTOR),
    CALL(ftruncate, CALL_ON_DESCRIPTOR),
    CALL(readahead, CALL_ON_DESCRIPTOR),
    CALL(fadvise64, CALL_ON_DESCRIPTOR),
    CALL(lseek, CALL_ON_DESCRIPTOR),
    CALL(fstat, CALL_ON_DESCRIPTOR),
    CALL(fstatfs, CALL_ON_DESCRIPTOR),
    CALL(getdents64, CALL_ON_DESCRIPTOR),
    CALL(ioctl, CALL_ON_DESCRIPTOR),
    CALL(fcntl, CALL_ON_DESCRIPTOR),
    CALL(flock, CALL_ON_DESCRIPTOR),
    CALL(mq_timedreceive, CALL_ON_DESCRIPTOR),
    CALL(mq_timedsend, CALL_ON_DESCRIPTOR),
};

const SyscallInfo *syscall_info(int number)
{
    static const SyscallInfo ordinary;
    return number >= 0 && (size_t)number < G_N_ELEMENTS(table) ? &table[number] : &ordinary;
}
