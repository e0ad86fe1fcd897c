/* A tiny JIT: generates a function that keeps a frame pointer. Below it, it prints its address
 * and waits until its input ends. With an argument it computes instead, and then writes its map. */
#include "target.h"

#include <sys/mman.h>

static void *page;

FRAME void called_back(void)
{
    printf("%lx\n", (unsigned long)page);
    fflush(stdout);
    (void)!read(STDIN_FILENO, &(char){0}, 1);
}

FRAME void compute_and_write_map(void)
{
    spin_until(now() + 0.5);
    char path[32];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    CHECK(map && fprintf(map, "%lx 8 named at exit\n", (unsigned long)page) && !fclose(map));
}

int main(int argc, __attribute__((unused)) char **argv)
{
    /* push %rbp; mov %rsp,%rbp; call *%rdi; pop %rbp; ret */
    static const uint8_t code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
    page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(page != MAP_FAILED);
    void (*generated)(void (*)(void)) = memcpy(page, code, sizeof code);
    generated(argc > 1 ? compute_and_write_map : called_back);
    return 0;
}
