/* A running and a blocked thread in each of the places where walks go wrong. */
#include "stacks/stay.h"

#include <alloca.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unwind.h>

enum {
    SMALL_STACK = 64 << 10,
    LARGE_STACK = 1 << 20,
};

FRAME void rest(void)
{
    stay();
}

FRAME void handler(__attribute__((unused)) int number)
{
    rest();
}

FRAME void in_handler(void)
{
    CHECK(signal(SIGUSR1, handler) != SIG_ERR);
    raise(SIGUSR1);
}

FRAME void on_alternate_stack(void)
{
    stack_t stack = {.ss_sp = malloc(SMALL_STACK), .ss_size = SMALL_STACK};
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_ONSTACK};
    CHECK(sigaltstack(&stack, NULL) == 0 && sigaction(SIGUSR2, &action, NULL) == 0);
    raise(SIGUSR2);
}

/* The PC of the interrupted frame is its first byte, so one less would be another function. */
#ifdef __aarch64__
__attribute__((noinline, target("branch-protection=none"))) static void trap_at_once(void)
{
    __asm__("udf 0");
}
#else
__attribute__((naked, noinline)) static void trap_at_once(void)
{
    __asm__("ud2");
}
#endif

FRAME void after_trap(void)
{
    CHECK(signal(SIGILL, handler) != SIG_ERR);
    trap_at_once();
}

#ifdef __GLIBC__
/* Larger than the first copy of a stack whose top is unknown. */
FRAME void large_coroutine(void)
{
    char bytes[LARGE_STACK / 4];
    keep(bytes);
    rest();
}

FRAME void switch_to(void (*coroutine)(void))
{
    ucontext_t home, away;
    CHECK(getcontext(&away) == 0);
    away.uc_stack = (stack_t){.ss_sp = malloc(LARGE_STACK), .ss_size = LARGE_STACK};
    away.uc_link = &home;
    makecontext(&away, coroutine, 0);
    swapcontext(&home, &away);
}

FRAME void in_coroutine(void)
{
    switch_to(rest);
}

FRAME void in_large_coroutine(void)
{
    switch_to(large_coroutine);
}

/* libgcc's functions that throw have an unusual entry: they return to an address in rcx. */
FRAME void in_exception(void)
{
    static struct _Unwind_Exception exception;
    _Unwind_ForcedUnwind(&exception, (_Unwind_Stop_Fn)(void (*)(void))rest, NULL);
}
#endif

FRAME void realigned(size_t size)
{
    _Alignas(64) char bytes[64];
    keep(bytes);
    keep(alloca(size));
    stay();
}

FRAME void in_realigned(void)
{
    realigned(100 + leaving);
}

FRAME void in_megabytes(void)
{
    char bytes[6 << 20];
    keep(bytes);
    rest();
}

FRAME void descend(int depth)
{
    if (depth > 1)
        descend(depth - 1);
    else
        rest();
}

FRAME void deep(void)
{
    descend(1000);
}

FRAME void too_deep(void)
{
    descend(3000);
}

FRAME void smash(void)
{
    memset(__builtin_frame_address(0), 'A', 64);
    rest();
}

FRAME void smashed(void)
{
    char bytes[256];
    keep(bytes);
    smash();
}

/* Like the functions of a virtual machine, it keeps a frame pointer. */
FRAME void runtime_function(void)
{
    keep(__builtin_frame_address(0));
    rest();
}

#ifdef __x86_64__
FRAME void call_generated(const char *code, size_t size)
{
    void *page = mmap(NULL, size, PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(page != MAP_FAILED);
    memcpy(page, code, size);
    ((void (*)(void (*)(void)))page)(runtime_function);
}

/* Both call their argument from a second generated frame. */
FRAME void in_generated(void)
{
    static const char code[] = "\x55\x48\x89\xe5\xe8\0\0\0\0" /* push; mov; call next */
                               "\x55\x48\x89\xe5\xff\xd7";    /* push; mov; call *%rdi */
    call_generated(code, sizeof code);
}

FRAME void in_generated_without_fp(void)
{
    static const char code[] = "\x55\x48\x89\xe5\xe8\0\0\0\0" /* push; mov; call next */
                               "\x55\xff\xd7";                /* push; call *%rdi */
    call_generated(code, sizeof code);
}

FRAME void in_frameless_generated(void)
{
    /* As with CPython's -X perf, the second leaves FP alone. A step by FP would miss the first. */
    static const char code[] =
        "\x55\x48\x89\xe5\xe8\2\0\0\0\x5d\xc3" /* push; mov; call; pop; ret */
        "\x50\xff\xd7\x59\xc3";                /* push; call *%rdi; pop; ret */
    call_generated(code, sizeof code);
}

FRAME void in_generated_over_leftovers(void)
{
    /* push; mov; push its own address; call *%rdi; mov -8(%rbp), %rax; and no return */
    static const char code[] = "\x55\x48\x89\xe5\xe8\0\0\0\0\x50\xff\xd7\x48\x8b\x45\xf8\xcc";
    call_generated(code, sizeof code);
}

FRAME void in_generated_coroutine(void)
{
    /* As Erlang does: lea end, %rax; push it; push $0; mov %rsp, %rbp; call *%rdi; end: */
    static const char code[] = "\x48\x8d\x05\x0e\0\0\0\x50\x50\x6a\0\x48\x89\xe5\xff\xd7"
                               "\xcc\xcc\xcc\xcc\xcc\xcc";
    call_generated(code, sizeof code);
}

/* As Rust's stacker does, and as OCaml does to call C. */
void switch_by_fp(void (*function)(void), char *top);
void switch_by_slot(void (*function)(void), char *top);
__asm__(".pushsection .text\n"
        "switch_by_fp: .cfi_startproc\n"
        "    push %rbp; .cfi_def_cfa_offset 16; .cfi_offset %rbp, -16\n"
        "    mov %rsp, %rbp; .cfi_def_cfa_register %rbp\n"
        "    mov %rsi, %rsp; call *%rdi; ud2; .cfi_endproc\n"
        "switch_by_slot: .cfi_startproc\n"
        "    mov %rsp, -8(%rsi); lea -16(%rsi), %rsp\n"
        "    .cfi_escape 0x0f, 5, 0x77, 8, 0x06, 0x23, 8\n" /* CFA = *(rsp + 8) + 8 */
        "    call *%rdi; ud2; .cfi_endproc\n"
        ".popsection");

static char *new_stack(size_t size)
{
    char *bottom = malloc(size);
    return bottom + size;
}

FRAME void on_second_stack(void)
{
    switch_by_fp(runtime_function, new_stack(SMALL_STACK));
}

FRAME void on_three_stacks(void)
{
    switch_by_slot(on_second_stack, new_stack(LARGE_STACK));
}

/* As glibc up to 2.22 waits for a mutex: in a stub whose entry computes where it will jump back. */
void with_stub(void (*function)(void));
__asm__(".pushsection .text\n"
        ".type with_stub, @function; .type lock_stub, @function\n"
        "with_stub: .cfi_startproc; jmp lock_stub; nop; ret; .cfi_endproc; .size with_stub, . - "
        "with_stub\n"
        "lock_stub: .cfi_startproc simple; .cfi_def_cfa %rsp, 136\n"
        "    .cfi_escape 0x16, 16, 2, 0x80, 0x74\n" /* PC = rip - 12 */
        "    lea -136(%rsp), %rsp; call *%rdi; ud2; .cfi_endproc; .size lock_stub, . - lock_stub\n"
        ".popsection");

FRAME void in_stub(void)
{
    with_stub(rest);
}

/* As OpenSSL's AES-GCM does, it keeps its frame's address in rax across a call. */
void frame_in_rax(int *counter);
__asm__(".pushsection .text\n"
        "frame_in_rax: .cfi_startproc\n"
        "    mov %rsp, %rax; .cfi_def_cfa_register %rax\n"
        "    and $-64, %rsp; call 1f; .cfi_endproc\n"
        "1:  .cfi_startproc; lock incl (%rdi)\n"
        "2:  jmp 2b; .cfi_endproc\n"
        ".popsection");

FRAME void in_assembly(void)
{
    if (blocks)
        rest();
    frame_in_rax(&arrivals);
}
#endif

FRAME void in_vdso(void)
{
    if (blocks)
        rest();
    arrive();
    spin_until(now() + 1e6);
}

/* Two threads whose stacks share a mapping, so a copy of the lower one holds both. */
static void share_stacks(void)
{
    static char memory[2][SMALL_STACK / 2];
    static const Place place = {"", rest};
    CHECK(pipe(never_written) == 0);
    for (int i = 0; i < 2; i++) {
        pthread_t thread;
        pthread_attr_t attributes;
        pthread_attr_init(&attributes);
        pthread_attr_setstack(&attributes, memory[i], sizeof memory[i]);
        CHECK(pthread_create(&thread, &attributes, i ? run_running : run_blocked, (void *)&place) ==
              0);
        pthread_setname_np(thread, i ? "r-shared-stacks" : "b-shared-stacks");
    }
    while (__atomic_load_n(&arrivals, __ATOMIC_SEQ_CST) < 2)
        usleep(1000);
    say_ready();
    pause();
}

int main(int argc, char **argv)
{
    static const Place all[] = {
        {"signal", in_handler},
        {"altstack", on_alternate_stack},
        {"trap", after_trap},
        {"aligned", in_realigned},
        {"megabytes", in_megabytes},
        {"deep", deep},
        {"too-deep", too_deep},
        {"smashed", smashed},
        {"vdso", in_vdso},
#ifdef __x86_64__
        {"jit", in_generated},
        {"jit-no-fp", in_generated_without_fp},
        {"jit-frameless", in_frameless_generated},
        {"jit-leftovers", in_generated_over_leftovers},
        {"jit-coroutine", in_generated_coroutine},
        {"stacks", on_three_stacks},
        {"stub", in_stub},
        {"assembly", in_assembly},
#endif
#ifdef __GLIBC__
        {"context", in_coroutine},
        {"big-context", in_large_coroutine},
        {"exception", in_exception},
#endif
    };
    if (argc == 2 && strcmp(argv[1], "shared-stacks") == 0)
        share_stacks();
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 8 << 20);
    pthread_setattr_default_np(&attributes);
    for (size_t i = 0; argc == 2 && i < sizeof all / sizeof *all; i++)
        if (strcmp(all[i].name, argv[1]) == 0) {
            visit_places(&all[i], 1);
            pause();
        }
    return 2;
}
