#include "procfs/freezer.h"

#include "procfs/cgroup.h"

#include <stdbool.h>

static bool file_has(const char *directory, const char *name, const char *words)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    g_autofree char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) && strstr(text, words);
}

char *freezer_find(const char *cgroups, const GArray *mounts)
{
    g_autoptr(GPtrArray) directories = cgroup_directories(cgroups, mounts, "freezer");
    for (unsigned i = 0; i < directories->len; i++)
        if (file_has(directories->pdata[i], "freezer.state", "FROZEN") ||
            file_has(directories->pdata[i], "cgroup.events", "frozen 1"))
            return g_strdup(directories->pdata[i]);
    return NULL;
}
