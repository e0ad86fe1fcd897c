#include "symbols/dwarf_image.h"

#include "unwind/reader.h"

#include <dwarf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

/* Section N of an image is row N - 1. `column` is its number in the index of a package. */
static const struct {
    const char *name;
    unsigned column;
} SECTIONS[] = {
    {"info", DW_SECT_INFO},
    {"abbrev", DW_SECT_ABBREV},
    {"str_offsets", DW_SECT_STR_OFFSETS},
    {"rnglists", DW_SECT_RNGLISTS},
    {"str", 0},
    {"line", 0},
    {"line_str", 0},
    {"addr", 0},
    {"ranges", 0},
    {"aranges", 0},
};

struct SplitImage {
    Fd fd;
    Elf *elf;
    Reader index; /* of a package */
};

static void add_section(Elf *elf, GString *names, const char *name, uint32_t type,
                        const void *bytes, size_t size)
{
    Elf_Scn *section = elf_newscn(elf);
    Elf_Data *data = elf_newdata(section);
    *data = (Elf_Data){(void *)bytes, ELF_T_BYTE, EV_CURRENT, size, .d_align = 1};
    gelf_update_shdr(section, &(GElf_Shdr){.sh_name = names->len, type, .sh_size = size});
    g_string_append_len(names, name, (ssize_t)strlen(name) + 1);
}

static const void *find_section(const ElfFile *file, size_t row, const char *suffix, char **name,
                                size_t *size)
{
    *name = g_strconcat(".debug_", SECTIONS[row].name, suffix, NULL);
    *size = 0;
    return elf_file_section(file, *name, size);
}

/* With at most `most` bytes of each section. */
static Elf *assemble(const ElfFile *file, const char *suffix, size_t most, Fd fd)
{
    GElf_Ehdr header;
    Elf *elf = elf_begin(fd, ELF_C_WRITE, NULL);
    if (!gelf_newehdr(elf, ELFCLASS64) || !gelf_getehdr(file->elf, &header))
        return NULL;
    GString *names = g_string_new_len("", 1);
    for (size_t i = 0; i < G_N_ELEMENTS(SECTIONS); i++) {
        g_autofree char *name;
        size_t size;
        const void *bytes = find_section(file, i, suffix, &name, &size);
        add_section(elf, names, name, SHT_PROGBITS, bytes, MIN(size, most));
    }
    g_string_append_c(names, '\0');
    add_section(elf, g_string_new(NULL), "", SHT_STRTAB, names->str, names->len);
    GElf_Ehdr own = {.e_type = ET_DYN, header.e_machine, EV_CURRENT};
    memcpy(own.e_ident, header.e_ident, EI_VERSION);
    own.e_shstrndx = G_N_ELEMENTS(SECTIONS) + 1;
    return gelf_update_ehdr(elf, &own) ? elf : NULL;
}

static void point_at(Elf_Data *data, const void *bytes, size_t size)
{
    if (data) {
        data->d_buf = (void *)bytes;
        data->d_size = size;
    }
}

/* Newer versions of libdw take only sections that libelf has read from a file. So that nothing is
 * copied, that file has a byte of each, and its descriptors are then pointed at the real ones. */
Dwarf *dwarf_image_open(const ElfFile *file)
{
    Fd fd = memfd_create("outline", 0);
    if (elf_update(assemble(file, "", 1, fd), ELF_C_WRITE) < 0)
        return NULL;
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(SECTIONS); i++) {
        g_autofree char *name;
        size_t size;
        const void *bytes = find_section(file, i, "", &name, &size);
        point_at(elf_getdata(elf_getscn(elf, i + 1), NULL), bytes, size);
        point_at(elf_rawdata(elf_getscn(elf, i + 1), NULL), bytes, size);
    }
    dup3(STDERR_FILENO, fd, 0); /* libdw seeks a .dwo file only if this descriptor has a path */
    return dwarf_begin_elf(elf, DWARF_C_READ, NULL);
}

SplitImage *split_image_new(const ElfFile *file)
{
    SplitImage *image = g_new0(SplitImage, 1);
    image->fd = memfd_create("dwo", 0);
    image->elf = assemble(file, ".dwo", SIZE_MAX, image->fd);
    if (elf_update(image->elf, ELF_C_WRITE) < 0)
        fd_close(&image->fd);
    image->index.next = elf_file_section(file, ".debug_cu_index", &image->index.left);
    return image;
}

bool split_image_is_package(const SplitImage *image)
{
    return image->index.left;
}

void split_image_close(SplitImage *image)
{
    elf_end(image->elf);
    fd_close(&image->fd);
    g_free(image);
}

static uint64_t element(Reader array, uint64_t index, size_t size)
{
    array = reader_from(array, index * size);
    return reader_unsigned(&array, size);
}

static bool narrow_section(const SplitImage *image, size_t number, uint64_t offset, uint64_t size)
{
    GElf_Ehdr file;
    GElf_Shdr section;
    if (!gelf_getehdr(image->elf, &file) || !gelf_getshdr(elf_getscn(image->elf, number), &section))
        return false;
    offset = MIN(offset, section.sh_size);
    section.sh_size = MIN(size, section.sh_size - offset);
    section.sh_offset += offset;
    return pwrite(image->fd, &section, sizeof section, file.e_shoff + number * sizeof section) > 0;
}

/* libdw reads packages only from version 0.191, and only beside the program's path. So the section
 * headers are narrowed to the unit's share, as the package's table of contents gives it. */
static bool narrow_to_unit(const SplitImage *image, uint64_t unit_id)
{
    Reader index = reader_from(image->index, 4);
    uint64_t columns = reader_unsigned(&index, 4), units = reader_unsigned(&index, 4);
    uint64_t slots = reader_unsigned(&index, 4);
    Reader ids = reader_take(&index, 8 * slots), rows = reader_take(&index, 4 * slots);
    Reader kinds = reader_take(&index, 4 * columns);
    Reader offsets = reader_take(&index, 4 * columns * units), sizes = index;
    uint64_t row = 0;
    for (uint64_t slot = 0; slot < ids.left / 8 && !row; slot++)
        row = element(ids, slot, 8) == unit_id ? element(rows, slot, 4) : 0;
    for (uint64_t column = 0; row && column < kinds.left / 4; column++)
        for (size_t i = 0; SECTIONS[i].column; i++) {
            uint64_t cell = (row - 1) * columns + column;
            if (SECTIONS[i].column == element(kinds, column, 4) &&
                !narrow_section(image, i + 1, element(offsets, cell, 4), element(sizes, cell, 4)))
                return false;
        }
    return row;
}

static bool holds_unit(Fd fd, uint64_t unit_id)
{
    Dwarf *dwarf = dwarf_begin(fd, DWARF_C_READ);
    uint64_t id = ~unit_id;
    for (Dwarf_CU *unit = NULL;
         id != unit_id && !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, NULL, NULL);)
        dwarf_cu_info(unit, NULL, NULL, NULL, NULL, &id, NULL, NULL);
    dwarf_end(dwarf);
    return id == unit_id;
}

Fd split_image_select(SplitImage *image, uint64_t unit_id)
{
    bool found = split_image_is_package(image) ? narrow_to_unit(image, unit_id)
                                               : holds_unit(image->fd, unit_id);
    return found ? image->fd : -1;
}
