#include "procfs/kernel_place.h"

#include "base/text.h"
#include "procfs/proc.h"

KernelPlace *kernel_place_parse(const char *stack, const char *wchan)
{
    KernelPlace *place = g_new0(KernelPlace, 1);
    if (stack && stack[0])
        place->stack = proc_parse_kernel_stack(stack);
    if (wchan && wchan[0] && !g_str_equal(wchan, "0"))
        place->wchan = text_printable(wchan);
    place->lines = place->stack ? g_strjoinv("\n", place->stack) : g_strdup(place->wchan ?: "");
    return place;
}

KernelPlace *kernel_place_read(pid_t pid, pid_t tid)
{
    g_autofree char *stack = proc_read(pid, tid, "stack", NULL);
    g_autofree char *wchan = proc_read(pid, tid, "wchan", NULL);
    return kernel_place_parse(stack, wchan);
}

void kernel_place_free(KernelPlace *place)
{
    g_strfreev(place->stack);
    g_free(place->wchan);
    g_free(place->lines);
    g_free(place);
}

bool kernel_place_has(const KernelPlace *place, const char *pattern)
{
    return g_regex_match_simple(pattern, place->lines, G_REGEX_MULTILINE, 0);
}
