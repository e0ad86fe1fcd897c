#include "procfs/selection.h"

#include "procfs/mounts.h"

#include <fnmatch.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

enum {
    DEEPEST_HELPER = 3
};

bool selection_is_set(const Selection *selection)
{
    return selection->all || selection->names || selection->cgroups;
}

void selection_clear(Selection *selection)
{
    g_strfreev(selection->names);
    g_strfreev(selection->cgroups);
    *selection = (Selection){0};
}

static char *describe_list(const char *lead, char **list)
{
    g_autofree char *words = list ? g_strjoinv(" or ", list) : NULL;
    return g_strconcat(list ? lead : "", words, NULL);
}

char *selection_describe(const Selection *selection)
{
    g_autofree char *names = describe_list(" named ", selection->names);
    g_autofree char *cgroups = describe_list(" in cgroup ", selection->cgroups);
    return g_strconcat(selection->all ? "all processes" : "processes", names, cgroups, NULL);
}

char *selection_program_name(pid_t pid)
{
    static const char deleted[] = " (deleted)";
    char path[32], link[PATH_MAX];
    g_snprintf(path, sizeof path, "/proc/%d/exe", pid);
    ssize_t length = readlink(path, link, sizeof link - 1);
    link[MAX(length, 0)] = '\0';
    if (g_str_has_suffix(link, deleted))
        link[length - strlen(deleted)] = '\0';
    return length > 0 ? g_path_get_basename(link) : g_strdup("");
}

/* The plain comparison serves a name with brackets in it. */
static bool glob_matches(const char *glob, const char *text)
{
    return *text && (!strcmp(glob, text) || !fnmatch(glob, text, FNM_CASEFOLD));
}

bool selection_name_matches(const char *glob, const char *name, const char *program)
{
    /* A script's long name is nowhere but in the kernel's cut copy. */
    bool is_cut = strlen(name) == THREAD_NAME_SIZE - 1 && !g_str_has_prefix(program, name);
    return glob_matches(glob, name) || glob_matches(glob, program) ||
           (is_cut && !g_ascii_strncasecmp(glob, name, strlen(name)));
}

/* Version 1 mounts each hierarchy in a folder that is named after its controllers. */
static const char *below_hierarchy(const char *path, const char *controllers)
{
    const char *name = g_str_has_prefix(controllers, "name=") ? controllers + strlen("name=")
                       : *controllers                         ? controllers
                                                              : "unified";
    g_autofree char *names = g_strconcat(",", name, ",", NULL);
    size_t length = *path ? strcspn(path + 1, "/") : 0;
    g_autofree char *folder = g_strdup_printf(",%.*s,", (int)length, *path ? path + 1 : "");
    if (strstr(names, folder))
        return path + 1 + length;
    return *controllers ? NULL : path;
}

static bool line_matches(const char *path, const char *controllers, const char *cgroup)
{
    g_autofree char *wanted = g_canonicalize_filename(path, "/");
    const char *mounted = path_below(wanted, "/sys/fs/cgroup");
    const char *inside = mounted ? below_hierarchy(mounted, controllers) : wanted;
    if (!inside)
        return false;
    g_autofree char *part = g_strconcat(inside, g_str_equal(inside, "/") ? "" : "/", NULL);
    g_autofree char *whole = g_strconcat(cgroup, "/", NULL);
    return *path == '/' ? g_str_has_prefix(whole, part) : strstr(whole, part) != NULL;
}

bool selection_cgroup_matches(const char *path, const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        if (g_strv_length(fields) == 3 && line_matches(path, fields[1], fields[2]))
            return true;
    }
    return false;
}

static bool has_name(char **globs, pid_t pid, const char *name)
{
    g_autofree char *program = selection_program_name(pid);
    while (*globs && !selection_name_matches(*globs, name, program))
        globs++;
    return *globs;
}

static bool is_in_cgroup(char **paths, pid_t pid)
{
    g_autofree char *text = proc_read(pid, pid, "cgroup", NULL);
    while (*paths && !selection_cgroup_matches(*paths, text ?: ""))
        paths++;
    return *paths;
}

/* A helper descends from wcprof, and has run no program of its own. */
static bool is_wcprof(pid_t pid, ThreadStat stat)
{
    for (int i = 0; i < DEEPEST_HELPER && stat.flags & THREAD_FORKED_WITHOUT_EXEC; i++) {
        pid = stat.parent;
        if (pid == getpid() || !proc_read_stat(pid, pid, &stat))
            break;
    }
    return pid == getpid();
}

bool selection_matches(const Selection *selection, pid_t pid, const ThreadStat *leader)
{
    return selection_is_set(selection) && !(leader->flags & THREAD_OF_KERNEL) &&
           !proc_has_exited(leader) &&
           (!selection->names || has_name(selection->names, pid, leader->name)) &&
           (!selection->cgroups || is_in_cgroup(selection->cgroups, pid)) &&
           !is_wcprof(pid, *leader);
}
