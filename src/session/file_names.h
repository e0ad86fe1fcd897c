/* The parts of an output's name. */
#pragma once

/* Puts `text` before the extension: DIR/NAME.pb.gz gives DIR/NAMEtext.pb.gz. The caller frees it.
 */
char *file_name_insert(const char *path, const char *text);
/* The same with the time, as in DIR/NAME-20270101T120000Z.prof. */
char *file_name_stamped(const char *path);
