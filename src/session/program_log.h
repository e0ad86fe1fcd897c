/* Keeps a launched program off the terminal that the live view needs. Of its standard streams,
 * those that are terminals become /dev/null and a file; redirected ones stay as they are.
 * A file, unlike a pipe, never blocks the program and outlives wcprof. */
#pragma once

#include "session/session.h"

/* As session_open. Sets *log_path if it makes the file. */
Session *session_open_logged(const Options *options, char **log_path, GError **error);

/* Removes the file if it is empty, and returns whether it stays. */
bool program_log_finish(const char *log_path);
