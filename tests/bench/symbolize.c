/* symbolize FILE < ADDRESSES: names link-time addresses, given in hex, as wcprof would.
 * Like llvm-symbolizer, it prints two lines for each frame and an empty one after each address. */
#include "isolate/file_loader.h"
#include "isolate/file_view.h"
#include "symbols/symbols.h"

#include <stdio.h>
#include <unistd.h>

static void print_message(const char *message)
{
    fprintf(stderr, "%s\n", message);
}

static Module *load_module(const char *name)
{
    g_autofree char *path = g_canonicalize_filename(name, NULL);
    FileLoader *loader = file_loader_new();
    ElfFile *file = elf_file_new(file_load(loader, OWN_ROOT, path, NULL));
    file_loader_free(loader);
    g_autoptr(Image) image = image_open(getpid(), getpid(), 0);
    return file ? module_new(path, file, image) : NULL;
}

int main(int argc, char **argv)
{
    file_views_guard();
    g_autoptr(Module) module = argc == 2 ? load_module(argv[1]) : NULL;
    if (!module) {
        fputs("usage: symbolize ELF_FILE < ADDRESSES\n", stderr);
        return 2;
    }
    Symbolizer *symbolizer = symbolizer_new(&(SymbolOptions){.on_progress = print_message});
    g_autoptr(GArray) addresses = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (char line[64]; fgets(line, sizeof line, stdin);) {
        uint64_t address = g_ascii_strtoull(line, NULL, 16);
        symbolizer_expect(symbolizer, module, address);
        g_array_append_val(addresses, address);
    }
    for (size_t i = 0; i < addresses->len; i++, putchar('\n')) {
        SourceFrames found =
            symbolize_code(symbolizer, module, g_array_index(addresses, uint64_t, i));
        for (const SourceFrame *frame = found.frames; frame < found.frames + found.count; frame++)
            printf("%s\n%s:%d\n", frame->name, frame->file, frame->line);
    }
    symbolizer_free(symbolizer);
    return 0;
}
