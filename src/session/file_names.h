/* The parts of an output's name. */
#pragma once

#include <stdbool.h>

/* Whether it names a regular file or a new one, and not "-", a pipe, a device or a directory. */
bool file_name_is_plain(const char *path);
/* Puts `text` before the extension, as in DIR/NAMEtext.pb.gz. The caller frees it. */
char *file_name_insert(const char *path, const char *text);
/* The same with the time, as in DIR/NAME-20270101T120000Z.prof. */
char *file_name_stamped(const char *path);
