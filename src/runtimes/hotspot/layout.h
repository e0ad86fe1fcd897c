/* Where one JVM keeps what we read. It is plain data, so that the sampler can have a copy. */
#pragma once

#include "arch/hotspot.h"

enum {
    OLDEST_JDK = 8,
    NEWEST_JDK = 25,
};

/* A member of one of HotSpot's structures, or of a Java object. */
typedef struct {
    uint16_t offset;
    uint8_t size; /* 0 if this version does not have it */
} Field;

typedef struct {
    int jdk;
    HotspotAbi abi;

    /* The addresses of static variables. */
    struct {
        uint64_t code_heap, code_heaps, interpreter, stub_list, operation, sweeps;
        uint64_t first_thread, thread_list, perf_data;
    } statics;
    uint64_t call_stub_return; /* where Java code returns to the VM */
    struct {
        uint16_t heap_block, blob, nmethod, record, const_method, constant_pool;
    } sizes;

    struct {
        Field length, data;
    } growable_array;
    struct {
        Field low, high_boundary;
    } space;
    struct {
        Field memory, segment_map, segment_shift, block_is_used;
    } code_heap;
    struct {
        Field buffer, end, codelet_size, codelet_description;
    } interpreter;
    struct {
        Field name, size, frame_size, code_begin, code_offset, data_offset;
        Field mutable_data, mutable_size, relocation_size;
    } blob;
    struct {
        Field method, compile_id, stub_offset, original_pc_offset;
        Field deopt_begin, deopt_offset, handle_deopt_begin, handle_deopt_offset;
        Field immutable_data, immutable_size, records_offset, dependencies_offset;
        Field scopes_begin, scopes_offset, metadata_offset;
    } nmethod;
    struct {
        Field pc_offset, scope_offset;
    } record;
    struct {
        Field const_method, pool, flags, code_size, name_index;
    } method;
    struct {
        Field cache, holder, source_index;
    } pool;
    struct {
        Field length, body;
    } symbol;
    struct {
        Field name, supers, pool, source_index, fields, field_stream, loader_data, initialiser;
    } klass;
    struct {
        Field loader, is_for_one_class;
    } loader_data;
    struct {
        Field first, count, length, name, data;
    } perf_data;
    struct {
        uint64_t address;
        Field collections;
    } java_heap;
    struct {
        Field length, threads;
    } thread_list;
    struct {
        Field next, object, os_thread, id, state, stack_base, stack_size;
        Field pending_monitor, waiting_monitor, owner_id, lock_stack, lock_top, locks;
    } thread;
    struct {
        Field object, owner, stack_locker;
    } monitor;

    /* How objects are laid out and referred to. */
    struct {
        bool is_compressed, has_compressed_class, has_compact_header;
        uint8_t shift, class_shift, header_class_shift;
        uint64_t base, class_base;
        uint64_t stale_colours; /* under ZGC, the address of its mask; else 0 */
        bool colours_are_low;   /* generational ZGC */
    } objects;
    /* Found in the loaded classes, by objects.c. */
    struct {
        uint64_t thread_class, string_class, class_class;
        Field name, blocker, vm_thread, characters, coder, mirrored_class;
    } java;

    bool records_every_instruction; /* -XX:+DebugNonSafepoints */
} Layout;
