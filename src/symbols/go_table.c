#include "symbols/go_table.h"

#include "symbols/dwarf_file.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

/* The header, in words. */
enum {
    HEADER_FUNCTION_COUNT = 1,
    HEADER_TEXT_START = 3,
    HEADER_NAMES = 4,
    HEADER_FUNCTIONS = 8,
};

const char *go_function_name(Module *module, uint64_t address)
{
    const ElfFile *file = module_file(module);
    Reader table = elf_section_reader(file, ".gopclntab");
    if (!table.left)
        table = elf_section_reader(file, ".data.rel.ro.gopclntab");
    uint32_t magic = reader_element(table, 0, 4);
    if (magic != MAGIC_1_18 && magic != MAGIC_1_20)
        return NULL;
    uint64_t text = reader_element(table, HEADER_TEXT_START, 8);
    GElf_Shdr section;
    if (!text && elf_file_find_section(file, ".text", &section))
        text = section.sh_addr;

    /* Pairs of a function's offset and that of its record, then the end of the last function. */
    Reader functions = reader_from(table, reader_element(table, HEADER_FUNCTIONS, 8));
    uint32_t count = reader_element(table, HEADER_FUNCTION_COUNT, 8);
    uint64_t low = 0, high = count;
    if (address < text || address - text >= reader_element(functions, 2 * high, 4))
        return NULL;
    while (high - low > 1) {
        uint64_t middle = (low + high) / 2;
        *(reader_element(functions, 2 * middle, 4) <= address - text ? &low : &high) = middle;
    }
    Reader record = reader_from(functions, reader_element(functions, 2 * low + 1, 4));
    Reader name =
        reader_from(table, reader_element(table, HEADER_NAMES, 8) + reader_element(record, 1, 4));
    return reader_string(&name);
}
