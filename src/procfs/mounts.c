#include "procfs/mounts.h"

#include <stdio.h>
#include <sys/sysmacros.h>

static void mount_clear(void *data)
{
    Mount *mount = data;
    g_free(mount->root);
    g_free(mount->point);
    g_free(mount->type);
    g_free(mount->source);
    g_free(mount->options);
}

/* "ID PARENT MAJOR:MINOR ROOT POINT ... - TYPE SOURCE OPTIONS", with octal escapes. */
static bool parse_mount(const char *line, Mount *mount)
{
    const char *dash = strstr(line, " - ");
    unsigned major, minor;
    if (!dash || sscanf(line, "%d %*d %u:%u", &mount->id, &major, &minor) != 3)
        return false;
    g_auto(GStrv) before = g_strsplit(line, " ", 6);
    g_auto(GStrv) after = g_strsplit(dash + 3, " ", 3);
    if (g_strv_length(before) < 6 || g_strv_length(after) < 3)
        return false;
    mount->device = makedev(major, minor);
    mount->root = g_strcompress(before[3]);
    mount->point = g_strcompress(before[4]);
    mount->type = g_strdup(after[0]);
    mount->source = g_strdup(after[1]);
    mount->options = g_strdup(after[2]);
    return true;
}

GArray *mounts_parse(const char *text)
{
    GArray *mounts = g_array_new(FALSE, FALSE, sizeof(Mount));
    g_array_set_clear_func(mounts, mount_clear);
    g_autofree char *copy = g_strdup(text);
    Mount mount;
    for (char *rest = copy; rest;)
        if (parse_mount(strsep(&rest, "\n"), &mount))
            g_array_append_val(mounts, mount);
    return mounts;
}

const Mount *mounts_find_id(const GArray *mounts, int id)
{
    for (unsigned i = 0; i < mounts->len; i++)
        if (g_array_index(mounts, Mount, i).id == id)
            return &g_array_index(mounts, Mount, i);
    return NULL;
}

const Mount *mounts_find_device(const GArray *mounts, dev_t device)
{
    for (unsigned i = 0; i < mounts->len; i++)
        if (g_array_index(mounts, Mount, i).device == device)
            return &g_array_index(mounts, Mount, i);
    return NULL;
}

const char *path_below(const char *path, const char *directory)
{
    size_t length = g_str_equal(directory, "/") ? 0 : strlen(directory);
    bool below = !strncmp(path, directory, length) && (!path[length] || path[length] == '/');
    return below ? path + length : NULL;
}

const Mount *mounts_find_path(const GArray *mounts, const char *path)
{
    const Mount *deepest = NULL;
    for (unsigned i = 0; i < mounts->len; i++) {
        const Mount *mount = &g_array_index(mounts, Mount, i);
        if (path_below(path, mount->point) &&
            (!deepest || strlen(mount->point) >= strlen(deepest->point)))
            deepest = mount;
    }
    return deepest;
}

bool mount_is_served(const Mount *mount)
{
    static const char *const types[] = {"fuse", "nfs", "cifs",   "smb",     "9p",
                                        "ceph", "afs", "lustre", "virtiofs"};
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        if (g_str_has_prefix(mount->type, types[i]))
            return true;
    return false;
}
