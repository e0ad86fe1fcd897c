#include "runtimes/hotspot/tables.h"

#include <string.h>

enum {
    MOST_FLAGS = 4096
};

/* A member of Layout, its names in libjvm's tables, and the versions that must have it. */
typedef struct {
    size_t place;
    const char *names;
    int first_jdk, last_jdk;
} Source;

#define AT(member) offsetof(Layout, member)
#define ALWAYS OLDEST_JDK, NEWEST_JDK
#define FROM(jdk) jdk, NEWEST_JDK
#define UP_TO(jdk) OLDEST_JDK, jdk
#define OPTIONAL 0, 0

static const Source statics[] = {
    {AT(statics.code_heap), "CodeCache::_heap", UP_TO(8)},
    {AT(statics.code_heaps), "CodeCache::_heaps", FROM(9)},
    {AT(statics.interpreter), "AbstractInterpreter::_code", ALWAYS},
    {AT(statics.first_thread), "Threads::_thread_list", UP_TO(12)},
    {AT(statics.thread_list), "ThreadsSMRSupport::_java_thread_list", FROM(13)},
    {AT(statics.perf_data), "PerfMemory::_prologue", OPTIONAL},
};

static const Source sizes[] = {
    {AT(sizes.heap_block), "HeapBlock", ALWAYS},
    {AT(sizes.blob), "CodeBlob", ALWAYS},
    {AT(sizes.nmethod), "nmethod", ALWAYS},
    {AT(sizes.record), "PcDesc", ALWAYS},
    {AT(sizes.const_method), "ConstMethod", ALWAYS},
    {AT(sizes.constant_pool), "ConstantPool", ALWAYS},
};

static const Source fields[] = {
    {AT(growable_array.length), "GrowableArrayBase::_len|GenericGrowableArray::_len", ALWAYS},
    {AT(growable_array.data), "GrowableArray<int>::_data", ALWAYS},
    {AT(space.low), "VirtualSpace::_low", ALWAYS},
    {AT(space.high_boundary), "VirtualSpace::_high_boundary", ALWAYS},
    {AT(code_heap.memory), "CodeHeap::_memory", ALWAYS},
    {AT(code_heap.segment_map), "CodeHeap::_segmap", ALWAYS},
    {AT(code_heap.segment_shift), "CodeHeap::_log2_segment_size", ALWAYS},
    {AT(code_heap.block_is_used), "HeapBlock::Header::_used", ALWAYS},
    {AT(interpreter.buffer), "StubQueue::_stub_buffer", ALWAYS},
    {AT(interpreter.end), "StubQueue::_queue_end", ALWAYS},
    {AT(interpreter.codelet_size), "InterpreterCodelet::_size", ALWAYS},
    {AT(interpreter.codelet_description), "InterpreterCodelet::_description", ALWAYS},

    {AT(blob.name), "CodeBlob::_name", ALWAYS},
    {AT(blob.size), "CodeBlob::_size", ALWAYS},
    {AT(blob.frame_size), "CodeBlob::_frame_size", ALWAYS},
    {AT(blob.code_begin), "CodeBlob::_code_begin", 9, 22},
    {AT(blob.code_offset), "CodeBlob::_code_offset", FROM(23)},
    {AT(blob.data_offset), "CodeBlob::_data_offset", ALWAYS},
    {AT(blob.mutable_data), "CodeBlob::_mutable_data", FROM(25)},
    {AT(blob.mutable_size), "CodeBlob::_mutable_data_size", FROM(25)},
    {AT(blob.relocation_size), "CodeBlob::_relocation_size", FROM(25)},
    {AT(nmethod.method), "nmethod::_method|CompiledMethod::_method", ALWAYS},
    {AT(nmethod.compile_id), "nmethod::_compile_id", ALWAYS},
    {AT(nmethod.stub_offset), "nmethod::_stub_offset", ALWAYS},
    {AT(nmethod.original_pc_offset), "nmethod::_orig_pc_offset", ALWAYS},
    {AT(nmethod.deopt_begin), "CompiledMethod::_deopt_handler_begin", 9, 22},
    {AT(nmethod.deopt_offset), "nmethod::_deopt_handler_offset|nmethod::_deoptimize_offset",
     FROM(23)},
    {AT(nmethod.handle_deopt_begin), "CompiledMethod::_deopt_mh_handler_begin", 9, 22},
    {AT(nmethod.handle_deopt_offset),
     "nmethod::_deopt_mh_handler_offset|nmethod::_deoptimize_mh_offset", FROM(23)},
    {AT(nmethod.immutable_data), "nmethod::_immutable_data", FROM(23)},
    {AT(nmethod.immutable_size), "nmethod::_immutable_data_size", FROM(23)},
    {AT(nmethod.records_offset), "nmethod::_scopes_pcs_offset", ALWAYS},
    {AT(nmethod.dependencies_offset), "nmethod::_dependencies_offset", UP_TO(22)},
    {AT(nmethod.scopes_begin), "CompiledMethod::_scopes_data_begin", 9, 22},
    {AT(nmethod.scopes_offset), "nmethod::_scopes_data_offset", FROM(23)},
    {AT(nmethod.metadata_offset), "nmethod::_metadata_offset", UP_TO(24)},
    {AT(record.pc_offset), "PcDesc::_pc_offset", ALWAYS},
    {AT(record.scope_offset), "PcDesc::_scope_decode_offset", ALWAYS},

    {AT(method.const_method), "Method::_constMethod", ALWAYS},
    {AT(method.pool), "ConstMethod::_constants", ALWAYS},
    {AT(method.flags), "ConstMethod::_flags._flags|ConstMethod::_flags", ALWAYS},
    {AT(method.code_size), "ConstMethod::_code_size", ALWAYS},
    {AT(method.name_index), "ConstMethod::_name_index", ALWAYS},
    {AT(pool.cache), "ConstantPool::_cache", ALWAYS},
    {AT(pool.holder), "ConstantPool::_pool_holder", ALWAYS},
    {AT(pool.source_index), "ConstantPool::_source_file_name_index", FROM(15)},
    {AT(symbol.length), "Symbol::_length", ALWAYS},
    {AT(symbol.body), "Symbol::_body[0]|Symbol::_body", ALWAYS},
    {AT(klass.name), "Klass::_name", ALWAYS},
    {AT(klass.supers), "Klass::_primary_supers[0]", ALWAYS},
    {AT(klass.pool), "InstanceKlass::_constants", ALWAYS},
    {AT(klass.source_index), "InstanceKlass::_source_file_name_index", UP_TO(14)},
    {AT(klass.fields), "InstanceKlass::_fields", UP_TO(20)},
    {AT(klass.field_stream), "InstanceKlass::_fieldinfo_stream", FROM(21)},
    {AT(klass.loader_data), "Klass::_class_loader_data|InstanceKlass::_class_loader_data", ALWAYS},
    {AT(klass.initialiser), "InstanceKlass::_init_thread", OPTIONAL},
    {AT(loader_data.loader), "ClassLoaderData::_class_loader", ALWAYS},
    {AT(loader_data.is_for_one_class),
     "ClassLoaderData::_has_class_mirror_holder|ClassLoaderData::_is_unsafe_anonymous|"
     "ClassLoaderData::_is_anonymous",
     OPTIONAL},

    {AT(perf_data.first), "PerfDataPrologue::entry_offset", OPTIONAL},
    {AT(perf_data.count), "PerfDataPrologue::num_entries", OPTIONAL},
    {AT(perf_data.length), "PerfDataEntry::entry_length", OPTIONAL},
    {AT(perf_data.name), "PerfDataEntry::name_offset", OPTIONAL},
    {AT(perf_data.data), "PerfDataEntry::data_offset", OPTIONAL},
    {AT(java_heap.collections), "CollectedHeap::_total_collections", ALWAYS},

    {AT(thread_list.length), "ThreadsList::_length", FROM(13)},
    {AT(thread_list.threads), "ThreadsList::_threads", FROM(13)},
    {AT(thread.next), "JavaThread::_next", UP_TO(12)},
    {AT(thread.object), "JavaThread::_threadObj", ALWAYS},
    {AT(thread.os_thread), "JavaThread::_osthread|Thread::_osthread", ALWAYS},
    {AT(thread.id), "OSThread::_thread_id", ALWAYS},
    {AT(thread.state), "JavaThread::_thread_state", ALWAYS},
    {AT(thread.stack_base), "JavaThread::_stack_base", ALWAYS},
    {AT(thread.stack_size), "JavaThread::_stack_size", ALWAYS},
    {AT(thread.pending_monitor),
     "JavaThread::_current_pending_monitor|Thread::_current_pending_monitor", ALWAYS},
    {AT(thread.waiting_monitor),
     "JavaThread::_current_waiting_monitor|Thread::_current_waiting_monitor", ALWAYS},
    {AT(thread.owner_id), "JavaThread::_monitor_owner_id|JavaThread::_lock_id", FROM(24)},
    {AT(thread.lock_stack), "JavaThread::_lock_stack", FROM(21)},
    {AT(thread.lock_top), "LockStack::_top", FROM(21)},
    {AT(thread.locks), "LockStack::_base[0]", FROM(21)},
    {AT(monitor.object), "ObjectMonitor::_object", ALWAYS},
    {AT(monitor.owner), "ObjectMonitor::_owner", ALWAYS},
    {AT(monitor.stack_locker), "ObjectMonitor::_stack_locker", OPTIONAL},
};

static uint64_t static_value(const Tables *tables, const Vm *vm, const char *names, size_t size)
{
    return vm_number(vm, tables_address(tables, names), size);
}

/* The names of the -XX flags that are on, of those that are booleans. */
static GHashTable *read_flags(const Tables *tables, const Vm *vm)
{
    GHashTable *on = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    uint64_t flag = static_value(tables, vm, "JVMFlag::flags|Flag::flags", sizeof flag);
    uint64_t count = static_value(tables, vm, "JVMFlag::numFlags|Flag::numFlags", sizeof count);
    uint64_t size = tables_number(tables, "JVMFlag|Flag");
    Field name = tables_field(tables, "JVMFlag::_name|Flag::_name");
    Field value = tables_field(tables, "JVMFlag::_addr|Flag::_addr");
    for (size_t i = 0; i < MIN(count, MOST_FLAGS); i++, flag += size) {
        if (vm_number(vm, vm_get(vm, flag, value), 1) != true)
            continue;
        VmName text = vm_c_string(vm, vm_get(vm, flag, name));
        g_hash_table_add(on, g_strdup(text.text));
    }
    return on;
}

/* JDK 21 to 23 have two collectors called ZGC. The tables call the older one X there. */
static void describe_colours(Layout *layout, const Tables *tables, const Vm *vm, GHashTable *flags)
{
    bool is_new = layout->jdk >= 24 || g_hash_table_contains(flags, "ZGenerational");
    const char *instance = is_new ? "ZGlobalsForVMStructs::_instance_p"
                                  : "XGlobalsForVMStructs::_instance_p|"
                                    "ZGlobalsForVMStructs::_instance_p";
    const char *mask = is_new ? "ZGlobalsForVMStructs::_ZPointerLoadBadMask"
                              : "XGlobalsForVMStructs::_XAddressBadMask|"
                                "ZGlobalsForVMStructs::_ZAddressBadMask";
    layout->objects.colours_are_low = is_new;
    layout->objects.stale_colours =
        vm_get(vm, vm_word(vm, tables_address(tables, instance)), tables_field(tables, mask));
}

static void describe_objects(Layout *layout, const Tables *tables, const Vm *vm, GHashTable *flags)
{
    layout->objects.is_compressed = g_hash_table_contains(flags, "UseCompressedOops");
    layout->objects.has_compressed_class =
        g_hash_table_contains(flags, "UseCompressedClassPointers");
    layout->objects.has_compact_header = g_hash_table_contains(flags, "UseCompactObjectHeaders");
    layout->objects.header_class_shift = tables_number(tables, "markWord::klass_shift") % 64;
    layout->objects.base = static_value(
        tables, vm,
        "CompressedOops::_base|CompressedOops::_narrow_oop._base|Universe::_narrow_oop._base", 8);
    layout->objects.shift =
        static_value(tables, vm,
                     "CompressedOops::_shift|CompressedOops::_narrow_oop._shift|"
                     "Universe::_narrow_oop._shift",
                     1) %
        32;
    layout->objects.class_base =
        static_value(tables, vm,
                     "CompressedKlassPointers::_base|CompressedKlassPointers::_narrow_klass._base|"
                     "Universe::_narrow_klass._base",
                     8);
    layout->objects.class_shift =
        static_value(
            tables, vm,
            "CompressedKlassPointers::_shift|CompressedKlassPointers::_narrow_klass._shift|"
            "Universe::_narrow_klass._shift",
            1) %
        32;
    if (g_hash_table_contains(flags, "UseZGC"))
        describe_colours(layout, tables, vm, flags);
}

static uint64_t well_known_class(const Tables *tables, const Vm *vm, const char *name)
{
    g_autofree char *names =
        g_strdup_printf("vmClasses::_klasses[static_cast<int>(vmClassID::%s_klass_knum)]|"
                        "SystemDictionary::_well_known_klasses[SystemDictionary::%s_klass_knum]",
                        name, name);
    return vm_word(vm, tables_address(tables, names));
}

static bool is_required(const Source *source, int jdk)
{
    return source->first_jdk <= jdk && jdk <= source->last_jdk;
}

const char *layout_from_tables(Layout *layout, const Tables *tables, const Vm *vm)
{
    int major = (int)static_value(tables, vm, "Abstract_VM_Version::_vm_major_version", 4);
    /* The VM of JDK 8 calls itself version 25, and has no security number. */
    bool is_old = !tables_address(tables, "Abstract_VM_Version::_vm_security_version");
    *layout = (Layout){.jdk = is_old ? major - 17 : major};
    layout->abi = arch_hotspot_abi(layout->jdk);
    char *base = (char *)layout;
    for (const Source *each = statics; each < statics + G_N_ELEMENTS(statics); each++) {
        uint64_t *address = (uint64_t *)(base + each->place);
        if (!(*address = tables_address(tables, each->names)) && is_required(each, layout->jdk))
            return each->names;
    }
    for (const Source *each = sizes; each < sizes + G_N_ELEMENTS(sizes); each++)
        if (!(*(uint16_t *)(base + each->place) = (uint16_t)tables_number(tables, each->names)))
            return each->names;
    for (const Source *each = fields; each < fields + G_N_ELEMENTS(fields); each++) {
        Field *field = (Field *)(base + each->place);
        *field = tables_field(tables, each->names);
        if (!field->size && is_required(each, layout->jdk))
            return each->names;
    }
    layout->call_stub_return =
        static_value(tables, vm, "StubRoutines::_call_stub_return_address", 8);
    layout->java_heap.address = static_value(tables, vm, "Universe::_collectedHeap", 8);
    layout->java.mirrored_class =
        (Field){(uint16_t)static_value(tables, vm, "java_lang_Class::_klass_offset", 2), 8};
    g_autoptr(GHashTable) flags = read_flags(tables, vm);
    layout->records_every_instruction = g_hash_table_contains(flags, "DebugNonSafepoints");
    describe_objects(layout, tables, vm, flags);
    layout->java.thread_class = well_known_class(tables, vm, "Thread");
    layout->java.string_class = well_known_class(tables, vm, "String");
    layout->java.class_class = well_known_class(tables, vm, "Class");
    return NULL;
}
