#include "procfs/freezer.h"

#include "procfs/mounts.h"
#include "procfs/proc.h"

static const struct {
    const char *type, *controller, *file, *frozen;
} versions[] = {
    {"cgroup", "freezer", "freezer.state", "FROZEN"},
    {"cgroup2", "", "cgroup.events", "frozen 1"},
};

static char *frozen_directory(const Mount *mount, const char *controllers, const char *path)
{
    const char *below = path_below(path, mount->root);
    for (size_t i = 0; below && i < G_N_ELEMENTS(versions); i++) {
        const char *wanted = versions[i].controller;
        if (!g_str_equal(mount->type, versions[i].type) || !strstr(mount->options, wanted) ||
            !(*wanted ? strstr(controllers, wanted) != NULL : !*controllers))
            continue;
        g_autofree char *file = g_build_filename(mount->point, below, versions[i].file, NULL);
        g_autofree char *state = NULL;
        if (g_file_get_contents(file, &state, NULL, NULL) && strstr(state, versions[i].frozen))
            return g_path_get_dirname(file);
    }
    return NULL;
}

char *freezer_find(pid_t pid, pid_t tid, const GArray *mounts)
{
    g_autofree char *text = proc_read(pid, tid, "cgroup", NULL);
    for (char *rest = text; rest;) {
        /* "ID:CONTROLLERS:PATH". The path leads up if it is outside our cgroup namespace. */
        g_auto(GStrv) fields = g_strsplit(strsep(&rest, "\n"), ":", 3);
        if (g_strv_length(fields) < 3 || path_below(fields[2], "/.."))
            continue;
        for (unsigned i = 0; i < mounts->len; i++) {
            char *found = frozen_directory(&g_array_index(mounts, Mount, i), fields[1], fields[2]);
            if (found)
                return found;
        }
    }
    return NULL;
}
