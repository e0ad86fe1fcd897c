#include "runtimes/hotspot/blob_contents.h"

#include <string.h>

static const uint8_t *bytes_at(const BlobContents *contents, uint64_t address, size_t size)
{
    for (size_t i = 0; i < G_N_ELEMENTS(contents->parts); i++) {
        const RemoteRead *part = &contents->parts[i];
        uint64_t offset = address - part->address;
        if (offset < part->copied && size <= part->copied - offset)
            return (const uint8_t *)part->buffer + offset;
    }
    return NULL;
}

static bool read_copy(void *contents, uint64_t address, void *buffer, size_t size)
{
    const uint8_t *bytes = bytes_at(contents, address, size);
    return bytes && memcpy(buffer, bytes, size);
}

static bool list_records(BlobContents *contents, const Blob *blob)
{
    const Vm *vm = &contents->vm;
    for (uint64_t at = blob->records; at < blob->records_end; at += vm->layout->sizes.record) {
        if (!bytes_at(contents, at, vm->layout->sizes.record))
            return false;
        uint64_t offset = vm_get(vm, at, vm->layout->record.pc_offset);
        Record record = {blob->code + offset,
                         (uint32_t)vm_get(vm, at, vm->layout->record.scope_offset)};
        if (offset <= contents->code.size && record.scope) /* those at both ends are markers */
            g_array_append_val(contents->records, record);
    }
    return true;
}

BlobContents *blob_contents_read(const Layout *layout, RemoteMemory *memory, const Blob *blob)
{
    BlobContents *contents = g_new(BlobContents, 1);
    *contents = (BlobContents){
        .code = {blob->code, blob->code_end - blob->code, NULL},
        .records = g_array_new(false, false, sizeof(Record)),
        .vm = {layout, read_copy, contents},
        .parts = {{.address = blob->start, .size = blob->end - blob->start},
                  {.address = blob->outside[0].address, .size = blob->outside[0].size},
                  {.address = blob->outside[1].address, .size = blob->outside[1].size}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(contents->parts); i++) {
        contents->parts[i].buffer = g_malloc(contents->parts[i].size);
        contents->size += contents->parts[i].size;
    }
    remote_memory_read_many(memory, contents->parts, G_N_ELEMENTS(contents->parts));
    contents->code.bytes = bytes_at(contents, blob->code, contents->code.size);
    if (!contents->code.bytes || !list_records(contents, blob))
        g_clear_pointer(&contents, blob_contents_free);
    return contents;
}

void blob_contents_free(BlobContents *contents)
{
    for (size_t i = 0; i < G_N_ELEMENTS(contents->parts); i++)
        g_free(contents->parts[i].buffer);
    g_array_unref(contents->records);
    g_free(contents);
}

unsigned blob_first_record(const BlobContents *contents, uint64_t address)
{
    unsigned low = 0, high = contents->records->len;
    while (low < high) {
        unsigned middle = low + (high - low) / 2;
        if (g_array_index(contents->records, Record, middle).address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const Record *blob_record_at(const BlobContents *contents, uint64_t address)
{
    unsigned index = blob_first_record(contents, address);
    if (index == contents->records->len)
        return NULL;
    const Record *record = &g_array_index(contents->records, Record, index);
    return record->address == address ? record : NULL;
}
