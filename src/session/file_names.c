#include "session/file_names.h"

#include <glib.h>
#include <string.h>

static const char *last_part(const char *path)
{
    return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

static const char *find_extension(const char *path)
{
    const char *name = last_part(path), *extension = strrchr(name, '.') ?: name + strlen(name);
    return g_str_has_suffix(name, ".pb.gz") ? extension - strlen(".pb") : extension;
}

bool file_name_is_plain(const char *path)
{
    return strcmp(path, "-") != 0 &&
           (!g_file_test(path, G_FILE_TEST_EXISTS) || g_file_test(path, G_FILE_TEST_IS_REGULAR));
}

char *file_name_insert(const char *path, const char *text)
{
    const char *extension = find_extension(path);
    return g_strdup_printf("%.*s%s%s", (int)(extension - path), path, text, extension);
}

char *file_name_stamped(const char *path)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *stamp = g_date_time_format(now, "-%Y%m%dT%H%M%SZ");
    bool has_stem = find_extension(path) > last_part(path);
    return file_name_insert(path, stamp + !has_stem);
}
