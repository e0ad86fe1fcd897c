#include "session/pipeline.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "isolate/file_view.h"
#include "procfs/proc.h"

#include <unistd.h>

/* After so long, a sampler that has not halted is stuck, and could not be replaced. */
static const int64_t HALT_PATIENCE_NS = NS_PER_S;

bool pipeline_check_options(const Options *options, GError **error)
{
    g_autofree char *own_stack =
        options->kernel ? proc_read(getpid(), getpid(), "stack", NULL) : NULL;
    if (options->kernel && !own_stack)
        return fail_errno(error, "--kernel needs root (CAP_SYS_ADMIN). Run wcprof with sudo, or "
                                 "without --kernel. Reading /proc/self/stack");
    if (options->goroutines && options->no_runtimes)
        return fail_usage(error, "--goroutines reads Go's runtime, which --no-runtimes forbids");
    return debug_dirs_check(options->debug_dirs, error);
}

/* Whether the filter could keep this thread's running time. `name` is NULL if it is not known yet,
 * and then only a list of ids can rule the thread out. */
static bool wants_running(const void *filter, pid_t tid, const char *name)
{
    Filter wanted = *(const Filter *)filter;
    for (char **glob = wanted.thread_globs; !name && glob && *glob; glob++)
        if ((*glob)[strspn(*glob, "0123456789")])
            wanted.thread_globs = NULL;
    g_autofree char *printable = text_printable(name ? name : "");
    Labels labels = {.state = STATE_RUNNING, .tid = tid, .thread = printable};
    for (; labels.mode < MODE_COUNT; labels.mode++)
        if (filter_accepts(&wanted, &labels))
            return true;
    return false;
}

void pipeline_init(Pipeline *pipeline, const Options *options, const Targets *targets)
{
    *pipeline = (Pipeline){
        .duration_ns = options->duration_ns == NO_DURATION ? INT64_MAX : options->duration_ns};
    SamplerSettings settings = {
        .pids = targets->pids,
        .selection = options->selection,
        .launched = targets->launched,
        .children = options->children,
        .kernel = options->kernel,
        .is_brief = options->command == COMMAND_DUMP,
        .tracer = targets->launch.tracer,
        .stop = options->stop,
        .period_ns = NS_PER_S / options->rate_hz,
        .duration_ns = pipeline->duration_ns,
        .wants_running = wants_running,
        .context = &options->filter,
    };
    cpu_share_keep(&pipeline->cpu_share);
    file_views_guard();
    pipeline->symbolizer = symbolizer_new(&(SymbolOptions){options->debug_dirs, options->debuginfod,
                                                           options->quiet ? NULL : options->say});
    pipeline->labeler = wait_labeler_new(pipeline->symbolizer);
    pipeline->tracker =
        tracker_new(pipeline->symbolizer, settings.period_ns, wait_label, pipeline->labeler);
    if (options->no_runtimes)
        tracker_ignore_runtimes(pipeline->tracker);
    if (options->command == COMMAND_RECORD || options->command == COMMAND_SERVE)
        tracker_offer_goroutines(pipeline->tracker, options->goroutines);
    pipeline->sampler = sampler_new(&settings);
}

void pipeline_clear(Pipeline *pipeline)
{
    /* One that is stuck ends with the process. */
    if (sampler_halt(pipeline->sampler, 0))
        sampler_free(pipeline->sampler);
    wait_labeler_free(pipeline->labeler);
    tracker_free(pipeline->tracker);
    symbolizer_free(pipeline->symbolizer);
}

static int64_t watched_ns(const Pipeline *pipeline)
{
    int64_t since_ns = pipeline->sampling_since_ns;
    return pipeline->watched_ns + (since_ns ? clock_now_ns() - since_ns : 0);
}

void pipeline_start(Pipeline *pipeline)
{
    pipeline->is_wanted = true;
    symbolizer_await_downloads(pipeline->symbolizer, false);
    if (!pipeline->sampling_since_ns && sampler_start(pipeline->sampler))
        pipeline->sampling_since_ns = clock_now_ns();
}

bool pipeline_follow(Pipeline *pipeline)
{
    if (pipeline->is_wanted)
        pipeline_start(pipeline); /* a halt may have been under way at the first try */
    sampler_replace_if_stuck(pipeline->sampler);
    cpu_share_keep(&pipeline->cpu_share);
    sampler_note_overload(pipeline->sampler, pipeline->cpu_share.is_overloaded);
    /* A sampler that outruns us must not keep the event loop from its signals. */
    int64_t caught_up_ns = clock_now_ns();
    for (const Event *event; (event = sampler_next_event(pipeline->sampler));) {
        tracker_take(pipeline->tracker, event);
        pipeline->has_ended |= event->kind == EVENT_END;
        if (event->kind == EVENT_CLOCK && event->clock.monotonic_ns > caught_up_ns + 50 * NS_PER_MS)
            break;
    }
    tracker_sample_goroutines(pipeline->tracker, false);
    tracker_release_files(pipeline->tracker);
    return !pipeline->has_ended;
}

/* On a CPU or waiting for one, it is slow but not stuck. */
static bool sampler_is_runnable(const Pipeline *pipeline)
{
    ThreadStat stat;
    return proc_read_stat(getpid(), sampler_tid(pipeline->sampler), &stat) &&
           stat.state == STATE_RUNNING;
}

bool pipeline_halt(Pipeline *pipeline)
{
    pipeline->watched_ns = watched_ns(pipeline);
    pipeline->sampling_since_ns = 0;
    pipeline->is_wanted = false;
    /* A first look at thousands of threads takes long, but it is not stuck while events come. */
    int64_t deadline_ns = clock_now_ns() + HALT_PATIENCE_NS;
    for (size_t threads = 0; !sampler_halt(pipeline->sampler, 10 * NS_PER_MS);) {
        pipeline_follow(pipeline);
        if (tracker_thread_count(pipeline->tracker) > threads || sampler_is_runnable(pipeline))
            deadline_ns = clock_now_ns() + HALT_PATIENCE_NS;
        else if (clock_now_ns() > deadline_ns)
            break;
        threads = tracker_thread_count(pipeline->tracker);
    }
    return pipeline_follow(pipeline);
}

/* The sampler ends by itself at -d, unless it is stuck. */
bool pipeline_is_overdue(Pipeline *pipeline)
{
    /* During the first look at a large process, only the number of threads grows. */
    int64_t progress = tracker_facts(pipeline->tracker).duration_ns +
                       (int64_t)tracker_thread_count(pipeline->tracker);
    if (progress != pipeline->progress)
        pipeline->progressed_ns = clock_now_ns();
    pipeline->progress = progress;
    return clock_now_ns() - pipeline->progressed_ns > HALT_PATIENCE_NS &&
           watched_ns(pipeline) - HALT_PATIENCE_NS > pipeline->duration_ns &&
           !sampler_is_runnable(pipeline);
}

void pipeline_finish(Pipeline *pipeline)
{
    pipeline_halt(pipeline);
    tracker_finish(pipeline->tracker, MIN(pipeline->watched_ns, pipeline->duration_ns));
    tracker_sample_goroutines(pipeline->tracker, true);
    symbolizer_await_downloads(pipeline->symbolizer, true);
}
