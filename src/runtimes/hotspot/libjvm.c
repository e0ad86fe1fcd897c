#include "runtimes/hotspot/libjvm.h"

#include "elf/symbol_list.h"

#include <string.h>

typedef struct {
    uint64_t start, size;
    CodeRole role;
} Function;

struct Libjvm {
    uint64_t bias, stub_list;
    GArray *functions;
};

/* Mangled names up to their arguments, which differ between versions. */
static const struct {
    const char *prefix;
    CodeRole role;
} roles[] = {
    {"_ZN20SafepointSynchronize5blockE", IN_VM_SAFEPOINT},
    {"_ZN20SafepointSynchronize5beginE", IN_VM_SAFEPOINT},
    {"_ZN8VMThread7executeE", IN_VM_OPERATION},
    {"_ZN8VMThread19wait_until_executedE", IN_VM_OPERATION},
    {"_ZN15G1CollectedHeap23attempt_allocation_slowE", IN_VM_COLLECTION},
    {"_ZN15G1CollectedHeap28attempt_allocation_humongousE", IN_VM_COLLECTION},
    {"_ZN15G1CollectedHeap19do_collection_pauseE", IN_VM_COLLECTION},
    {"_ZN20ParallelScavengeHeap12mem_allocateE", IN_VM_COLLECTION},
    {"_ZN20ParallelScavengeHeap17mem_allocate_workE", IN_VM_COLLECTION},
    {"_ZN10SerialHeap17mem_allocate_workE", IN_VM_COLLECTION},
    {"_ZN16GenCollectedHeap17mem_allocate_workE", IN_VM_COLLECTION},
    {"_ZN18GenCollectorPolicy17mem_allocate_workE", IN_VM_COLLECTION},
    {"_ZN14ZPageAllocator10alloc_pageE", IN_VM_COLLECTION},
    {"_ZN14XPageAllocator10alloc_pageE", IN_VM_COLLECTION},
    {"JVM_GC", IN_VM_COLLECTION},
};

/* Called a million times, mostly to fail within five bytes. */
static bool starts_with(const char *name, const char *prefix)
{
    for (; *prefix && *prefix == *name; name++)
        prefix++;
    return !*prefix;
}

Libjvm *libjvm_new(const CodeRange *code)
{
    Libjvm *libjvm = g_new(Libjvm, 1);
    *libjvm = (Libjvm){code->bias, 0, g_array_new(false, false, sizeof(Function))};
    const SymbolList *symbols = &module_file(code->module)->full_symbols;
    for (size_t i = 0; i < symbols->count; i++) {
        GElf_Sym symbol;
        const char *name = symbol_list_get(symbols, i, &symbol);
        if (name && g_str_equal(name, "_ZN12StubCodeDesc5_listE"))
            libjvm->stub_list = code->bias + symbol.st_value;
        for (size_t j = 0; name && j < G_N_ELEMENTS(roles); j++) {
            Function function = {code->bias + symbol.st_value, symbol.st_size, roles[j].role};
            if (starts_with(name, roles[j].prefix))
                g_array_append_val(libjvm->functions, function);
        }
    }
    return libjvm;
}

void libjvm_free(Libjvm *libjvm)
{
    g_array_unref(libjvm->functions);
    g_free(libjvm);
}

CodeRole libjvm_role(const Libjvm *libjvm, AddressSpace *space, uint64_t address)
{
    const CodeRange *code = address_space_find_code(space, address);
    if (!code || !code->module)
        return IN_OTHER_CODE;
    if (code->bias != libjvm->bias)
        return strstr(module_path(code->module), "/libjli.so") ? IN_LAUNCHER : IN_OTHER_CODE;
    for (unsigned i = 0; i < libjvm->functions->len; i++) {
        const Function *function = &g_array_index(libjvm->functions, Function, i);
        if (address - function->start < function->size)
            return function->role;
    }
    return IN_VM;
}

uint64_t libjvm_stub_list(const Libjvm *libjvm)
{
    return libjvm->stub_list;
}
