#include "symbols/kernel_names.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    uint64_t address;
    const char *name;
} KernelSymbol;

struct KernelNames {
    char *text;
    GArray *symbols; /* by address */
};

static int by_address(const void *first, const void *second)
{
    const KernelSymbol *a = first, *b = second;
    return (a->address > b->address) - (a->address < b->address);
}

KernelNames *kernel_names_parse(char *text)
{
    KernelNames *names = g_new(KernelNames, 1);
    *names = (KernelNames){text, g_array_new(FALSE, FALSE, sizeof(KernelSymbol))};
    /* "ADDRESS TYPE NAME", and a tab and the module's name if it is in one. */
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        KernelSymbol symbol = {strtoull(line, &line, 16), NULL};
        if (!symbol.address || strnlen(line, 4) < 4 || !strchr("tTwW", line[1]))
            continue;
        line += 3;
        symbol.name = strsep(&line, "\t");
        g_array_append_val(names->symbols, symbol);
    }
    g_array_sort(names->symbols, by_address);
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
    g_array_unref(names->symbols);
    g_free(names->text);
    g_free(names);
}

static const char *find(const KernelNames *names, uint64_t address)
{
    size_t low = 0, high = names->symbols->len;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (g_array_index(names->symbols, KernelSymbol, middle).address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? g_array_index(names->symbols, KernelSymbol, low - 1).name : NULL;
}

char **kernel_names_of(const KernelNames *names, const uint64_t *addresses, size_t count)
{
    g_autoptr(GStrvBuilder) list = g_strv_builder_new();
    /* A caller's address is that of the instruction after its call. */
    for (size_t i = 0; i < count; i++) {
        const char *name = find(names, addresses[i] - (i > 0));
        if (name)
            g_strv_builder_add(list, name);
    }
    return g_strv_builder_end(list);
}
