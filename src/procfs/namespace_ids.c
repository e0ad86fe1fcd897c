#include "procfs/namespace_ids.h"

#include "procfs/proc.h"

GArray *proc_read_namespace_ids(pid_t pid, pid_t tid)
{
    g_autofree char *status = proc_read(pid, tid, "status", NULL);
    const char *state = proc_field(status, "State");
    if (!state || *state == 'Z' || *state == 'X')
        return proc_parse_ids("");
    return proc_parse_ids(proc_field(status, "NSpid") ?: proc_field(status, "Pid") ?: "");
}

pid_t proc_read_inner_id(pid_t pid, pid_t tid)
{
    g_autoptr(GArray) ids = proc_read_namespace_ids(pid, tid);
    return ids->len ? g_array_index(ids, pid_t, ids->len - 1) : 0;
}
