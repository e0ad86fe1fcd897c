/* A place to write to. A file is replaced whole or not at all, and has no name until then;
 * a device, a pipe or standard output ("-") is written in place. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

typedef struct Destination Destination;

typedef enum {
    DESTINATION_REPLACES = 0,
    DESTINATION_IS_NEW = 1 << 0,     /* if the name is taken, the file gets NAME_2, NAME_3, ... */
    DESTINATION_IS_PRIVATE = 1 << 1, /* only its owner may read a new file */
    DESTINATION_IS_QUEUED = 1 << 2,  /* a stream's reader cannot hold wcprof up */
} DestinationFlags;

/* Refuses what could not be written later, and changes nothing. */
Destination *destination_open(const char *path, DestinationFlags flags, GError **error);
/* One in this file's directory, with `suffix` after its name. */
Destination *destination_open_beside(const Destination *destination, const char *suffix,
                                     GError **error);
void destination_free(Destination *destination);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Destination, destination_free)

/* Makes the next write that of a new file. The path may differ only in its last part. */
void destination_renew(Destination *destination, const char *path);
/* As it was given, but for any number that a new file needed. */
const char *destination_path(const Destination *destination);

/* The stream of a destination that is written in place; NULL for a file. */
FILE *destination_stream(const Destination *destination);
bool destination_is_terminal(const Destination *destination);
/* Sends what a queued stream holds. Returns false if nothing more can reach its reader. */
bool destination_pump(Destination *destination);
bool destination_has_lost_reader(const Destination *destination);
/* A nameless file on a file's own file system, for the caller to read, write and close. */
FILE *destination_scratch(const Destination *destination, GError **error);

/* Says that writing failed, for the reason in errno, and returns false. */
bool destination_fail(const Destination *destination, GError **error);

/* Need not check its writes: the stream's error flag is checked afterwards. */
typedef bool ContentWriter(const void *context, FILE *out, GError **error);

bool destination_write(Destination *destination, ContentWriter *writer, const void *context,
                       GError **error);
