/* A tiny JIT: generates a function that keeps a frame pointer. Below it, it prints its address
 * and waits until its input ends. */
#include "target.h"

#include <sys/mman.h>

static void *page;

FRAME void called_back(void)
{
    printf("%lx\n", (unsigned long)page);
    fflush(stdout);
    (void)!read(STDIN_FILENO, &(char){0}, 1);
}

int main(void)
{
    /* push %rbp; mov %rsp,%rbp; call *%rdi; pop %rbp; ret */
    static const uint8_t code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
    page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(page != MAP_FAILED);
    void (*generated)(void (*)(void)) = memcpy(page, code, sizeof code);
    generated(called_back);
    return 0;
}
