#include "procfs/proc.h"

#include "base/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

/* Columns of stat, numbered as in proc(5). */
enum {
    COLUMN_PARENT = 4,
    COLUMN_FLAGS = 9,
    COLUMN_MINOR_FAULTS = 10,
    COLUMN_MAJOR_FAULTS = 12,
    COLUMN_THREADS = 20,
    COLUMN_START_TIME = 22,
    COLUMN_MAPPED_BYTES = 23,
    COLUMN_CODE_START = 26,
    COLUMN_STACK_START = 28,
    COLUMN_BLOCKED_SIGNALS = 32,
    COLUMN_IGNORED_SIGNALS = 33,
    COLUMN_CAUGHT_SIGNALS = 34,
    COLUMN_EXIT_SIGNAL = 38,
    COLUMN_CPU = 39,
};

/* Reads up to `most` numbers, decimal or with 0x, and returns how many there were. */
static size_t parse_numbers(const char *text, uint64_t *numbers, size_t most)
{
    size_t count = 0;
    for (char *end; count < most; text = end, count++) {
        numbers[count] = strtoull(text, &end, 0);
        if (end == text)
            break;
    }
    return count;
}

static ThreadState state_of_letter(char letter)
{
    switch (letter) {
    case 'R':
        return STATE_RUNNING;
    case 'D':
        return STATE_UNINTERRUPTIBLE;
    case 'T':
    case 't':
        return STATE_STOPPED;
    default:
        return STATE_SLEEPING;
    }
}

bool proc_parse_stat(const char *text, ThreadStat *stat)
{
    /* The name may hold any byte, brackets included. */
    const char *open = strchr(text, '('), *close = strrchr(text, ')');
    uint64_t column[COLUMN_CPU + 1];
    const size_t wanted = G_N_ELEMENTS(column) - COLUMN_PARENT;
    if (!open || !close || close < open || close[1] != ' ' || !close[2] ||
        parse_numbers(close + 3, column + COLUMN_PARENT, wanted) < wanted)
        return false;
    char letter = close[2];
    *stat = (ThreadStat){
        .letter = letter,
        .dead = letter == 'Z' || letter == 'X',
        .state = state_of_letter(letter),
        .parent = (pid_t)column[COLUMN_PARENT],
        .flags = (unsigned)column[COLUMN_FLAGS],
        .faults = column[COLUMN_MINOR_FAULTS] + column[COLUMN_MAJOR_FAULTS],
        .thread_count = (int)column[COLUMN_THREADS],
        .start_time = column[COLUMN_START_TIME],
        .mapped_bytes = column[COLUMN_MAPPED_BYTES],
        .code_start = column[COLUMN_CODE_START],
        .stack_start = column[COLUMN_STACK_START],
        .blocked_signals = (uint32_t)column[COLUMN_BLOCKED_SIGNALS],
        .ignored_signals = (uint32_t)column[COLUMN_IGNORED_SIGNALS],
        .caught_signals = (uint32_t)column[COLUMN_CAUGHT_SIGNALS],
        .exit_signal = (int)column[COLUMN_EXIT_SIGNAL],
        .cpu = (int)column[COLUMN_CPU],
    };
    memcpy(stat->name, open + 1, MIN((size_t)(close - open - 1), sizeof stat->name - 1));
    return true;
}

bool proc_parse_schedstat(const char *text, SchedStat *sched)
{
    uint64_t column[3];
    if (parse_numbers(text, column, 3) < 3)
        return false;
    *sched = (SchedStat){(int64_t)column[0], (int64_t)column[1], column[2]};
    return true;
}

bool proc_parse_syscall(const char *text, SyscallStat *blocked)
{
    *blocked = (SyscallStat){.running = text[0] == 'r', .call.number = NO_SYSCALL};
    uint64_t column[9];
    size_t count = parse_numbers(text, column, 9);
    if (count != 3 && count != 9)
        return blocked->running;
    if (count == 9) {
        blocked->call.number = (int)column[0];
        memcpy(blocked->call.args, column + 1, sizeof blocked->call.args);
    }
    blocked->sp = column[count - 2];
    blocked->pc = column[count - 1];
    return true;
}

char **proc_parse_kernel_stack(const char *text)
{
    /* Each line is like "[<0>] ep_poll+0x3d2/0x4a0". */
    GPtrArray *names = g_ptr_array_new();
    for (const char *at = text; (at = strstr(at, ">] "));) {
        at += strlen(">] ");
        g_ptr_array_add(names, g_strndup(at, strcspn(at, "+\n")));
    }
    g_ptr_array_add(names, NULL);
    return (char **)g_ptr_array_free(names, FALSE);
}

const char *proc_field(const char *text, const char *key)
{
    size_t length = strlen(key);
    for (const char *line = text; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (!strncmp(line, key, length) && line[length] == ':')
            return line + length + 1 + strspn(line + length + 1, " \t");
    }
    return NULL;
}

int64_t proc_field_number(const char *text, const char *key, int base)
{
    const char *value = proc_field(text, key);
    return value ? (int64_t)strtoull(value, NULL, base) : -1;
}

int proc_open(pid_t pid, pid_t tid, const char *name, int flags)
{
    char path[128];
    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", pid, tid, name);
    return open(path, flags | O_CLOEXEC);
}

char *proc_read_fd(int fd, size_t *length)
{
    size_t used = 0, size = 8192;
    g_autofree char *text = g_malloc(size);
    for (ssize_t got; (got = pread(fd, text + used, size - used - 1, (off_t)used));) {
        if (got < 0)
            return NULL;
        used += got;
        if (used > size / 2)
            text = g_realloc(text, size *= 2);
    }
    text[used] = '\0';
    if (length)
        *length = used;
    return g_steal_pointer(&text);
}

char *proc_read(pid_t pid, pid_t tid, const char *name, size_t *length)
{
    g_auto(Fd) fd = proc_open(pid, tid, name, O_RDONLY);
    return fd < 0 ? NULL : proc_read_fd(fd, length);
}

bool proc_read_stat(pid_t pid, pid_t tid, ThreadStat *stat)
{
    g_autofree char *text = proc_read(pid, tid, "stat", NULL);
    return text && proc_parse_stat(text, stat);
}

Absence proc_absence(pid_t pid, pid_t tid)
{
    int cause = errno;
    bool lives = cause != ESRCH && (!syscall(SYS_tgkill, pid, tid, 0) || errno != ESRCH);
    bool is_withheld = cause == ENOENT || cause == EPERM || cause == EACCES;
    /* In a process that shows, such a thread is just giving way to an exec. */
    bool is_hidden = lives && is_withheld && !proc_count_threads(pid);
    errno = cause;
    return is_hidden ? ABSENCE_HIDDEN : lives && !is_withheld ? ABSENCE_UNKNOWN : ABSENCE_GONE;
}

bool proc_lives(pid_t pid, uint64_t start_time)
{
    /* Counted first, since a thread that execs then takes the dead leader's place. */
    bool has_others = proc_count_threads(pid) > 1;
    ThreadStat stat;
    if (!proc_read_stat(pid, pid, &stat))
        return proc_absence(pid, pid) == ABSENCE_UNKNOWN || has_others;
    return stat.start_time == start_time && (has_others || !stat.dead);
}

int proc_count_threads(pid_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    struct stat directory;
    return stat(path, &directory) ? 0 : (int)directory.st_nlink - 2;
}

typedef struct {
    char text[64];
} DescriptorPath;

static DescriptorPath descriptor_path(pid_t pid, pid_t tid, int descriptor)
{
    DescriptorPath path;
    snprintf(path.text, sizeof path.text, "/proc/%d/task/%d/fd/%d", pid, tid, descriptor);
    return path;
}

void proc_read_descriptor(pid_t pid, pid_t tid, int descriptor, char *link, size_t size)
{
    ssize_t length = readlink(descriptor_path(pid, tid, descriptor).text, link, size - 1);
    link[MAX(length, 0)] = '\0';
}

bool proc_descriptor_type(pid_t pid, pid_t tid, int descriptor, mode_t *mode, dev_t *device)
{
    struct statx file;
    if (statx(AT_FDCWD, descriptor_path(pid, tid, descriptor).text, AT_STATX_DONT_SYNC, STATX_TYPE,
              &file))
        return false;
    *mode = file.stx_mode;
    *device = makedev(file.stx_rdev_major, file.stx_rdev_minor);
    return true;
}

GArray *proc_parse_ids(const char *text)
{
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    for (char *end;; text = end) {
        pid_t id = (pid_t)strtol(text, &end, 10);
        if (id <= 0)
            return ids;
        g_array_append_val(ids, id);
    }
}
