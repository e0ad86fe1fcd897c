#include "symbols/go_version.h"

enum {
    HEADER_SIZE = 32,
    LONGEST_VERSION = 127, /* so that its length takes one byte */
};

/* After the header come a length and a text such as "go1.22.3" or "devel go1.27-a1b2c3". */
int go_minor_version(const ElfFile *file)
{
    size_t size = 0;
    const uint8_t *info = file ? elf_file_section(file, ".go.buildinfo", &size) : NULL;
    if (!info)
        return 0;
    if (size <= HEADER_SIZE || info[HEADER_SIZE] > MIN(LONGEST_VERSION, size - HEADER_SIZE - 1))
        return -1;
    g_autofree char *version = g_strndup((const char *)info + HEADER_SIZE + 1, info[HEADER_SIZE]);
    const char *start = strstr(version, "go1.");
    uint64_t minor = start ? g_ascii_strtoull(start + strlen("go1."), NULL, 10) : 0;
    return minor && minor < INT_MAX ? (int)minor : -1;
}
