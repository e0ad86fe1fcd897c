/* Names addresses all over an ELF file. Seed it with small programs, built in many ways. */
#include "fuzz.h"

#include "symbols/symbols.h"

enum {
    ADDRESSES_PER_SECTION = 24
};

static void look_up_section(Symbolizer *symbolizer, Module *module, const char *name)
{
    const GElf_Shdr *section = elf_file_section_header(module_file(module), name);
    for (size_t i = 0; section && i < ADDRESSES_PER_SECTION; i++) {
        uint64_t address = section->sh_addr + section->sh_size * i / ADDRESSES_PER_SECTION;
        SourceFrames found = symbolize_code(symbolizer, module, address);
        g_assert(found.count > 0);
        for (const SourceFrame *frame = found.frames; frame < found.frames + found.count; frame++)
            g_assert(frame->name && frame->system_name && frame->file && frame->line >= 0);
        symbolize_data(symbolizer, module, address, &(uint64_t){0});
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static Symbolizer *symbolizer;
    if (!symbolizer)
        symbolizer = symbolizer_new(&(SymbolOptions){0});
    ElfFile *file = size ? elf_file_new(g_bytes_new(data, size)) : NULL;
    if (!file)
        return 0;
    g_autoptr(Image) rootless = g_atomic_rc_box_new(Image);
    *rootless = (Image){.root_fd = -1};
    g_autoptr(Module) module = module_new("[vdso]", file, rootless);
    look_up_section(symbolizer, module, ".text");
    look_up_section(symbolizer, module, ".plt");
    look_up_section(symbolizer, module, ".data");
    return 0;
}
