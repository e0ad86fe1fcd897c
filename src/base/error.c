#include "base/error.h"

#include <errno.h>

GQuark wcprof_error_quark(void)
{
    return g_quark_from_static_string("wcprof");
}

bool fail(GError **error, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_propagate_error(error, g_error_new_valist(WCPROF_ERROR, ERROR_FAILED, format, args));
    va_end(args);
    return false;
}

bool fail_usage(GError **error, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_propagate_error(error, g_error_new_valist(WCPROF_ERROR, ERROR_USAGE, format, args));
    va_end(args);
    return false;
}

bool fail_errno(GError **error, const char *format, ...)
{
    const char *cause = g_strerror(errno);
    va_list args;
    va_start(args, format);
    g_autofree char *attempt = g_strdup_vprintf(format, args);
    va_end(args);
    return fail(error, "%s: %s", attempt, cause);
}
