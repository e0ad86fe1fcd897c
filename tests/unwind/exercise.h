/* Puts any bytes through all that the unwinder parses. The fuzzer and the unit tests share it. */
#pragma once

#include "unwind/rows.h"
#include "unwind/sections.h"
#include "unwind/unwind.h"

#include <unistd.h>

/* Each register points into a stack that holds the bytes. */
static inline Registers run_program(const CfiProgram *program, const uint8_t *data, size_t size)
{
    Snapshot snapshot = {.parts = {{0x1000, size, data}}};
    for (int number = 0; number < REGISTER_COUNT; number++)
        registers_set(&snapshot.registers, number, 0x1000 + 8 * number);
    Registers caller = {0};
    cfi_program_run(program, &(StackMemory){.snapshot = &snapshot}, &snapshot.registers, &caller);
    return caller;
}

typedef struct {
    CfiResult result;
    RuleSet rules;
    Registers caller; /* by a program */
} Decoded;

/* The bytes as the instructions of one unwind entry. */
static inline Decoded exercise_instructions(const uint8_t *data, size_t size)
{
    /* A CIE of version 1 with the factors 1 and -8, and an FDE for the code from 0x100 to 0x200. */
    static const uint8_t cie[16] = {12, [8] = 1, 0, 1, 0x78, REGISTER_PC};
    uint32_t fde[] = {20 + size, sizeof cie + 4, 0x100, 0, 0x100, 0};
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    g_byte_array_append(bytes, cie, sizeof cie);
    g_byte_array_append(bytes, (uint8_t *)fde, sizeof fde);
    g_byte_array_append(bytes, data, size);
    UnwindEntry entry = {.section = {bytes->data, bytes->len, 0, false},
                         .instructions[1] = {data, size, 0, false}};
    g_autofree CfiProgram *program = NULL;
    Decoded decoded = {0};
    elf_version(EV_CURRENT);
    decoded.result = cfi_decode(&entry, 0x180, &decoded.rules, &program);
    if (program)
        decoded.caller = run_program(program, data, size);
    return decoded;
}

/* The bytes as an ELF file. Returns how many of the addresses tried have rules. */
static inline size_t exercise_file(const uint8_t *data, size_t size)
{
    enum {
        ADDRESSES = 24,
        STRIDE = 29
    };
    ElfFile *file = elf_file_new(g_bytes_new(data, size));
    g_autoptr(Image) image = image_open(getpid(), getpid(), 0);
    g_autoptr(Module) module = module_new("fuzzed", file, image);
    uint64_t text = module_section(module, ".text").address, start;
    size_t described = 0;
    for (uint64_t pc = text + 1; pc - text < ADDRESSES * STRIDE; pc += STRIDE) {
        Row *row = row_at(module, pc, pc % 2);
        described += row->kind == ROW_RULES;
        row_frame_size(row, module);
        row_restored(row, module);
        row_calls(row, module, NULL);
        row_escapes(row, module);
        unwind_function_start(module, pc, &start);
        if (row->program)
            run_program(row->program, data, size);
    }
    return described;
}
