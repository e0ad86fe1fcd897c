/* One piece of work that a hung process could block, done by a worker with a deadline. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    void *results; /* zeros, but for what the work wrote; pages that it left alone cost nothing */
    size_t size;
    bool finished;
} ChildJob;

typedef void ChildJobWork(const void *input, void *results);

ChildJob child_job_run(ChildJobWork *work, const void *input, size_t size, int timeout_ms);
void child_job_clear(ChildJob *job);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ChildJob, child_job_clear)
