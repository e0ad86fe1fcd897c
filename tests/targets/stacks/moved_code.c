/* Runs code that is no plain mapping of an ELF file.
 *   moved_code copy            its own code, copied in place to anonymous memory, as to huge pages
 *   moved_code ARCHIVE OFFSET  the library that lies there, built from this file with -DLIBRARY */
#ifdef LIBRARY
__attribute__((noinline)) static void embedded_inner(void (*function)(void))
{
    function();
    __asm__ volatile("");
}

void embedded_entry(void (*function)(void))
{
    embedded_inner(function);
    __asm__ volatile("");
}
#else
#include "stacks/stay.h"

#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>

enum {
    PAGE = 4096
};

static void (*entry)(void (*)(void));

FRAME void rest(void)
{
    stay();
}

FRAME void enter(void)
{
    entry ? entry(rest) : rest();
}

static int copy_code(struct dl_phdr_info *info, __attribute__((unused)) size_t info_size,
                     __attribute__((unused)) void *data)
{
    for (const Elf64_Phdr *each = info->dlpi_phdr; each < info->dlpi_phdr + info->dlpi_phnum;
         each++) {
        if (each->p_type != PT_LOAD || !(each->p_flags & PF_X))
            continue;
        char *start = (char *)(info->dlpi_addr + (each->p_vaddr & -PAGE));
        size_t size = each->p_vaddr % PAGE + each->p_memsz;
        char *copy = mmap(NULL, size, PROT_WRITE | PROT_READ | PROT_EXEC,
                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        memcpy(copy, start, size);
        CHECK(mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) == start);
    }
    return 1; /* the program comes first */
}

static void load(const char *archive, off_t offset)
{
    int fd = open(archive, O_RDONLY);
    char *base = mmap(NULL, 16 * PAGE, PROT_READ, MAP_PRIVATE, fd, offset);
    const Elf64_Ehdr *header = (void *)base;
    const Elf64_Phdr *segments = (void *)(base + header->e_phoff);
    for (const Elf64_Phdr *each = segments; each < segments + header->e_phnum; each++)
        if (each->p_type == PT_LOAD && each->p_flags & PF_X)
            CHECK(mmap(base + (each->p_vaddr & -PAGE), PAGE, PROT_READ | PROT_EXEC,
                       MAP_PRIVATE | MAP_FIXED, fd,
                       offset + (each->p_offset & -PAGE)) != MAP_FAILED);
    entry = (void *)(base + header->e_entry);
}

int main(int argc, char **argv)
{
    if (argc == 3)
        load(argv[1], atol(argv[2]));
    else
        dl_iterate_phdr(copy_code, NULL);
    visit_places(&(Place){"moved", enter}, 1);
    pause();
}
#endif
