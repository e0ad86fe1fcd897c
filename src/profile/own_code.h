/* Tells the code that a programmer wrote from what the system and the language supply. A stack's
 * own place is its innermost frame of the first kind. */
#pragma once

#include <stdbool.h>

/* False for the kernel, the C library, a language's runtime or standard library, and markers.
 * `binary_path` and `file` are "" where unknown. */
bool frame_is_own(const char *binary_path, const char *function, const char *file);

typedef enum {
    PLACE_NEVER,
    PLACE_IF_NO_OWN,
    PLACE_OWN,
} PlaceRank;

/* The place of a stack that has a Python frame is its innermost frame of the highest rank. */
bool frame_is_python(const char *binary_path, const char *function, const char *file);
PlaceRank frame_rank_under_python(const char *binary_path, const char *function, const char *file);

/* Whether no code in this file is a program's own. It needs no symbols. */
bool binary_is_runtime(const char *path);
/* Whether this is one of the FRAME_ markers. */
bool frame_is_marker(const char *function);
