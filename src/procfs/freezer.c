#include "procfs/freezer.h"

#include "procfs/cgroup.h"
#include "procfs/proc.h"

char *freezer_find(pid_t pid, pid_t tid, const GArray *mounts)
{
    static const struct {
        const char *file, *frozen;
    } versions[] = {{"freezer.state", "FROZEN"}, {"cgroup.events", "frozen 1"}};
    g_autofree char *text = proc_read(pid, tid, "cgroup", NULL);
    g_autoptr(GPtrArray) directories = cgroup_directories(text, mounts, "freezer");
    for (size_t i = 0; i < directories->len; i++) {
        for (size_t j = 0; j < G_N_ELEMENTS(versions); j++) {
            g_autofree char *file = g_build_filename(directories->pdata[i], versions[j].file, NULL);
            g_autofree char *state = NULL;
            if (g_file_get_contents(file, &state, NULL, NULL) && strstr(state, versions[j].frozen))
                return g_path_get_dirname(file);
        }
    }
    return NULL;
}
