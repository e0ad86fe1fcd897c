#include "runtimes/host.h"

#include "procfs/namespace_ids.h"

bool host_find_symbol(const RuntimeHost *host, const char *name, HostSymbol *symbol)
{
    Elf64_Sym found;
    const CodeRange *code = address_space_find_export(host->space, name, &found);
    if (code)
        *symbol = (HostSymbol){code, found.st_value + code->bias, found.st_size};
    return code;
}

void host_note(const RuntimeHost *host, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *note = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!g_ptr_array_find_with_equal_func(host->notes, note, g_str_equal, NULL))
        g_ptr_array_add(host->notes, g_steal_pointer(&note));
}

pid_t host_inner_tid(const RuntimeHost *host, pid_t tid)
{
    if (address_space_image(host->space)->inner_pid == host->pid)
        return tid;
    return proc_read_inner_id(host->pid, tid);
}
