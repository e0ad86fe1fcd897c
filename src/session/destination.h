/* A place to write to. A file is replaced whole or not at all, and has no name until then;
 * a device, a pipe or standard output ("-") is written in place. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

typedef struct Destination Destination;

/* Refuses what could not be written later, and changes nothing. */
Destination *destination_open(const char *path, GError **error);
void destination_free(Destination *destination);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Destination, destination_free)

/* The stream of a destination that is written in place; NULL for a file. */
FILE *destination_stream(const Destination *destination);
/* A nameless file on a file's own file system, for the caller to read, write and close. */
FILE *destination_scratch(const Destination *destination, GError **error);

/* Says that writing failed, for the reason in errno, and returns false. */
bool destination_fail(const Destination *destination, GError **error);

/* Need not check its writes: the stream's error flag is checked afterwards. */
typedef bool ContentWriter(const void *context, FILE *out, GError **error);

bool destination_write(Destination *destination, ContentWriter *writer, const void *context,
                       GError **error);
