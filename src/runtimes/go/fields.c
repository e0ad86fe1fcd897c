#include "runtimes/go/fields.h"

#include "runtimes/go/scattered_reads.h"

enum {
    BEING_SCANNED = 0x1000
};

static GoStatus status_of(uint32_t status)
{
    static const uint8_t statuses[] = {
        [1] = STATUS_RUNNABLE, [2] = STATUS_RUNNING, [3] = STATUS_IN_SYSCALL,
        [4] = STATUS_WAITING,  [8] = STATUS_RUNNING, /* its stack is being moved */
        [9] = STATUS_RUNNABLE,                       /* preempted */
        [10] = STATUS_WAITING, /* and the collector has found that nothing can wake it */
    };
    status &= ~BEING_SCANNED;
    return status < G_N_ELEMENTS(statuses) ? statuses[status] : STATUS_UNUSED;
}

static GoroutineFields decode(const GoLayout *layout, const uint8_t *g)
{
    GoroutineFields fields = {
        .id = go_word(g, layout->id),
        .stack_high = go_word(g, G_STACK_HIGH),
        .created_at = go_word(g, layout->created_at),
        .entry = go_word(g, layout->entry),
        .m = go_word(g, G_M),
        .status = status_of((uint32_t)go_word(g, layout->status)),
        .times_run = g[layout->times_run],
    };
    if (fields.status == STATUS_IN_SYSCALL) {
        fields.sp = go_word(g, layout->syscall_sp);
        fields.pc = go_word(g, layout->syscall_sp + 8);
    } else if (fields.status != STATUS_RUNNING) {
        fields.sp = go_word(g, G_SAVED_SP);
        fields.pc = go_word(g, G_SAVED_PC);
        fields.fp = go_word(g, layout->saved_fp);
    }
    if (fields.status == STATUS_WAITING) {
        fields.reason = g[layout->wait_reason];
        fields.waiting_since_ns = (int64_t)go_word(g, layout->wait_since);
    }
    if (fields.sp < go_word(g, G_STACK_LOW) || fields.sp >= fields.stack_high)
        fields.sp = 0;
    return fields;
}

void goroutine_fields_read(const GoProcess *go, const uint64_t *addresses, size_t count,
                           GoroutineFields *fields)
{
    g_autofree RemoteRead *reads = g_new(RemoteRead, count);
    for (size_t i = 0; i < count; i++)
        reads[i] = (RemoteRead){addresses[i], .size = G_READ_SIZE};
    g_autofree void *bytes = read_scattered(go->host->memory, reads, count);
    (void)bytes;
    for (size_t i = 0; i < count; i++) {
        bool is_goroutine = reads[i].copied && go_word(reads[i].buffer, G_SELF) == addresses[i];
        fields[i] = is_goroutine ? decode(go->layout, reads[i].buffer) : (GoroutineFields){0};
    }
}

bool fields_show_same_wait(const GoroutineFields *a, const GoroutineFields *b)
{
    return a->id == b->id && a->status == b->status && a->times_run == b->times_run &&
           a->reason == b->reason && a->pc == b->pc &&
           a->stack_high - a->sp == b->stack_high - b->sp;
}

bool fields_show_same_stack(const GoroutineFields *a, const GoroutineFields *b)
{
    return fields_show_same_wait(a, b) && a->sp == b->sp;
}
