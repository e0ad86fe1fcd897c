/* The processes that a selection matches as a command begins. */
#pragma once

#include "procfs/selection.h"

/* Adds those that wcprof may read to `pids`, and a sentence on any others to the list `notes`.
 * Fails if a name or cgroup matches nothing, or nothing that matches can be read. */
bool choose_processes(const Selection *selection, GArray *pids, char ***notes, GError **error);
