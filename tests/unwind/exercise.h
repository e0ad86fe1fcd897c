/* Puts any bytes through all that the unwinder parses. The fuzzer and the unit tests share it. */
#pragma once

#include "unwind/rows.h"
#include "unwind/sections.h"

#include <unistd.h>

static inline void run_program(Cfi *cfi, const CfiProgram *program, const uint8_t *data,
                               size_t size)
{
    Snapshot snapshot = {.parts = {{0x1000, size, data}}};
    for (int number = 0; number < REGISTER_COUNT; number++)
        registers_set(&snapshot.registers, number, 0x1000 + 8 * number);
    Registers caller;
    uint32_t missing;
    cfi_run(cfi, program, &(StackMemory){.snapshot = &snapshot}, &snapshot.registers, &caller,
            &missing);
}

/* The bytes as the instructions of one unwind entry. */
static inline CfiResult exercise_instructions(Cfi *cfi, const uint8_t *data, size_t size,
                                              RuleSet *rules)
{
    static const uint8_t factors[] = {1, 0x78}; /* 1 and -8 */
    UnwindEntry entry = {
        0x100, 0x200, {factors, sizeof factors, 0, false}, .instructions = {data, size, 0, false}};
    CfiProgram *program = NULL;
    CfiResult result = cfi_decode(cfi, &entry, 0x180, rules, &program);
    if (program) {
        run_program(cfi, program, data, size);
        cfi_program_free(program);
    }
    return result;
}

/* The bytes as an ELF file. Returns how many of the addresses tried have rules. */
static inline size_t exercise_file(Cfi *cfi, const uint8_t *data, size_t size)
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
        Row *row = row_at(cfi, module, pc, pc % 2);
        described += row->kind == ROW_RULES;
        row_frame_size(row, module);
        row_calls(row, module, NULL);
        row_escapes(row, module);
        unwind_function_start(module, pc, &start);
        if (row->program)
            run_program(cfi, row->program, data, size);
    }
    return described;
}
