/* The user on whose behalf sudo runs wcprof. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

static inline bool is_sudo_user(uid_t user)
{
    g_autofree char *text = g_strdup_printf("%u", user);
    return !g_strcmp0(g_getenv("SUDO_UID"), text);
}
