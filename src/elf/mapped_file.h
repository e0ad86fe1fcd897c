/* Finds the very file that a process has mapped, whatever has become of its path. */
#pragma once

#include "isolate/file_loader.h"
#include "procfs/image.h"
#include "procfs/maps.h"

/* The path that the file has or had. The caller frees it. */
char *mapped_file_path(const Mapping *mapping);

/* The same path as the process would spell it after a chroot: a suffix of `path`. */
const char *path_inside_root(const Image *image, const char *path);

/* The whole file, or NULL. */
GBytes *mapped_file_load(FileLoader *loader, const Image *image, const Mapping *mapping,
                         FileFacts *facts);

/* The last resort, for a file that is deleted or forbidden: the parts of it that the process has
 * mapped, which hold the unwind tables, the build id and the exported names. */
GBytes *mapped_file_recover(FileLoader *loader, const Image *image, const Maps *maps,
                            const Mapping *mapping);
