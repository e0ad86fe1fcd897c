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
    /* musl's malloc would, in some runs, join it to the top of the other thread's stack. */
    static char memory[2][SMALL_STACK];
    stack_t stack = {.ss_sp = memory[blocks], .ss_size = SMALL_STACK};
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_ONSTACK};
    CHECK(sigaltstack(&stack, NULL) == 0 && sigaction(SIGUSR2, &action, NULL) == 0);
    raise(SIGUSR2);
}

/* The PC of the interrupted frame is its first byte, so one less would be another function. */
__attribute__((naked, noinline)) static void trap_at_once(void)
{
    __asm__("ud2");
}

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

FRAME void in_vdso(void)
{
    if (blocks)
        rest();
    arrive();
    spin_until(now() + 1e6);
}

int main(int argc, char **argv)
{
    static const Place all[] = {
        {"signal", in_handler},      {"altstack", on_alternate_stack},
        {"trap", after_trap},        {"aligned", in_realigned},
        {"megabytes", in_megabytes}, {"deep", deep},
        {"too-deep", too_deep},      {"smashed", smashed},
        {"jit", in_generated},       {"jit-no-fp", in_generated_without_fp},
        {"vdso", in_vdso},           {"assembly", in_assembly},
#ifdef __GLIBC__
        {"context", in_coroutine},   {"big-context", in_large_coroutine},
        {"exception", in_exception},
#endif
    };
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
