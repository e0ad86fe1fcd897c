/* A call path's own place, by the rule of profile/own_code.h. Every `path` may be NULL. */
#pragma once

#include "timeline/call_path.h"

/* The path of its module, or "". */
const char *site_file(const Site *site);
bool site_is_own(const Site *site, const SourceFrame *frame);

/* The innermost frame that is the program's own. False if there is none. */
bool path_own_frame(const CallPath *path, SourceFrame *frame);
/* The same, among the functions that `skips` does not hold for. */
bool path_find_own_frame(const CallPath *path, bool (*skips)(const char *function),
                         SourceFrame *frame);
