#include "symbols/dwarf_worker.h"

#include "isolate/confinement.h"
#include "isolate/worker.h"
#include "symbols/dwarf_units.h"
#include "symbols/names.h"

#include <malloc.h>
#include <sys/mman.h>

enum {
    HUGE_HEAP_SIZE = 32 << 20
};

static bool say(DwarfMessage message, Fd attached)
{
    return message_send(WORKER_SOCKET, &message, sizeof message, attached);
}

static ElfFile *ask_for_split_file(const char *directory, const char *name, uint32_t *attempt)
{
    for (;;) {
        DwarfMessage message = {DWARF_NEEDS_FILE, .attempt = *attempt};
        g_strlcpy(message.directory, directory, sizeof message.directory);
        g_strlcpy(message.name, name, sizeof message.name);
        g_auto(Fd) fd = -1;
        if (!say(message, -1) || !message_receive(WORKER_SOCKET, attempt, sizeof *attempt, &fd) ||
            fd < 0)
            return NULL;
        g_autoptr(GMappedFile) mapped = g_mapped_file_new_from_fd(fd, FALSE, NULL);
        ElfFile *file = mapped ? elf_file_new(g_mapped_file_get_bytes(mapped)) : NULL;
        if (file)
            return file;
    }
}

typedef struct {
    GString *bytes;
    GHashTable *string_numbers; /* by the string's address */
} Answer;

static void put_number(Answer *answer, uint32_t number)
{
    g_string_append_len(answer->bytes, (const char *)&number, sizeof number);
}

static void put_string(Answer *answer, const char *text)
{
    unsigned number = GPOINTER_TO_UINT(g_hash_table_lookup(answer->string_numbers, text));
    if (number || !text) {
        put_number(answer, number);
        return;
    }
    number = g_hash_table_size(answer->string_numbers) + 1;
    g_hash_table_insert(answer->string_numbers, (void *)text, GUINT_TO_POINTER(number));
    put_number(answer, number);
    g_string_append_len(answer->bytes, text, (ssize_t)strnlen(text, MAX_NAME_LENGTH));
    g_string_append_c(answer->bytes, '\0');
}

static bool answer_batch(DwarfUnits *units, const uint64_t *addresses, size_t count)
{
    g_autoptr(GString) bytes = g_string_new(NULL);
    g_autoptr(GHashTable) string_numbers = g_hash_table_new(NULL, NULL);
    Answer *answer = &(Answer){bytes, string_numbers};
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(SourceFrame));
    for (size_t i = 0; i < count; i++) {
        dwarf_units_find(units, addresses[i], g_array_set_size(frames, 0));
        put_number(answer, frames->len);
        for (size_t j = 0; j < frames->len; j++) {
            const SourceFrame *frame = &g_array_index(frames, SourceFrame, j);
            put_number(answer, frame->line);
            put_number(answer, frame->start_line);
            put_string(answer, frame->name);
            put_string(answer, frame->system_name);
            put_string(answer, frame->file);
        }
    }
    g_auto(Fd) file = memfd_create("names", 0);
    return write(file, bytes->str, bytes->len) == (ssize_t)bytes->len &&
           say((DwarfMessage){.kind = DWARF_ANSWERS}, file);
}

/* libdw fills megabytes with small blocks, and each small page would cost a fault. So the heap is
 * grown once, marked, and kept. Only the part that gets used takes memory. */
static void use_huge_pages(void)
{
    mallopt(M_MMAP_THRESHOLD, HUGE_HEAP_SIZE);
    mallopt(M_TRIM_THRESHOLD, INT_MAX);
    size_t page_size = getpagesize(), size = HUGE_HEAP_SIZE - page_size;
    g_autofree uint8_t *heap = g_malloc(size);
    madvise(heap + (-(uintptr_t)heap & (page_size - 1)), size - page_size, MADV_HUGEPAGE);
}

void dwarf_worker_run(void *data)
{
    const DwarfWorkerInput *input = data;
    if (!confine_self(input->more_memory)) {
        say((DwarfMessage){.kind = DWARF_NOT_CONFINED}, -1);
        return;
    }
    use_huge_pages();
    DwarfUnits *units = dwarf_units_new(input->file, input->shared, ask_for_split_file);
    g_autofree uint64_t *addresses = g_new(uint64_t, MAX_BATCH);
    size_t size;
    while ((size = message_receive(WORKER_SOCKET, addresses, MAX_BATCH * sizeof *addresses, NULL)))
        if (!answer_batch(units, addresses, size / sizeof *addresses))
            break;
}
