#include "profile/pool.h"

#include <glib.h>

char *pool_name(const char *thread)
{
    char *name = g_strdup(thread), *end = name;
    for (const char *at = thread; *at; at++) {
        if (!g_ascii_isdigit(*at))
            *end++ = *at;
        else if (!g_ascii_isdigit(at[1]))
            *end++ = '*';
    }
    *end = '\0';
    return name;
}
