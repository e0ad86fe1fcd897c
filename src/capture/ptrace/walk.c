#include "capture/ptrace/walk.h"

#include "capture/ptrace/guard.h"

#include <libunwind-ptrace.h>

/* Exported for remote unwinders such as perf, though no header declares it. */
extern int UNW_OBJ(dwarf_search_unwind_table)(unw_addr_space_t space, unw_word_t pc,
                                              unw_dyn_info_t *table, unw_proc_info_t *info,
                                              int needs_rules, void *context);

enum {
    CACHED_WORDS = 8192,
    /* A rule may hold a loop, and each of its steps is a read. */
    MAX_READS = 1 << 19,
    MAX_UNCACHED_READS = 1 << 14,
};

struct HeldWalker {
    unw_addr_space_t space;
    bool has_crashed;

    void *thread; /* libunwind-ptrace's handle */
    const WalkTables *tables;
    bool in_syscall;
    size_t reads, uncached_reads;
    HeldWalk walk;

    /* libunwind's own cache blocks all signals while it parses, which would make a crash fatal. */
    struct {
        uint64_t address, value;
        unsigned version;
    } words[CACHED_WORDS];
};

static int find_rules(unw_addr_space_t space, unw_word_t pc, unw_proc_info_t *info, int needs_rules,
                      void *context)
{
    const WalkTables *tables = ((const HeldWalker *)context)->tables;
    for (const WalkTable *table = tables->tables; table < tables->tables + tables->count; table++) {
        if (pc < table->code_start || pc >= table->code_end)
            continue;
        unw_dyn_info_t search = {
            .start_ip = table->code_start,
            .end_ip = table->code_end,
            .format = UNW_INFO_FORMAT_REMOTE_TABLE,
            .u.rti = {.segbase = table->header,
                      .table_data = table->entries,
                      .table_len = table->entry_count},
        };
        if (!UNW_OBJ(dwarf_search_unwind_table)(space, pc, &search, info, needs_rules, context))
            return 0;
    }
    return -UNW_EINVAL; /* at UNW_ENOINFO, libunwind would guess from the frame pointer */
}

static void put_rules(unw_addr_space_t space, unw_proc_info_t *info, void *context)
{
    (void)space, (void)info, (void)context;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): libunwind sets the type. */
static int find_registered_code(unw_addr_space_t space, unw_word_t *list, void *context)
{
    (void)space, (void)list, (void)context;
    return -UNW_ENOINFO;
}

static int read_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int writes,
                       void *context)
{
    HeldWalker *walker = context;
    if (writes || ++walker->reads > MAX_READS)
        return -UNW_EINVAL;
    __auto_type word = &walker->words[address / sizeof *value % CACHED_WORDS];
    if (word->address == address && word->version == walker->tables->version) {
        *value = word->value;
        return 0;
    }
    if (++walker->uncached_reads > MAX_UNCACHED_READS ||
        _UPT_access_mem(space, address, value, false, walker->thread))
        return -UNW_EINVAL;
    const Mapping *mapping = maps_find(walker->tables->maps, address);
    if (mapping && mapping->readable && !mapping->writable)
        *word = (__typeof__(*word)){address, *value, walker->tables->version};
    return 0;
}

static int read_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int writes,
                         void *context)
{
    const HeldWalker *walker = context;
    return writes ? -UNW_EREADONLYREG
                  : _UPT_access_reg(space, number, value, false, walker->thread);
}

HeldWalker *held_walker_new(void)
{
    HeldWalker *walker = g_new0(HeldWalker, 1);
    unw_accessors_t accessors = {find_rules, put_rules, find_registered_code,
                                 .access_mem = read_memory, .access_reg = read_register};
    walker->space = unw_create_addr_space(&accessors, 0);
    return walker;
}

/* unw_step also ends at a return address of 0, which proves nothing. */
static bool has_no_caller(unw_cursor_t *cursor)
{
    unw_save_loc_t place;
    return !unw_get_save_loc(cursor, UNW_REG_IP, &place) && place.type == UNW_SLT_NONE;
}

/* Where a table fails it, libunwind takes the caller from the link register, and leaves SP alone.
 */
static bool may_be_guessed(unw_cursor_t *caller, unw_word_t callee_sp, size_t depth)
{
    unw_word_t sp = 0;
    unw_get_reg(caller, UNW_REG_SP, &sp);
    return LINK_REGISTERS && depth && sp == callee_sp;
}

static void step_through(void *context)
{
    HeldWalker *walker = context;
    bool behind = walker->in_syscall;
    HeldWalk *walk = &walker->walk;
    unw_cursor_t cursor;
    if (unw_init_remote(&cursor, walker->space, walker))
        return;
    for (int more = 1; more > 0 && walk->depth < MAX_FRAMES; walk->depth++) {
        unw_word_t pc = 0, sp = 0, fp = 0;
        unw_get_reg(&cursor, UNW_REG_IP, &pc);
        unw_get_reg(&cursor, UNW_REG_SP, &sp);
        if (unw_get_reg(&cursor, REGISTER_FP, &fp))
            fp = 0;
        more = unw_step(&cursor);
        if (more < 0 || may_be_guessed(&cursor, sp, walk->depth))
            return;
        /* libunwind marks the frame that a signal interrupted. Nothing called the one before it. */
        bool was_interrupted = unw_is_signal_frame(&cursor) > 0;
        walk->frames[walk->depth] =
            (__typeof__(*walk->frames)){pc - (behind && !was_interrupted), sp, fp};
        walk->is_whole = !more && has_no_caller(&cursor);
        behind = !was_interrupted;
    }
}

const HeldWalk *held_walker_walk(HeldWalker *walker, pid_t tid, const WalkTables *tables,
                                 bool in_syscall)
{
    if (walker->has_crashed)
        return NULL;
    walker->thread = _UPT_create(tid);
    walker->tables = tables;
    walker->reads = walker->uncached_reads = walker->walk.depth = 0;
    walker->walk.is_whole = false;
    walker->in_syscall = in_syscall;
    walker->has_crashed = !guard_run(step_through, walker);
    _UPT_destroy(walker->thread);
    return walker->has_crashed ? NULL : &walker->walk;
}
