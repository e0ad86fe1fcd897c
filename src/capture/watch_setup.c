#include "capture/watch_setup.h"

#include "capture/discovery.h"
#include "capture/newcomers.h"
#include "capture/perf/method.h"
#include "capture/ptrace/hold.h"
#include "capture/ptrace/tracer.h"

#include <unistd.h>

void watch_open(Watch *watch, const SamplerSettings *settings)
{
    *watch = (Watch){
        .settings = *settings,
        .channel = channel_new(),
        .keep_fds_below = thread_files_make_room(),
        .processes = g_ptr_array_new_with_free_func(discovery_free_process),
        .by_pid = g_hash_table_new(NULL, NULL),
        .quotas = g_hash_table_new(g_str_hash, g_str_equal),
        .notes = g_hash_table_new(NULL, NULL),
    };
    pid_t reaper = settings->tracer ? settings->tracer->pid : getpid();
    watch->own_files = thread_files_new(reaper, reaper, watch->keep_fds_below);
    watch->newcomers = newcomers_new(settings);
    hold_init(watch);
    for (size_t i = 0; i < settings->pids->len; i++)
        discovery_adopt(watch, g_array_index(settings->pids, pid_t, i));
}

void watch_close(Watch *watch)
{
    g_ptr_array_unref(watch->processes);
    g_hash_table_unref(watch->by_pid);
    g_hash_table_unref(watch->quotas);
    g_clear_pointer(&watch->mounts, g_array_unref);
    g_hash_table_unref(watch->notes);
    perf_clear(watch);
    thread_files_close(&watch->own_files);
    g_clear_pointer(&watch->newcomers, newcomers_free);
    hold_clear(watch);
    channel_free(watch->channel);
}
