#include "runtimes/host.h"

#include "elf/symbol_list.h"
#include "procfs/namespace_ids.h"

bool host_find_symbol(const RuntimeHost *host, const char *name, HostSymbol *symbol)
{
    const Maps *maps = address_space_maps(host->space);
    for (const Mapping *each = maps->mappings; each < maps->mappings + maps->count; each++) {
        const CodeRange *code =
            each->executable ? address_space_find_code(host->space, each->start) : NULL;
        const ElfFile *file = code && code->module ? module_file(code->module) : NULL;
        Elf64_Sym found;
        if (file && elf_find_export(file, name, &found)) {
            *symbol = (HostSymbol){code, found.st_value + code->bias, found.st_size};
            return true;
        }
    }
    return false;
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
