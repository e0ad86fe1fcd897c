#include "symbols/kernel_names.h"

#include "symbols/range_index.h"

#include <stdlib.h>
#include <string.h>

struct KernelNames {
    char *text;
    RangeIndex *starts; /* to where the name lies in `text` */
};

KernelNames *kernel_names_parse(char *text)
{
    KernelNames *names = g_new(KernelNames, 1);
    *names = (KernelNames){text, range_index_new()};
    /* "ADDRESS TYPE NAME", and a tab and the module's name if it is in one. */
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        uint64_t address = strtoull(line, &line, 16);
        if (!address || strnlen(line, 4) < 4 || !strchr("tTwW", line[1]))
            continue;
        line += 3;
        range_index_add(names->starts, address, address, strsep(&line, "\t") - text);
    }
    range_index_sort(names->starts);
    return names;
}

KernelNames *kernel_names_read(void)
{
    char *text = NULL;
    g_file_get_contents("/proc/kallsyms", &text, NULL, NULL);
    return kernel_names_parse(text);
}

void kernel_names_free(KernelNames *names)
{
    g_array_unref(names->starts);
    g_free(names->text);
    g_free(names);
}

char **kernel_names_of(const KernelNames *names, const uint64_t *addresses, size_t count)
{
    g_autoptr(GStrvBuilder) list = g_strv_builder_new();
    /* A caller's address is that of the instruction after its call. */
    for (size_t i = 0; i < count; i++) {
        const AddressRange *symbol = range_index_floor(names->starts, addresses[i] - (i > 0));
        if (symbol)
            g_strv_builder_add(list, names->text + symbol->value);
    }
    return g_strv_builder_end(list);
}
