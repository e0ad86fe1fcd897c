#include "runtimes/hotspot/methods.h"

#include "base/clock.h"
#include "runtimes/hotspot/objects.h"

#include <string.h>

enum {
    MOST_BYTES = 16 << 20, /* between walks; one walk may add as much again */
    HAS_LINES = 1,         /* a flag of ConstMethod */
};

/* A redefined class leaves its old methods to be freed, which no counter shows. */
static const int64_t LONGEST_TRUST_NS = 10 * NS_PER_S;

typedef struct {
    int32_t start, line;
} LineEntry;

struct Methods {
    const Vm *vm;
    Freeing *freeing;
    GHashTable *by_address;
    GPtrArray *retired; /* replaced since the walk began */
    size_t bytes;       /* of all that were read since the table was emptied */
    int64_t sampled_ns;
};

static void method_free(void *item)
{
    Method *method = item;
    g_ref_string_release(method->name);
    g_ref_string_release(method->file);
    g_array_unref(method->lines);
    g_free(method);
}

Methods *methods_new(const Vm *vm, Freeing *freeing)
{
    Methods *methods = g_new(Methods, 1);
    *methods = (Methods){
        .vm = vm,
        .freeing = freeing,
        .by_address = g_hash_table_new_full(NULL, NULL, NULL, method_free),
        .retired = g_ptr_array_new_with_free_func(method_free),
    };
    return methods;
}

void methods_free(Methods *methods)
{
    g_hash_table_unref(methods->by_address);
    g_ptr_array_unref(methods->retired);
    g_free(methods);
}

void methods_advance(Methods *methods, int64_t sampled_ns)
{
    methods->sampled_ns = sampled_ns;
    g_ptr_array_set_size(methods->retired, 0);
    if (methods->bytes > MOST_BYTES) {
        g_hash_table_remove_all(methods->by_address);
        methods->bytes = 0;
    }
}

static GArray *read_lines(const Vm *vm, uint64_t const_method, const Method *method)
{
    enum {
        ESCAPE = 0xff,
        LINE_BITS = 3,
    };
    GArray *lines = g_array_new(false, false, sizeof(LineEntry));
    if (!(vm_get(vm, const_method, vm->layout->method.flags) & HAS_LINES))
        return lines;
    VmStream stream = {vm, method->bytecode + method->bytecode_size};
    uint32_t start = 0, line = 0;
    for (uint8_t step; lines->len <= UINT16_MAX && (step = vm_stream_byte(&stream));) {
        start += step == ESCAPE ? vm_stream_signed(&stream) : step >> LINE_BITS;
        line += step == ESCAPE ? vm_stream_signed(&stream) : step % (1 << LINE_BITS);
        g_array_append_val(lines, ((LineEntry){(int32_t)start, (int32_t)line}));
    }
    return lines;
}

/* Below the root of the sources, where tools look for it: java/util/Map.java. */
static GRefString *read_file(const Vm *vm, uint64_t pool, uint64_t klass, const char *class_name)
{
    uint64_t index = vm_get(vm, pool, vm->layout->pool.source_index) |
                     vm_get(vm, klass, vm->layout->klass.source_index);
    VmName name = vm_pool_symbol(vm, pool, (uint32_t)index);
    const char *dot = *name.text ? strrchr(class_name, '.') : NULL;
    g_autofree char *package = g_strndup(class_name, dot ? dot + 1 - class_name : 0);
    g_autofree char *path = g_strconcat(g_strdelimit(package, ".", '/'), name.text, NULL);
    return g_ref_string_new_intern(path);
}

/* The JDK's own loaders live for good, and so do their classes, but for some generated ones. */
static bool can_be_unloaded(const Vm *vm, uint64_t klass, const char *class_name)
{
    const Layout *layout = vm->layout;
    uint64_t data = vm_get(vm, klass, layout->klass.loader_data);
    uint64_t loader = vm_get(vm, data, layout->loader_data.loader);
    if (layout->loader_data.is_for_one_class.size
            ? vm_get(vm, data, layout->loader_data.is_for_one_class)
            : strstr(class_name, "Lambda") != NULL)
        return true;
    /* No loader means the boot loader, but a class that has been freed shows none either. */
    if (!loader)
        return !g_str_has_prefix(class_name, "java.") && !g_str_has_prefix(class_name, "jdk.") &&
               !g_str_has_prefix(class_name, "sun.");
    if (layout->jdk > OLDEST_JDK)
        loader = object_of_handle(vm, loader, REFERENCE_ANY);
    VmName name = vm_class_name(vm, object_class(vm, loader));
    return !g_str_has_prefix(name.text, "jdk.internal.loader.ClassLoaders$") &&
           !g_str_has_prefix(name.text, "sun.misc.Launcher$");
}

static Method *read_method(const Vm *vm, uint64_t address)
{
    const Layout *layout = vm->layout;
    uint64_t const_method = address % 8 ? 0 : vm_get(vm, address, layout->method.const_method);
    uint64_t pool = vm_get(vm, const_method, layout->method.pool);
    uint64_t klass = vm_get(vm, pool, layout->pool.holder);
    if (!vm_is_class(vm, klass))
        return NULL;
    VmName class_name = vm_class_name(vm, klass);
    VmName own_name =
        vm_pool_symbol(vm, pool, (uint32_t)vm_get(vm, const_method, layout->method.name_index));
    if (!*class_name.text || !*own_name.text)
        return NULL;
    g_autofree char *name = g_strconcat(class_name.text, ".", own_name.text, NULL);
    Method *method = g_new(Method, 1);
    *method = (Method){
        .name = g_ref_string_new_intern(name),
        .file = read_file(vm, pool, klass, class_name.text),
        .bytecode = const_method + layout->sizes.const_method,
        .bytecode_size = vm_get(vm, const_method, layout->method.code_size),
        .pool_cache = vm_get(vm, pool, layout->pool.cache),
        .can_be_unloaded = can_be_unloaded(vm, klass, class_name.text),
    };
    method->lines = read_lines(vm, const_method, method);
    method->start_line = method_frame(method, 0).line;
    return method;
}

static Method *renew(Methods *methods, uint64_t address, Method *old)
{
    Method *method = methods->bytes / 2 < MOST_BYTES ? read_method(methods->vm, address) : NULL;
    if (!method)
        return NULL;
    methods->bytes += sizeof *method + strlen(method->name) + strlen(method->file) +
                      method->lines->len * sizeof(LineEntry);
    if (method->can_be_unloaded) {
        freeing_catch_up(methods->freeing, INT64_MAX);
        bool has_stayed = old && old->name == method->name && old->bytecode == method->bytecode &&
                          methods->freeing->unloading_was_rare;
        method->known_since_ns =
            has_stayed ? old->known_since_ns : freeing_of_classes_ns(methods->freeing);
    }
    /* No page of `vm` is older. A collection is counted as it starts, so a sample from before that
     * may find a method that the collection is about to free. */
    method->read_ns = methods->sampled_ns;
    if (g_hash_table_steal(methods->by_address, GSIZE_TO_POINTER(address)))
        g_ptr_array_add(methods->retired, old);
    g_hash_table_insert(methods->by_address, GSIZE_TO_POINTER(address), method);
    return method;
}

static bool may_have_been_freed(const Methods *methods, const Method *method)
{
    return method->can_be_unloaded &&
           (method->read_ns < freeing_of_classes_ns(methods->freeing) ||
            (!method->was_in_use && method->read_ns != methods->sampled_ns));
}

static const Method *find(Methods *methods, uint64_t address, int64_t trust_ns)
{
    Method *method = g_hash_table_lookup(methods->by_address, GSIZE_TO_POINTER(address));
    if (!method || may_have_been_freed(methods, method))
        method = renew(methods, address, method);
    else if (method->read_ns + trust_ns < methods->sampled_ns)
        method = renew(methods, address, method) ?: method; /* the JVM may have exited */
    return method && method->known_since_ns <= methods->sampled_ns ? method : NULL;
}

const Method *methods_find(Methods *methods, uint64_t address)
{
    return find(methods, address, LONGEST_TRUST_NS);
}

const Method *methods_find_again(Methods *methods, uint64_t address)
{
    return find(methods, address, 0);
}

void method_note_use(const Method *method)
{
    ((Method *)method)->was_in_use = true;
}

MixedFrame method_frame(const Method *method, int64_t bytecode_index)
{
    LineEntry best = {0};
    for (unsigned i = 0; i < method->lines->len; i++) {
        LineEntry each = g_array_index(method->lines, LineEntry, i);
        if (best.start <= each.start && each.start <= bytecode_index)
            best = each;
        if (each.start == bytecode_index)
            break;
    }
    return (MixedFrame){
        .name = method->name,
        .file = method->file,
        .line = (uint64_t)bytecode_index < method->bytecode_size ? MAX(best.line, 0) : 0,
        .start_line = method->start_line,
    };
}
