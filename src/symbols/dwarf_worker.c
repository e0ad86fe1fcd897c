#include "symbols/dwarf_worker.h"

#include "isolate/confinement.h"
#include "isolate/worker.h"
#include "symbols/dwarf_units.h"
#include "symbols/names.h"

#include <sys/mman.h>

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

static void put_number(GString *answer, uint32_t number)
{
    g_string_append_len(answer, (const char *)&number, sizeof number);
}

static void put_string(GString *answer, const char *text)
{
    if (text)
        g_string_append_len(answer, text, (ssize_t)strnlen(text, MAX_NAME_LENGTH));
    g_string_append_c(answer, '\0');
}

static bool answer_batch(DwarfUnits *units, const uint64_t *addresses, size_t count)
{
    g_autoptr(GString) answer = g_string_new(NULL);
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
    return write(file, answer->str, answer->len) == (ssize_t)answer->len &&
           say((DwarfMessage){.kind = DWARF_ANSWERS}, file);
}

void dwarf_worker_run(void *data)
{
    const DwarfWorkerInput *input = data;
    if (!confine_self(input->more_memory)) {
        say((DwarfMessage){.kind = DWARF_NOT_CONFINED}, -1);
        return;
    }
    DwarfUnits *units = dwarf_units_new(input->file, input->shared, ask_for_split_file);
    g_autofree uint64_t *addresses = g_new(uint64_t, MAX_BATCH);
    size_t size;
    while ((size = message_receive(WORKER_SOCKET, addresses, MAX_BATCH * sizeof *addresses, NULL)))
        if (!answer_batch(units, addresses, size / sizeof *addresses))
            break;
}
