#include "profile/pool.h"

#include <glib.h>
#include <stdbool.h>

char *pool_name(const char *thread)
{
    char *name = g_strdup(thread), *end = name;
    /* As in the JVM's "C2 CompilerThread" and "G1 Refine#0". */
    bool starts_with_model =
        g_ascii_isupper(thread[0]) && g_ascii_isdigit(thread[1]) && thread[2] == ' ';
    for (const char *at = thread; *at; at++) {
        if (!g_ascii_isdigit(*at) || (starts_with_model && at == thread + 1))
            *end++ = *at;
        else if (!g_ascii_isdigit(at[1]))
            *end++ = '*';
    }
    *end = '\0';
    return name;
}
