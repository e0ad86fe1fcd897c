#include "session/choose.h"

#include "base/error.h"
#include "base/text.h"
#include "procfs/access.h"
#include "procfs/listing.h"
#include "session/near_names.h"

#include <string.h>

#define HIDEPID "/proc is mounted with hidepid, which hides other users' processes without sudo"

typedef void NameCollector(GHashTable *names, pid_t pid, const ThreadStat *leader);

static bool matches(const Selection *selection, pid_t pid, ThreadStat *leader)
{
    return proc_read_stat(pid, pid, leader) && selection_matches(selection, pid, leader);
}

static void collect_names(GHashTable *names, pid_t pid, const ThreadStat *leader)
{
    char *program = selection_program_name(pid);
    if (strlen(leader->name) < THREAD_NAME_SIZE - 1 || !g_str_has_prefix(program, leader->name))
        g_hash_table_add(names, g_strdup(leader->name));
    g_hash_table_add(names, program);
}

static void collect_cgroups(GHashTable *names, pid_t pid, G_GNUC_UNUSED const ThreadStat *leader)
{
    g_autofree char *text = proc_read(pid, pid, "cgroup", NULL);
    g_auto(GStrv) lines = g_strsplit(text ?: "", "\n", -1);
    for (char **line = lines; *line; line++)
        g_hash_table_add(names, g_strdup(strchr(*line, '/') ?: ""));
}

/* `part` has one name or cgroup. Near ones are sought among the processes of `scope`. */
static bool check_part(const Selection *part, const Selection *scope, const GArray *everyone,
                       GError **error)
{
    ThreadStat leader;
    for (size_t i = 0; i < everyone->len; i++)
        if (matches(part, g_array_index(everyone, pid_t, i), &leader))
            return true;
    NameCollector *collect = part->names ? collect_names : collect_cgroups;
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < everyone->len; i++)
        if (matches(scope, g_array_index(everyone, pid_t, i), &leader))
            collect(names, g_array_index(everyone, pid_t, i), &leader);
    g_autofree char *near = near_names(*(part->names ?: part->cgroups), names);
    g_autofree char *wanted = selection_describe(part);
    return fail(error, "there are no %s%s%s%s", wanted, *near ? ". The nearest: " : "", near,
                access_is_limited_by_hidepid() ? ". " HIDEPID : "");
}

static bool check_each_part(const Selection *selection, const GArray *everyone, GError **error)
{
    const Selection all = {.all = true};
    const Selection in_cgroups = {.all = true, .cgroups = selection->cgroups};
    for (char **path = selection->cgroups; path && *path; path++)
        if (!check_part(&(Selection){.cgroups = (char *[]){*path, NULL}}, &all, everyone, error))
            return false;
    for (char **name = selection->names; name && *name; name++)
        if (!check_part(&(Selection){false, (char *[]){*name, NULL}, selection->cgroups},
                        &in_cgroups, everyone, error))
            return false;
    return true;
}

bool choose_processes(const Selection *selection, GArray *pids, char ***notes, GError **error)
{
    g_autoptr(GArray) everyone = proc_list_processes();
    if (!check_each_part(selection, everyone, error))
        return false;
    g_autoptr(GError) refusal = NULL;
    unsigned refused = 0;
    for (size_t i = 0; i < everyone->len; i++) {
        pid_t pid = g_array_index(everyone, pid_t, i);
        ThreadStat leader;
        if (!matches(selection, pid, &leader))
            continue;
        if (access_check(&pid, refused ? NULL : &refusal))
            g_array_append_val(pids, pid);
        else if (proc_lives(pid, leader.start_time))
            refused++;
        else if (!refused)
            g_clear_error(&refusal);
    }
    if (!pids->len)
        return fail(error, "%s", refused ? refusal->message : "there is no process but wcprof");
    if (refused) {
        g_autofree char *note =
            g_strdup_printf("%u %s left out. For example, wcprof %s.", refused,
                            refused == 1 ? "process was" : "processes were", refusal->message);
        text_list_append(notes, note);
    }
    if (access_is_limited_by_hidepid())
        text_list_append(notes, "Processes are missing: " HIDEPID ".");
    return true;
}
