/* stepper [--from-trap] PROGRAM [ARG...]
 * Runs a program one instruction at a time, from exec to exit, and keeps its true stack by watching
 * calls and returns. At each instruction it unwinds three times: with all registers, the same
 * without the red zone, as perf events copy a stack, and with the few registers that a blocked
 * thread shows. It prints the walks that fall short, and then a line of totals for each.
 * With --from-trap it starts at the first breakpoint, and trusts its first walk. */
#include "elf/module_store.h"
#include "unwind/unwind.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    COPY_SIZE = 1 << 20,
    MAX_INSTRUCTION_LENGTH = LINK_REGISTERS ? 4 : 15,
};

typedef struct {
    uint64_t slot, return_address;
} Call;

typedef struct {
    const char *name;
    size_t whole, truncated, wrong;
} Totals;

typedef struct {
    pid_t pid;
    ModuleStore *store;
    AddressSpace *space;
    Unwinder *unwinder;
    GArray *calls;
    uint64_t stack_top;
    uint8_t copy[COPY_SIZE];
} Stepper;

static void read_maps(Stepper *stepper, uint64_t pc)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/maps", stepper->pid);
    char *text;
    g_assert_true(g_file_get_contents(path, &text, NULL, NULL));
    g_autoptr(Maps) maps = maps_parse(text);
    size_t first = 0;
    while (!maps->mappings[first].executable)
        first++;
    g_autoptr(Image) image = image_open(stepper->pid, stepper->pid, maps->mappings[first].start);
    AddressSpace *space = address_space_new(stepper->store, image, maps);
    address_space_free(stepper->space);
    stepper->space = space;
    g_assert_nonnull(address_space_find_code(space, pc));
}

static uint64_t sp_of(const Registers *registers)
{
    return registers->value[REGISTER_SP];
}

static uint64_t pc_of(const Registers *registers)
{
    return registers->value[REGISTER_PC];
}

static Snapshot take_snapshot(Stepper *stepper, const Registers *registers)
{
    uint64_t start = sp_of(registers) - RED_ZONE_SIZE;
    struct iovec here = {stepper->copy, MIN(stepper->stack_top - start, COPY_SIZE)};
    struct iovec there = {(void *)start, here.iov_len};
    ssize_t size = process_vm_readv(stepper->pid, &here, 1, &there, 1, 0);
    return (Snapshot){.registers = *registers, .parts = {{start, MAX(size, 0), stepper->copy}}};
}

/* Its start, or 0. */
static uint64_t function_at(Stepper *stepper, uint64_t address)
{
    const CodeRange *code = address_space_find_code(stepper->space, address);
    uint64_t start;
    return code && code->module && unwind_function_start(code->module, address - code->bias, &start)
               ? start + code->bias
               : 0;
}

/* A call is whatever leaves the address just after itself, on the stack or in the link register,
 * and goes elsewhere. */
static void follow_calls(Stepper *stepper, const Registers *before, const Registers *after)
{
    GArray *calls = stepper->calls;
    for (; calls->len; g_array_set_size(calls, calls->len - 1)) {
        const Call *last = &g_array_index(calls, Call, calls->len - 1);
        bool is_back = last->slot == sp_of(after) && last->return_address == pc_of(after);
#ifdef __aarch64__ /* a throw returns to a handler instead */
        uint64_t function = function_at(stepper, pc_of(after));
        is_back |= last->slot == sp_of(after) && function && function != pc_of(after) &&
                   function == function_at(stepper, last->return_address - 1) &&
                   function != function_at(stepper, pc_of(before));
#endif
        if (last->slot >= sp_of(after) && !is_back)
            break;
    }
#ifdef __aarch64__
    uint64_t left = after->value[REGISTER_LINK];
#else
    if (sp_of(after) != sp_of(before) - 8)
        return;
    uint64_t left = ptrace(PTRACE_PEEKDATA, stepper->pid, sp_of(after), 0);
#endif
    uint64_t length = left - pc_of(before);
    if (length && length <= MAX_INSTRUCTION_LENGTH && pc_of(after) - pc_of(before) > length)
        g_array_append_vals(calls, &(Call){sp_of(after), left}, 1);
}

/* A walk gives the start of a function if it cannot tell which of its calls is in progress. */
static bool is_in_call(Stepper *stepper, uint64_t address, uint64_t return_address)
{
    return address + 1 == return_address ||
           (LINK_REGISTERS && function_at(stepper, return_address - 1) == address);
}

static void judge(Stepper *stepper, const Snapshot *snapshot, Totals *totals)
{
    Walk walk;
    unwind_snapshot(stepper->unwinder, stepper->space, snapshot, &walk);
    const GArray *calls = stepper->calls;
    size_t right = 1;
    while (right < walk.depth && right <= calls->len &&
           is_in_call(stepper, walk.addresses[right],
                      g_array_index(calls, Call, calls->len - right).return_address))
        right++;
    bool whole = walk.end == WALK_WHOLE;
    bool wrong = right < walk.depth || (whole && right <= calls->len);
    ++*(wrong ? &totals->wrong : whole ? &totals->whole : &totals->truncated);
    const CodeRange *code = address_space_find_code(stepper->space, walk.addresses[right - 1]);
    if (wrong || !whole)
        printf("# %s: %s after %s+%#" PRIx64 "\n", totals->name, wrong ? "wrong" : "truncated",
               code->module ? module_path(code->module) : "",
               walk.addresses[right - 1] - code->bias);
}

static bool next_stop(pid_t pid, Registers *registers)
{
    int status;
    RawRegisters raw = {0};
    struct iovec room = {&raw, sizeof(struct user_regs_struct)};
    bool stopped = waitpid(pid, &status, 0) == pid && WIFSTOPPED(status) &&
                   WSTOPSIG(status) == SIGTRAP &&
                   ptrace(PTRACE_GETREGSET, pid, NT_PRSTATUS, &room) == 0;
    *registers = arch_registers(&raw);
    return stopped;
}

static void run_past_breakpoint(pid_t pid, Registers *registers)
{
    g_assert_true(ptrace(PTRACE_CONT, pid, 0, 0) == 0 && next_stop(pid, registers));
#ifdef __aarch64__
    struct user_regs_struct raw;
    struct iovec room = {&raw, sizeof raw};
    ptrace(PTRACE_GETREGSET, pid, NT_PRSTATUS, &room);
    registers->value[REGISTER_PC] = raw.pc += MAX_INSTRUCTION_LENGTH;
    ptrace(PTRACE_SETREGSET, pid, NT_PRSTATUS, &room);
#endif
}

static Registers start(Stepper *stepper, bool from_trap)
{
    Registers now;
    g_assert_true(next_stop(stepper->pid, &now));
    ptrace(PTRACE_SETOPTIONS, stepper->pid, 0, PTRACE_O_EXITKILL);
    stepper->stack_top = sp_of(&now) + 256;
    if (from_trap)
        run_past_breakpoint(stepper->pid, &now);
    read_maps(stepper, pc_of(&now));

    Walk walk;
    Snapshot snapshot = take_snapshot(stepper, &now);
    snapshot.in_syscall = !from_trap; /* execve */
    unwind_snapshot(stepper->unwinder, stepper->space, &snapshot, &walk);
    g_assert_true(walk.end == WALK_WHOLE && walk.addresses[0] == pc_of(&now));
    while (--walk.depth)
        g_array_append_vals(stepper->calls,
                            &(Call){walk.sps[walk.depth] - (LINK_REGISTERS ? 0 : 8),
                                    walk.addresses[walk.depth] + 1},
                            1);
    return now;
}

int main(G_GNUC_UNUSED int argc, char **argv)
{
    bool from_trap = g_strcmp0(argv[1], "--from-trap") == 0;
    argv += from_trap;
    pid_t pid = fork();
    if (pid == 0) {
        ptrace(PTRACE_TRACEME, 0, 0, 0);
        execvp(argv[1], argv + 1);
        _exit(127);
    }
    g_autofree Stepper *stepper = g_new0(Stepper, 1);
    stepper->pid = pid;
    stepper->store = module_store_new();
    stepper->unwinder = unwinder_new();
    stepper->calls = g_array_new(false, false, sizeof(Call));
    Totals totals[] = {{.name = "running"}, {.name = "no-red-zone"}, {.name = "blocked"}};

    Registers now = start(stepper, from_trap);
    for (Registers before = now; ptrace(PTRACE_SINGLESTEP, pid, 0, 0) == 0 && next_stop(pid, &now);
         before = now) {
        if (!address_space_find_code(stepper->space, pc_of(&now)))
            read_maps(stepper, pc_of(&now));
        follow_calls(stepper, &before, &now);
        Snapshot snapshot = take_snapshot(stepper, &now);
        judge(stepper, &snapshot, &totals[0]);
        Snapshot from_sp = snapshot;
        from_sp.parts[0] = (MemoryCopy){sp_of(&now), snapshot.parts[0].size - RED_ZONE_SIZE,
                                        stepper->copy + RED_ZONE_SIZE};
        judge(stepper, &from_sp, &totals[1]);
        /* Nothing blocks there, and its loop repeats for as long as steps are slow. */
        const Module *module = address_space_find_code(stepper->space, pc_of(&now))->module;
        if (module && g_str_equal(module_path(module), "[vdso]"))
            continue;
        snapshot.registers =
            arch_blocked_registers(&(Syscall){.number = NO_SYSCALL}, sp_of(&now), pc_of(&now));
        judge(stepper, &snapshot, &totals[2]);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(totals); i++)
        printf("%s %zu %zu %zu\n", totals[i].name, totals[i].whole, totals[i].truncated,
               totals[i].wrong);
    g_array_unref(stepper->calls);
    unwinder_free(stepper->unwinder);
    address_space_free(stepper->space);
    module_store_free(stepper->store);
    return 0;
}
