#include "symbols/stubs.h"

#include "arch/code.h"
#include "elf/symbol_list.h"
#include "unwind/sections.h"

enum {
    MAX_VDSO_SIZE = 64 << 10
};

static const char *slot_symbol(Module *module, const SymbolTable *symbols, uint64_t slot)
{
    SlotTarget link = elf_slot_target(module_file(module), slot);
    uint64_t start;
    return link.address ? symbol_table_find(symbols, link.address, &start) : link.name;
}

const char *plt_target(Module *module, const SymbolTable *symbols, uint64_t address)
{
    static const char *const sections[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
        Reader code = module_section(module, sections[i]);
        if (address - code.address >= code.left)
            continue;
        uint64_t slot = arch_plt_slot(&(Code){code.address, code.left, code.next}, address);
        return slot ? slot_symbol(module, symbols, slot) : "lazy_binding";
    }
    return NULL;
}

const char *vdso_entry_to(Module *module, const SymbolTable *symbols, uint64_t function)
{
    Reader code = module_section(module, ".text");
    if (!g_str_has_suffix(module_path(module), "[vdso]") || code.left > MAX_VDSO_SIZE)
        return NULL;
    for (; code.left; reader_take(&code, 1)) {
        uint64_t entry = code.address, start;
        Instruction jump = arch_decode(&(Code){entry, code.left, code.next}, entry);
        if (jump.operation != OP_JUMP || jump.target != TARGET_DIRECT ||
            (uint64_t)jump.value != function)
            continue;
        const char *name = symbol_table_find(symbols, entry, &start);
        if (name)
            return name;
    }
    return NULL;
}
