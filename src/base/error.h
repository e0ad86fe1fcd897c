/* The one way to fail: a GError that says what was tried, on what, and what the user can do. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define WCPROF_ERROR wcprof_error_quark()
GQuark wcprof_error_quark(void);

typedef enum {
    ERROR_FAILED,
    ERROR_USAGE,
    ERROR_CANNOT_RUN, /* the program to launch exists but does not start */
    ERROR_NOT_FOUND,  /* the program to launch does not exist */
} ErrorCode;

/* Each sets *error and returns false, so that a caller can `return fail(...)`. */
bool fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool fail_usage(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Appends ": " and the text of errno. */
bool fail_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
