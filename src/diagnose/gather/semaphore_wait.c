#include "diagnose/gather/semaphore_wait.h"

#include "base/fd.h"
#include "isolate/child_job.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/sem.h>

enum {
    MOST_OPERATIONS = 32
};

typedef struct {
    pid_t pid, tid;
    bool is_foreign; /* in another IPC namespace */
    int set;
    const struct sembuf *operations;
    size_t count;
} SemaphoreQuery;

typedef struct {
    bool found;
    unsigned number; /* within the set */
    key_t key;
    pid_t last_user;
} Semaphore;

void request_semop(Inquiry *inquiry, Peeks *peeks)
{
    size_t count = MIN(inquiry->call.args[2], MOST_OPERATIONS);
    inquiry->peeks[0] =
        inquiry_request(inquiry, peeks, inquiry->call.args[1], count * sizeof(struct sembuf));
}

/* In a child, since it may have to enter the namespace. These commands change nothing. */
static void find_blocking(const void *input, void *results)
{
    const SemaphoreQuery *query = input;
    g_auto(Fd) namespace = proc_open(query->pid, query->tid, "ns/ipc", O_RDONLY);
    struct semid_ds set;
    if ((query->is_foreign && setns(namespace, CLONE_NEWIPC)) ||
        semctl(query->set, 0, IPC_STAT, &set))
        return;
    for (size_t i = 0; i < query->count; i++) {
        const struct sembuf *wanted = &query->operations[i];
        int value = semctl(query->set, wanted->sem_num, GETVAL);
        if (value >= 0 && (wanted->sem_op ? value + wanted->sem_op < 0 : value != 0)) {
            *(Semaphore *)results = (Semaphore){true, wanted->sem_num, set.sem_perm.__key,
                                                semctl(query->set, wanted->sem_num, GETPID)};
            return;
        }
    }
}

static Semaphore look_up(const Inquiry *inquiry)
{
    g_autofree char *theirs = process_namespace(inquiry->cache, "ipc");
    g_autofree char *ours =
        process_namespace(lookups_process(inquiry->lookups, getpid(), getpid()), "ipc");
    SemaphoreQuery query = {inquiry->pid,
                            inquiry->tid,
                            !g_str_equal(theirs, ours),
                            (int)inquiry->call.args[0],
                            inquiry_peeked(inquiry, 0),
                            inquiry->peeks[0]->size / sizeof(struct sembuf)};
    g_autofree char *operations =
        g_base64_encode(inquiry->peeks[0]->bytes, inquiry->peeks[0]->size);
    g_autofree char *key = g_strdup_printf("semaphore %s %d %s", theirs, query.set, operations);
    GArray *known = g_hash_table_lookup(inquiry->lookups->arrays, key);
    if (!known) {
        g_auto(ChildJob) job =
            child_job_run(find_blocking, &query, sizeof(Semaphore), PEEK_PATIENCE_MS);
        known = g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(Semaphore)), job.results, 1);
        g_hash_table_insert(inquiry->lookups->arrays, g_steal_pointer(&key), known);
    }
    return g_array_index(known, Semaphore, 0);
}

void examine_semop(const Inquiry *inquiry, Wait *wait)
{
    int set = (int)inquiry->call.args[0];
    Semaphore semaphore = inquiry_peeked(inquiry, 0) ? look_up(inquiry) : (Semaphore){0};
    wait->noun = semaphore.found ? "System V semaphore" : "a System V semaphore";
    if (!semaphore.found) {
        wait_set_object(wait, "of set %d", set);
        return;
    }
    g_autofree char *key = semaphore.key ? g_strdup_printf(" (key 0x%08x)", semaphore.key) : NULL;
    wait_set_object(wait, "%u of set %d%s", semaphore.number, set, key ?: "");
    wait->relation = "last used by";
    pid_t user = semaphore.last_user;
    ThreadStat stat;
    if (user == inquiry->pid)
        wait->remark = g_strdup("last used by its own process");
    else if (user > 0 && proc_read_stat(user, user, &stat) && (!stat.dead || stat.thread_count > 1))
        inquiry_add_party(inquiry, wait, user, 0);
    else if (user > 0)
        wait->remark = g_strdup_printf("last used by process %d, which has exited", user);
}
