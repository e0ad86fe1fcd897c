#include "runtimes/python/layout.h"

#include "elf/symbol_list.h"

typedef struct {
    int minor;
    const char *new_export; /* tells the versions apart that have no Py_Version */
    PythonOffsets at;
    /* From 3.13 the target publishes offsets in _Py_DebugOffsets. These say where in it. */
    PythonOffsets published;
} Version;

#define HEAP_FRAMES                                                                                \
    .object_size = 16, .runtime_interpreters = 32, .interpreter_threads = 8, .thread_id = 176,     \
    .thread_frame = 24, .frame_previous = 24, .frame_code = 32, .code_name = 112,                  \
    .code_file = 104, .code_first_line = 40, .code_lines = 120, .string_ascii_size = 48

#define C_FRAMES                                                                                   \
    .object_size = 16, .runtime_interpreters = 40, .thread_frame = 56, .frame_instruction = 56,    \
    .frame_locals = 72, .code_name = 128, .code_file = 112, .code_lines = 136

/* Newest first. */
static const Version versions[] = {
    {15, .published = {.object_size = 464,
                       .runtime_interpreters = 40,
                       .interpreter_next = 64,
                       .interpreter_threads = 72,
                       .interpreter_modules = 96,
                       .interpreter_gil = 120,
                       .thread_id = 240,
                       .thread_frame = 208,
                       .thread_status = 264,
                       .frame_previous = 320,
                       .frame_code = 328,
                       .frame_instruction = 336,
                       .frame_owner = 352,
                       .frame_locals = 344,
                       .frame_bytecode_index = 368,
                       .code_bytecode_copies = 456,
                       .code_name = 400,
                       .code_file = 384,
                       .code_first_line = 416,
                       .code_lines = 408,
                       .code_bytecode = 448,
                       .string_ascii_size = 736,
                       .type_cached_keys = 536}},
    {14, .at = {.type_cached_keys = 880},
     .published = {.object_size = 400,
                   .runtime_interpreters = 40,
                   .interpreter_next = 64,
                   .interpreter_threads = 72,
                   .interpreter_modules = 96,
                   .interpreter_gil = 120,
                   .thread_id = 216,
                   .thread_frame = 208,
                   .thread_status = 240,
                   .frame_previous = 256,
                   .frame_code = 264,
                   .frame_instruction = 272,
                   .frame_owner = 288,
                   .frame_locals = 280,
                   .frame_bytecode_index = 304,
                   .code_bytecode_copies = 392,
                   .code_name = 336,
                   .code_file = 320,
                   .code_first_line = 352,
                   .code_lines = 344,
                   .code_bytecode = 384,
                   .string_ascii_size = 640}},
    {13, .at = {.type_cached_keys = 880},
     .published = {.object_size = 352,
                   .runtime_interpreters = 40,
                   .interpreter_next = 64,
                   .interpreter_threads = 72,
                   .interpreter_modules = 88,
                   .interpreter_gil = 112,
                   .thread_id = 192,
                   .thread_frame = 184,
                   .thread_status = 216,
                   .frame_previous = 232,
                   .frame_code = 240,
                   .frame_instruction = 248,
                   .frame_owner = 264,
                   .frame_locals = 256,
                   .code_name = 296,
                   .code_file = 280,
                   .code_first_line = 312,
                   .code_lines = 304,
                   .code_bytecode = 344,
                   .string_ascii_size = 560}},
    {12,
     .at = {C_FRAMES, .interpreter_threads = 72, .interpreter_modules = 944, .interpreter_gil = 384,
            .thread_id = 136, .thread_status = 24, .thread_data_top = 240, .cframe_previous = 8,
            .frame_previous = 8, .frame_owner = 70, .code_first_line = 68, .code_bytecode = 192,
            .string_ascii_size = 40, .type_cached_keys = 880}},
    {11, .at = {C_FRAMES, .runtime_gil = 360, .interpreter_threads = 16, .interpreter_modules = 888,
                .thread_id = 152, .thread_data_top = 304, .cframe_frame = 8, .cframe_previous = 16,
                .frame_previous = 48, .frame_code = 32, .frame_owner = 69, .code_first_line = 72,
                .code_bytecode = 184, .string_ascii_size = 48, .type_cached_keys = 872}},
    {10, "Py_NewRef",
     .at = {HEAP_FRAMES, .runtime_gil = 352, .interpreter_modules = 856, .frame_instruction = 96,
            .frame_locals = 352}},
    {9, "PyFrame_GetBack",
     .at = {HEAP_FRAMES, .runtime_gil = 352, .interpreter_modules = 856, .frame_instruction = 104,
            .frame_locals = 360}},
    {8, "PyConfig_InitPythonConfig",
     .at = {HEAP_FRAMES, .runtime_gil = 1152, .interpreter_modules = 56, .frame_instruction = 104,
            .frame_locals = 360}},
};

enum {
    OFFSET_COUNT = sizeof(PythonOffsets) / sizeof(uint32_t),
    RELEASE_CANDIDATE = 0xc, /* layouts change until then */
    PLAIN_OBJECT_SIZE = 16,
    FREE_THREADED_OBJECT_SIZE = 32,
};

/* The value that an exported variable has in the file, so before the program has even started. */
static bool read_initial(const ElfFile *file, const char *name, size_t offset, void *value,
                         size_t size)
{
    Elf64_Sym symbol;
    size_t available;
    const uint8_t *bytes = elf_find_export(file, name, &symbol)
                               ? elf_file_bytes_at(file, symbol.st_value + offset, &available)
                               : NULL;
    return bytes && available >= size && memcpy(value, bytes, size);
}

static const Version *find_version(const ElfFile *file, char **text)
{
    uint32_t hex;
    bool is_stated = read_initial(file, "Py_Version", 0, &hex, sizeof hex);
    bool is_early = is_stated && (hex >> 4 & 0xf) < RELEASE_CANDIDATE;
    *text = is_stated ? g_strdup_printf("%u.%u%s", hex >> 24, hex >> 16 & 0xff,
                                        is_early ? " (an alpha or beta)" : "")
                      : g_strdup("3.7 or older");
    for (const Version *each = versions; each < versions + G_N_ELEMENTS(versions); each++) {
        if (is_stated
                ? hex >> 16 == (3 << 8 | (unsigned)each->minor) && !is_early
                : each->new_export && elf_find_export(file, each->new_export, &(Elf64_Sym){0}))
            return each;
    }
    return NULL;
}

static bool read_published(const ElfFile *file, const Version *version, PythonOffsets *at)
{
    uint32_t places[OFFSET_COUNT], offsets[OFFSET_COUNT];
    memcpy(places, &version->published, sizeof places);
    memcpy(offsets, at, sizeof offsets);
    for (size_t i = 0; i < OFFSET_COUNT; i++)
        if (places[i] && !read_initial(file, "_PyRuntime", places[i], &offsets[i], sizeof *offsets))
            return false;
    memcpy(at, offsets, sizeof offsets);
    if (version->at.type_cached_keys)
        at->type_cached_keys += at->object_size - PLAIN_OBJECT_SIZE;
    return at->object_size == PLAIN_OBJECT_SIZE || at->object_size == FREE_THREADED_OBJECT_SIZE;
}

/* glibc tells debuggers from 2.34 on. Before that the field lay where it does now. */
static void find_libc(const RuntimeHost *host, PythonLayout *layout)
{
    HostSymbol libc;
    layout->uses_musl = !host_find_symbol(host, "gnu_get_libc_version", &libc);
    layout->pthread_tid = layout->uses_musl ? 0x30 : 0x2d0;
    if (!layout->uses_musl)
        read_initial(module_file(libc.code->module), "_thread_db_pthread_tid", 2 * sizeof(uint32_t),
                     &layout->pthread_tid, sizeof layout->pthread_tid);
}

/* An optimiser such as BOLT adds a second segment. */
static Interval find_all_code(const CodeRange *mapped)
{
    Interval all = {mapped->start, mapped->end};
    const GArray *segments = module_file(mapped->module)->segments;
    for (size_t i = 0; i < segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(segments, GElf_Phdr, i);
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X) {
            all.start = MIN(all.start, mapped->bias + segment->p_vaddr);
            all.end = MAX(all.end, mapped->bias + segment->p_vaddr + segment->p_memsz);
        }
    }
    return all;
}

bool python_layout_find(PythonLayout *layout, const RuntimeHost *host, const HostSymbol *evaluator,
                        char **unknown_version)
{
    const ElfFile *file = module_file(evaluator->code->module);
    g_autofree char *text = NULL;
    const Version *version = find_version(file, &text);
    PythonOffsets at = version ? version->at : (PythonOffsets){0};
    HostSymbol runtime, code_type;
    if (!version || !read_published(file, version, &at) ||
        !host_find_symbol(host, "_PyRuntime", &runtime) ||
        !host_find_symbol(host, "PyCode_Type", &code_type)) {
        *unknown_version = g_steal_pointer(&text);
        return false;
    }
    *layout = (PythonLayout){
        .minor = version->minor,
        .free_threaded = at.object_size == FREE_THREADED_OBJECT_SIZE,
        .at = at,
        .runtime = runtime.address,
        .code_type = code_type.address,
        .code = find_all_code(evaluator->code),
        .evaluator = {evaluator->address, evaluator->address + evaluator->size},
        .in_pid_namespace = address_space_image(host->space)->inner_pid != host->pid,
    };
    find_libc(host, layout);
    return true;
}
