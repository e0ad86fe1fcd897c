#include "runtimes/hotspot/blob.h"

#include <string.h>

enum {
    MOST_BLOB_SIZE = 16 << 20,
    MOST_FRAME_WORDS = 1 << 17,
};

static BlobKind kind_of(const char *name)
{
    static const struct {
        const char *name;
        BlobKind kind;
    } kinds[] = {
        {"nmethod", BLOB_METHOD},
        {"native nmethod", BLOB_METHOD},
        {"vtable chunks", BLOB_DISPATCH},
        {"InlineCacheBuffer", BLOB_DISPATCH},
        {"MethodHandles adapters", BLOB_ADAPTERS},
        {"I2C/C2I adapters", BLOB_ADAPTERS},
        {"DeoptimizationBlob", BLOB_DEOPTIMISATION},
        {"UncommonTrapBlob", BLOB_DEOPTIMISATION},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (g_str_equal(kinds[i].name, name))
            return kinds[i].kind;
    return BLOB_STUBS;
}

size_t blob_header_size(const Layout *layout)
{
    return MIN(layout->sizes.heap_block + layout->sizes.nmethod, MOST_BLOB_HEADER);
}

static uint64_t member(const Layout *layout, const uint8_t *header, Field field)
{
    field.offset += layout->sizes.heap_block;
    return vm_get_copied(header, blob_header_size(layout), field);
}

BlobIdentity blob_identity(const Layout *layout, const uint8_t *header, BlobKind kind)
{
    if (!vm_get_copied(header, blob_header_size(layout), layout->code_heap.block_is_used))
        return (BlobIdentity){0};
    return (BlobIdentity){
        member(layout, header, layout->blob.name),
        member(layout, header, layout->blob.size),
        kind == BLOB_METHOD ? member(layout, header, layout->nmethod.compile_id) : 0,
    };
}

/* Some versions store a part's address, and others its offset. */
static uint64_t part(const Layout *layout, const uint8_t *header, Field address, uint64_t base,
                     Field offset)
{
    return address.size ? member(layout, header, address)
                        : base + (int32_t)member(layout, header, offset);
}

static void describe_method(const Layout *layout, const uint8_t *header, Blob *blob)
{
    uint64_t start = blob->start;
    blob->method = member(layout, header, layout->nmethod.method);
    blob->body_end = start + member(layout, header, layout->nmethod.stub_offset);
    blob->deopt_handlers[0] =
        part(layout, header, layout->nmethod.deopt_begin, start, layout->nmethod.deopt_offset);
    blob->deopt_handlers[1] = part(layout, header, layout->nmethod.handle_deopt_begin, start,
                                   layout->nmethod.handle_deopt_offset);
    blob->original_pc_offset = (int32_t)member(layout, header, layout->nmethod.original_pc_offset);

    /* JDK 23 moved the records and scopes out of the blob, and JDK 25 the metadata. */
    bool is_outside = layout->nmethod.immutable_data.size;
    uint64_t base = is_outside ? member(layout, header, layout->nmethod.immutable_data) : start;
    blob->scopes =
        part(layout, header, layout->nmethod.scopes_begin, base, layout->nmethod.scopes_offset);
    blob->records = base + member(layout, header, layout->nmethod.records_offset);
    blob->records_end = is_outside
                            ? blob->scopes
                            : base + member(layout, header, layout->nmethod.dependencies_offset);
    blob->outside[0].address = member(layout, header, layout->nmethod.immutable_data);
    blob->outside[0].size = member(layout, header, layout->nmethod.immutable_size);
    blob->outside[1].address = member(layout, header, layout->blob.mutable_data);
    blob->outside[1].size = member(layout, header, layout->blob.mutable_size);
    if (layout->blob.mutable_data.size)
        blob->metadata =
            blob->outside[1].address + member(layout, header, layout->blob.relocation_size);
    else
        blob->metadata = (is_outside ? blob->code_end : start) +
                         member(layout, header, layout->nmethod.metadata_offset);
}

bool blob_read(const Vm *vm, uint64_t block, Blob *blob)
{
    const Layout *layout = vm->layout;
    uint8_t header[MOST_BLOB_HEADER];
    if (!vm_read(vm, block, header, blob_header_size(layout)))
        return false;
    VmName name = vm_c_string(vm, member(layout, header, layout->blob.name));
    BlobKind kind = kind_of(name.text);
    uint64_t start = block + layout->sizes.heap_block;
    int32_t frame_words = (int32_t)member(layout, header, layout->blob.frame_size);
    *blob = (Blob){
        .start = start,
        .identity = blob_identity(layout, header, kind),
        .kind = kind,
        .code = part(layout, header, layout->blob.code_begin, start, layout->blob.code_offset),
        .code_end = start + member(layout, header, layout->blob.data_offset),
        .frame_size = frame_words > 0 && frame_words < MOST_FRAME_WORDS ? frame_words * 8 : 0,
    };
    blob->end = start + blob->identity.size;
    g_strlcpy(blob->name, name.text, sizeof blob->name);
    if (kind == BLOB_METHOD)
        describe_method(layout, header, blob);
    return *name.text && blob->identity.size <= MOST_BLOB_SIZE && start < blob->code &&
           blob->code < blob->code_end && blob->code_end <= blob->end &&
           blob->outside[0].size <= MOST_BLOB_SIZE && blob->outside[1].size <= MOST_BLOB_SIZE;
}
