#include "unwind/go_rows.h"

#include "capture/stack_links.h"

#include <dwarf.h>

/* A goroutine's stack can move during a call of C, so Go saves its depth and not its SP. */
static CfiProgram *return_from_c(SavedStack saved, int32_t frame_size)
{
    const Dwarf_Op by_goroutine[] = {
        {DW_OP_bregx, REGISTER_SP, saved.offset, 0},
        {.atom = DW_OP_deref},
        {DW_OP_plus_uconst, GOROUTINE_STACK_TOP, 0, 0},
        {.atom = DW_OP_deref},
        {DW_OP_bregx, REGISTER_SP, saved.offset + GO_DEPTH_OFFSET, 0},
        {.atom = DW_OP_deref},
        {.atom = DW_OP_minus},
    };
    /* With a link register, the return address lies at the bottom of the frame. */
    int32_t pc_offset = LINK_REGISTERS ? 0 : frame_size;
    int32_t sp_offset = LINK_REGISTERS ? frame_size : frame_size + 8;
    const Dwarf_Op pc[] = {{.atom = DW_OP_call_frame_cfa}, {DW_OP_plus_uconst, pc_offset, 0, 0}};
    const Dwarf_Op sp[] = {
        pc[0], {DW_OP_plus_uconst, sp_offset, 0, 0}, {.atom = DW_OP_stack_value}};
    return cfi_program_copy(&(CfiProgram){
        .cfa = {.count = saved.is_goroutine ? G_N_ELEMENTS(by_goroutine) : 2, .ops = by_goroutine},
        .count = 2,
        .formulas = {{REGISTER_PC, G_N_ELEMENTS(pc), pc}, {REGISTER_SP, G_N_ELEMENTS(sp), sp}},
    });
}

RowKind go_row_describe(const GoFrame *frame, const Code *code, Row *row, RuleSet *rules)
{
    row->start = frame->start;
    row->end = frame->end;
    row->interrupted = frame->kind == GO_INJECTED;
    row->starts_thread = frame->kind == GO_STARTS_THREAD;
    if (frame->kind == GO_OUTERMOST || (frame->kind == GO_ENTERS_SYSTEM_STACK && row->after_call))
        return ROW_OUTERMOST;
    SavedStack saved = {0};
    if (frame->kind == GO_CALLS_C && row->after_call)
        saved = arch_saved_go_stack(code, row->pc);
    if (saved.found) {
        row->saves_goroutine = saved.is_goroutine;
        row->goroutine_place = saved.offset;
        row->program = return_from_c(saved, frame->frame_size);
        return ROW_PROGRAM;
    }
    bool sp_is_own = frame->kind == GO_ORDINARY || frame->kind == GO_INJECTED || row->after_syscall;
    return arch_go_rules(frame->frame_size, sp_is_own, row->interrupted, rules) ? ROW_RULES
                                                                                : ROW_BROKEN;
}
