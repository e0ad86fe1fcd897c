#include "procfs/cgroup.h"

#include "base/clock.h"
#include "procfs/mounts.h"

#include <stdlib.h>

static bool list_has(const char *list, const char *word)
{
    g_auto(GStrv) words = g_strsplit(list, ",", -1);
    return g_strv_contains((const char *const *)words, word);
}

static bool serves(const Mount *mount, const char *controllers, const char *controller)
{
    if (!*controllers)
        return g_str_equal(mount->type, "cgroup2");
    return g_str_equal(mount->type, "cgroup") && list_has(controllers, controller) &&
           list_has(mount->options, controller);
}

GPtrArray *cgroup_directories(const char *text, const GArray *mounts, const char *controller)
{
    GPtrArray *directories = g_ptr_array_new_with_free_func(g_free);
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        /* "ID:CONTROLLERS:PATH". The path leads up if it is outside our cgroup namespace. */
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        if (g_strv_length(fields) < 3 || path_below(fields[2], "/.."))
            continue;
        for (unsigned i = 0; i < mounts->len; i++) {
            const Mount *mount = &g_array_index(mounts, Mount, i);
            const char *below = path_below(fields[2], mount->root);
            if (below && serves(mount, fields[1], controller)) {
                g_ptr_array_add(directories,
                                g_strconcat(mount->point, below[0] && below[1] ? below : "", NULL));
                break;
            }
        }
    }
    return directories;
}

static char *read_file(const char *directory, const char *name)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    char *text;
    return g_file_get_contents(path, &text, NULL, NULL) ? text : NULL;
}

double cgroup_quota_cpus(const char *directory)
{
    /* "QUOTA PERIOD" or "max PERIOD"; in version 1, two files, with -1 for no quota. */
    g_autofree char *quota =
        read_file(directory, "cpu.max") ?: read_file(directory, "cpu.cfs_quota_us");
    g_autofree char *period = read_file(directory, "cpu.cfs_period_us");
    if (!quota)
        return 0;
    char *rest;
    double quota_us = g_ascii_strtod(quota, &rest);
    return quota_us > 0 ? quota_us / g_ascii_strtod(period ?: rest, NULL) : 0;
}

GPtrArray *cgroup_quota_directories(const char *text, const GArray *mounts)
{
    GPtrArray *found = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) directories = cgroup_directories(text, mounts, "cpu");
    for (size_t i = 0; i < directories->len; i++) {
        char *directory = directories->pdata[i];
        size_t top = strlen(mounts_find_path(mounts, directory)->point);
        for (; strlen(directory) >= MAX(top, 2); *strrchr(directory, '/') = '\0')
            if (cgroup_quota_cpus(directory) > 0)
                g_ptr_array_add(found, g_strdup(directory));
    }
    return found;
}

int64_t cgroup_throttled_ns(const char *directory)
{
    g_autofree char *text = read_file(directory, "cpu.stat") ?: g_strdup("");
    const char *line;
    if ((line = strstr(text, "throttled_usec ")))
        return strtoll(strchr(line, ' '), NULL, 10) * NS_PER_US;
    return (line = strstr(text, "throttled_time ")) ? strtoll(strchr(line, ' '), NULL, 10) : 0;
}
