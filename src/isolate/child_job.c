#include "isolate/child_job.h"

#include "isolate/worker.h"

#include <sys/mman.h>

typedef struct {
    ChildJobWork *work;
    const void *input;
    void *results;
} Task;

static void run_task(void *context)
{
    const Task *task = context;
    task->work(task->input, task->results);
    message_send(WORKER_SOCKET, "", 1, -1);
}

ChildJob child_job_run(ChildJobWork *work, const void *input, size_t size, int timeout_ms)
{
    ChildJob job = {.size = MAX(size, 1)};
    job.results = mmap(NULL, job.size, PROT_READ | PROT_WRITE,
                       MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (job.results == MAP_FAILED)
        g_error("out of memory");
    Worker worker;
    if (!worker_start(&worker, "wcprof-job", run_task, &(Task){work, input, job.results}))
        return job;
    job.finished =
        worker_has_news(&worker, timeout_ms) && message_receive(worker.socket, &(char){0}, 1, NULL);
    worker_end(&worker);
    return job;
}

void child_job_clear(ChildJob *job)
{
    if (job->results)
        munmap(job->results, job->size);
    job->results = NULL;
}
