#include "diagnose/goroutine_evidence.h"

void goroutine_group_free(GoroutineGroup *group)
{
    g_clear_pointer(&group->path, call_path_unref);
    g_clear_pointer(&group->creator, call_path_unref);
    g_array_unref(group->ids);
    g_array_unref(group->threads);
    g_free(group);
}
