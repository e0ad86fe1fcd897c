#include "runtimes/hotspot/libjvm.h"

#include "elf/symbol_list.h"

#include <string.h>

enum {
    MOST_FUNCTIONS = 128
};

typedef struct {
    uint64_t start, size;
    Sign sign;
} Function;

struct Libjvm {
    Module *module;
    uint64_t bias, stub_list, operation, sweeps;
    GArray *functions;
    GHashTable *operations; /* names, by the first word of an object */
};

/* Mangled names up to their arguments, which differ between versions. */
static const struct {
    const char *prefix;
    Sign sign;
} telling[] = {
    {"_ZN13InstanceKlass15initialize_implE", SIGN_CLASS_INIT},
    {"_ZN20SafepointSynchronize5blockE", SIGN_PAUSED},
    {"_ZN20SafepointSynchronize5beginE", SIGN_STOPPING},
    {"_ZN8VMThread7executeE", SIGN_PAUSED},
    {"_ZN8VMThread19wait_until_executedE", SIGN_PAUSED},
    {"_ZN15G1CollectedHeap23attempt_allocation_slowE", SIGN_COLLECTION},
    {"_ZN15G1CollectedHeap28attempt_allocation_humongousE", SIGN_COLLECTION},
    {"_ZN15G1CollectedHeap19do_collection_pauseE", SIGN_COLLECTION},
    {"_ZN20ParallelScavengeHeap12mem_allocateE", SIGN_COLLECTION},
    {"_ZN20ParallelScavengeHeap17mem_allocate_workE", SIGN_COLLECTION},
    {"_ZN10SerialHeap17mem_allocate_workE", SIGN_COLLECTION},
    {"_ZN16GenCollectedHeap17mem_allocate_workE", SIGN_COLLECTION},
    {"_ZN18GenCollectorPolicy17mem_allocate_workE", SIGN_COLLECTION},
    {"_ZN14ZPageAllocator10alloc_pageE", SIGN_COLLECTION},
    {"_ZN14XPageAllocator10alloc_pageE", SIGN_COLLECTION},
    {"JVM_GC", SIGN_COLLECTION},
};

/* Called a million times, mostly to fail within five bytes. */
static bool starts_with(const char *name, const char *prefix)
{
    for (; *prefix && *prefix == *name; name++)
        prefix++;
    return !*prefix;
}

static void note_symbol(Libjvm *libjvm, const char *name, uint64_t address, uint64_t size)
{
    if (starts_with(name, "_ZN12StubCodeDesc5_listE"))
        libjvm->stub_list = address;
    if (starts_with(name, "_ZN8VMThread17_cur_vm_operationE"))
        libjvm->operation = address;
    if (starts_with(name, "_ZN14NMethodSweeper11_traversalsE") ||
        starts_with(name, "_ZN9CodeCache9_gc_epochE"))
        libjvm->sweeps = address;
    if (starts_with(name, "_ZTV")) {
        const char *type = name + strlen("_ZTV");
        type += strspn(type, "0123456789");
        /* An object points past the two words that start its virtual table. */
        if (starts_with(type, "VM_"))
            g_hash_table_insert(libjvm->operations, GSIZE_TO_POINTER(address + 2 * sizeof address),
                                g_strdup(type + strlen("VM_")));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(telling) && libjvm->functions->len < MOST_FUNCTIONS; i++)
        if (starts_with(name, telling[i].prefix))
            g_array_append_val(libjvm->functions, ((Function){address, size, telling[i].sign}));
}

Libjvm *libjvm_new(const CodeRange *code)
{
    Libjvm *libjvm = g_new(Libjvm, 1);
    *libjvm = (Libjvm){
        .module = module_ref(code->module),
        .bias = code->bias,
        .functions = g_array_new(false, false, sizeof(Function)),
        .operations = g_hash_table_new_full(NULL, NULL, NULL, g_free),
    };
    const SymbolList *symbols = &module_file(code->module)->full_symbols;
    for (size_t i = 0; i < symbols->count; i++) {
        GElf_Sym symbol;
        const char *name = symbol_list_get(symbols, i, &symbol);
        if (name)
            note_symbol(libjvm, name, code->bias + symbol.st_value, symbol.st_size);
    }
    return libjvm;
}

void libjvm_free(Libjvm *libjvm)
{
    module_unref(libjvm->module);
    g_array_unref(libjvm->functions);
    g_hash_table_unref(libjvm->operations);
    g_free(libjvm);
}

bool libjvm_read_constant(const Libjvm *libjvm, uint64_t address, void *buffer, size_t size)
{
    const ElfFile *file = module_file(libjvm->module);
    const GElf_Phdr *segment = file ? elf_file_segment_at(file, address - libjvm->bias) : NULL;
    size_t available = 0;
    const uint8_t *bytes = segment && !(segment->p_flags & PF_W)
                               ? elf_file_bytes_at(file, address - libjvm->bias, &available)
                               : NULL;
    return bytes && size <= available && memcpy(buffer, bytes, size);
}

void libjvm_complete(const Libjvm *libjvm, Layout *layout)
{
    layout->statics.stub_list = libjvm->stub_list;
    layout->statics.operation = libjvm->operation;
    layout->statics.sweeps = libjvm->sweeps;
}

unsigned libjvm_sign(const Libjvm *libjvm, AddressSpace *space, uint64_t address)
{
    const CodeRange *code = address_space_find_code(space, address);
    if (!code || !code->module)
        return 0;
    if (code->bias != libjvm->bias)
        return strstr(module_path(code->module), "/libjli.so") ? SIGN_LAUNCHER : 0;
    for (unsigned i = 0; i < libjvm->functions->len; i++) {
        const Function *function = &g_array_index(libjvm->functions, Function, i);
        if (address - function->start < function->size)
            return function->sign;
    }
    return SIGN_VM;
}

const char *libjvm_operation(const Libjvm *libjvm, uint64_t virtual_table)
{
    return g_hash_table_lookup(libjvm->operations, GSIZE_TO_POINTER(virtual_table));
}
