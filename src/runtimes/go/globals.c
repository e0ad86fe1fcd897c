#include "runtimes/go/globals.h"

enum {
    MOST_SECTION_BYTES = 64 << 20,
    MOST_CANDIDATES = 4096,
    MOST_REASONS = 256,
    LONGEST_REASON = 64,
};

/* elf_file_section_header knows only those with contents in the file. */
static bool find_section(Elf *elf, const char *name, GElf_Shdr *header)
{
    size_t names;
    for (Elf_Scn *each = NULL; !elf_getshdrstrndx(elf, &names) && (each = elf_nextscn(elf, each));)
        if (gelf_getshdr(each, header) && !g_strcmp0(elf_strptr(elf, names, header->sh_name), name))
            return true;
    return false;
}

/* A section as the process has it now. */
static GArray *read_words(const GoProcess *go, const char *name, uint64_t *address)
{
    GArray *words = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    GElf_Shdr header;
    if (!find_section(module_elf(go->code.module), name, &header))
        return words;
    *address = (header.sh_addr + go->code.bias + 7) & -8;
    g_array_set_size(words, MIN(header.sh_size, MOST_SECTION_BYTES) / 8);
    RemoteRead read = {*address, words->len * sizeof(uint64_t), words->data, 0};
    remote_memory_read_many(go->host->memory, &read, 1);
    return g_array_set_size(words, read.copied / 8);
}

/* The main goroutine is the first, and each goroutine points at itself. */
static bool begins_with_main_goroutine(const GoProcess *go, uint64_t array)
{
    uint64_t first;
    uint8_t g[G_READ_SIZE];
    return remote_memory_read(go->host->memory, array, &first, sizeof first) &&
           remote_memory_read(go->host->memory, first, g, sizeof g) &&
           go_word(g, G_SELF) == first && go_word(g, go->layout->id) == 1;
}

static int compare_words(const void *first, const void *second)
{
    const uint64_t *a = first, *b = second;
    return (*a > *b) - (*a < *b);
}

static bool occurs_twice(GArray *sorted, uint64_t word)
{
    const uint64_t *words = (const void *)sorted->data;
    guint at;
    return g_array_binary_search(sorted, &word, compare_words, &at) &&
           ((at && words[at - 1] == word) || (at + 1 < sorted->len && words[at + 1] == word));
}

/* It is a slice, and runtime.allgptr holds a second pointer to its array. */
uint64_t go_find_goroutine_list(const GoProcess *go)
{
    uint64_t address = 0;
    g_autoptr(GArray) array = read_words(go, ".bss", &address);
    const uint64_t *words = (const void *)array->data;
    g_autoptr(GArray) sorted = g_array_copy(array);
    g_array_sort(sorted, compare_words);
    for (size_t i = 0, tried = 0; i + 2 < array->len && tried < MOST_CANDIDATES; i++) {
        if (!words[i + 1] || words[i + 1] > words[i + 2] || words[i + 2] > UINT32_MAX ||
            words[i] <= words[i + 2] || !occurs_twice(sorted, words[i]))
            continue;
        tried++;
        if (begins_with_main_goroutine(go, words[i]))
            return address + 8 * i;
    }
    return 0;
}

/* A constant string, given by its address and length; or NULL. */
static char *constant_at(const GoProcess *go, const uint64_t *string)
{
    size_t available;
    const uint8_t *bytes = module_bytes_at(go->code.module, string[0] - go->code.bias, &available);
    if (!bytes || !string[1] || string[1] > MIN(available, LONGEST_REASON))
        return NULL;
    return g_strndup((const char *)bytes, string[1]);
}

static bool is_constant(const GoProcess *go, const uint64_t *string, const char *text)
{
    g_autofree char *found = string[1] == strlen(text) ? constant_at(go, string) : NULL;
    return !g_strcmp0(found, text);
}

/* Every version begins with no reason, and these two. */
GPtrArray *go_read_wait_reasons(const GoProcess *go)
{
    GPtrArray *reasons = g_ptr_array_new_with_free_func(g_free);
    uint64_t address;
    g_autoptr(GArray) array = read_words(go, ".data", &address);
    const uint64_t *words = (const void *)array->data;
    size_t at = 0;
    while (at + 3 < array->len && !(is_constant(go, words + at, "GC assist marking") &&
                                    is_constant(go, words + at + 2, "IO wait")))
        at++;
    if (at + 3 >= array->len)
        return reasons;
    g_ptr_array_add(reasons, g_strdup("waiting"));
    for (char *text;
         reasons->len < MOST_REASONS && at + 1 < array->len && (text = constant_at(go, words + at));
         at += 2)
        g_ptr_array_add(reasons, text);
    return reasons;
}
