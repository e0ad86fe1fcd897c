/* Reads the functions of a .dwo file or a .dwp package. Seed it with small ones. */
#include "fuzz.h"

#include "symbols/dwarf_functions.h"
#include "symbols/dwarf_split.h"

static void name_functions(DwarfUnit *unit)
{
    g_autoptr(GArray) calls = g_array_new(FALSE, FALSE, sizeof(DwarfEntry));
    for (uint64_t address = 0x1000; address < 0x1400; address += 0x20)
        dwarf_find_calls(unit, address, calls);
    for (size_t i = 0; i < calls->len; i++)
        g_free(dwarf_function_name(&g_array_index(calls, DwarfEntry, i)).name);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(ElfFile) elf = size ? elf_file_new(g_bytes_new(data, size)) : NULL;
    if (!elf)
        return 0;
    uint64_t addresses[64];
    for (size_t i = 0; i < G_N_ELEMENTS(addresses); i++)
        addresses[i] = 0x1000 + 0x10 * i;
    DwarfFile program = {
        .elf = elf,
        .sections[SECTION_ADDR] = {.next = (const uint8_t *)addresses, .left = sizeof addresses},
        .loaded[SECTION_ADDR] = true,
    };
    DwarfFile *file = dwarf_file_new(elf, true);
    GPtrArray *units = dwarf_file_units(file);
    DwarfEntry root;
    if (units->len && dwarf_unit_read_root(units->pdata[0], &root)) {
        DwarfUnit skeleton = {
            .file = &program, .dwo_id = root.unit->dwo_id, .base_address = 0x1000};
        DwarfUnit *unit = dwarf_split_unit(file, &skeleton);
        if (unit)
            name_functions(unit);
        dwarf_unit_free(unit);
    }
    dwarf_file_free(file);
    return 0;
}
