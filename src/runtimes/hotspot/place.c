#include "runtimes/hotspot/place.h"

#include "runtimes/hotspot/loops.h"

enum {
    MOST_INLINED = 128,
    MOST_POLLS = 4,
    NO_INDEX = -1,
};

/* A method in progress, and those that it is inlined into. */
typedef struct {
    size_t depth;
    struct {
        uint64_t method;
        int64_t bytecode_index;
    } levels[MOST_INLINED]; /* outermost first */
} Scopes;

static bool read_scopes(const Vm *vm, const Blob *blob, const Record *record, Scopes *scopes)
{
    Scopes inward;
    size_t depth = 0;
    for (uint32_t offset = record->scope; offset; depth++) {
        if (depth == MOST_INLINED)
            return false;
        VmStream stream = {vm, blob->scopes + offset};
        offset = vm_stream_unsigned(&stream);
        uint64_t number = vm_stream_unsigned(&stream); /* both count from 1 */
        inward.levels[depth].method = vm_word(vm, blob->metadata + (number - 1) * sizeof number);
        inward.levels[depth].bytecode_index = (int64_t)vm_stream_unsigned(&stream) - 1;
    }
    if (!depth || inward.levels[depth - 1].method != blob->method)
        return false;
    for (scopes->depth = 0; scopes->depth < depth; scopes->depth++)
        scopes->levels[scopes->depth] = inward.levels[depth - 1 - scopes->depth];
    return true;
}

/* Keeps the methods that are in progress at both. The innermost keeps its own line. */
static void keep_shared(Scopes *scopes, const Scopes *other)
{
    size_t depth = 1;
    while (depth < MIN(scopes->depth, other->depth) &&
           scopes->levels[depth - 1].bytecode_index == other->levels[depth - 1].bytecode_index &&
           scopes->levels[depth].method == other->levels[depth].method)
        depth++;
    scopes->depth = depth;
}

static bool read_shared(const Vm *vm, const Blob *blob, const Record *const *records, size_t count,
                        Scopes *scopes)
{
    Scopes other;
    if (!count || !read_scopes(vm, blob, records[0], scopes))
        return false;
    for (size_t i = 1; i < count; i++) {
        if (!read_scopes(vm, blob, records[i], &other))
            return false;
        keep_shared(scopes, &other);
    }
    return true;
}

/* Between records, the nearest would often name a method that has not begun, or has returned.
 * So an inlined method counts only if the records on both sides are in it, or the loop's poll is.
 */
static void infer_scopes(const Blob *blob, const BlobContents *contents, uint64_t address,
                         Scopes *scopes)
{
    const Vm *vm = &contents->vm;
    const Record *all = (const Record *)contents->records->data;
    unsigned next = blob_first_record(contents, address + 1);
    if (next < contents->records->len) {
        bool is_exact = vm->layout->records_every_instruction;
        const Record *sides[] = {&all[next], &all[next - (next > 0)]};
        Scopes shared;
        if (read_shared(vm, blob, sides, is_exact ? 1 : 2, &shared)) {
            *scopes = shared;
            if (is_exact)
                return;
            if (next == 0)
                scopes->depth = 1;
        }
    }
    const Record *polls[MOST_POLLS];
    size_t count = loop_find_polls(contents, address, polls, MOST_POLLS);
    Scopes loop;
    if (read_shared(vm, blob, polls, count, &loop) && loop.depth >= scopes->depth)
        *scopes = loop;
}

static Place *place_new(size_t room)
{
    return g_malloc0(sizeof(Place) + room * sizeof(MixedFrame));
}

void place_free(void *item)
{
    Place *place = item;
    for (size_t i = 0; i < place->count; i++) {
        g_ref_string_release(place->frames[i].name);
        g_ref_string_release(place->frames[i].file);
    }
    g_free(place);
}

static Place *place_of_scopes(Methods *methods, const Scopes *scopes)
{
    Place *place = place_new(scopes->depth);
    for (size_t level = scopes->depth; level--;) {
        const Method *method = methods_find(methods, scopes->levels[level].method);
        if (!method) {
            place_free(place);
            return NULL;
        }
        /* A method that is being entered is on its first line. */
        int64_t index = scopes->levels[level].bytecode_index;
        place->frames[place->count++] = method_frame(method, MAX(index, 0));
        g_ref_string_acquire(method->name);
        g_ref_string_acquire(method->file);
    }
    return place;
}

static bool is_recorded(const void *contents, uint64_t address)
{
    return blob_record_at(contents, address);
}

static HotspotCode code_of(const Blob *blob, const BlobContents *contents)
{
    return (HotspotCode){contents->code, blob->frame_size, is_recorded, contents};
}

static Place *place_in_method(Methods *methods, const Blob *blob, const BlobContents *contents,
                              uint64_t address, bool behind)
{
    const Record *record = blob_record_at(contents, address);
    Scopes scopes = {1, {{blob->method, NO_INDEX}}};
    HotspotCode compiled = code_of(blob, contents);
    RuleSet rules = arch_hotspot_full_frame(&compiled, address);
    if (record && behind) {
        if (!read_scopes(&contents->vm, blob, record, &scopes))
            return NULL;
    } else {
        bool is_full;
        rules = arch_hotspot_compiled_frame(&compiled, address, &is_full);
        if (is_full)
            infer_scopes(blob, contents, address - behind, &scopes);
        /* Such a stub has just been called by the method itself, whose frame comes next. */
        if (!behind && address >= blob->body_end)
            scopes.depth = 0;
    }
    Place *place = place_of_scopes(methods, &scopes);
    if (place) {
        /* A native method has no records, but those that run continuations call Java. */
        place->has_record = record || !contents->records->len;
        place->rules = rules;
    }
    return place;
}

/* A blob may hold many stubs, such as those that copy arrays. The VM has a list of them. */
static GRefString *name_stub(const Vm *vm, const Blob *blob, uint64_t address)
{
    enum {
        NEXT,
        NAME = 2,
        MOST_STUBS = 4096,
    };
    size_t begin = vm->layout->jdk == OLDEST_JDK ? 4 : 3;
    uint64_t stub = vm_word(vm, vm->layout->statics.stub_list), words[6];
    bool is_listed = g_str_has_prefix(blob->name, "StubRoutines");
    for (int i = 0; is_listed && i < MOST_STUBS && vm_read(vm, stub, words, sizeof words); i++) {
        if (words[begin] <= address && address < words[begin + 1]) {
            VmName name = vm_c_string(vm, words[NAME]);
            return g_ref_string_new_intern(*name.text ? name.text : blob->name);
        }
        stub = words[NEXT];
    }
    return g_ref_string_new_intern(blob->name);
}

/* A stub that has called the VM is left out, since the function that it called says more. */
static Place *place_in_stubs(const Vm *vm, const Blob *blob, const BlobContents *contents,
                             uint64_t address, bool behind)
{
    Place *place = place_new(1);
    if (!behind)
        place->frames[place->count++] = (MixedFrame){
            .name = name_stub(vm, blob, address),
            .file = g_ref_string_new_intern(STUB_FILE),
        };
    HotspotCode stubs = code_of(blob, contents);
    if (blob->kind == BLOB_ADAPTERS)
        place->rules = arch_hotspot_adapter_frame(&vm->layout->abi, &stubs.code, address, behind);
    else if (blob->kind == BLOB_DISPATCH || (behind && blob->frame_size))
        place->rules = arch_hotspot_full_frame(&stubs, address);
    else
        place->rules = arch_hotspot_stub_frame(&stubs.code, address, behind);
    return place;
}

Place *place_read(const Vm *vm, Methods *methods, const Blob *blob, const BlobContents *contents,
                  uint64_t address, bool behind)
{
    if (address - behind - blob->code >= contents->code.size)
        return NULL;
    return blob->kind == BLOB_METHOD ? place_in_method(methods, blob, contents, address, behind)
                                     : place_in_stubs(vm, blob, contents, address, behind);
}
