/* Claims to be a Go program, and fills its variables with words that differ only in their high
 * halves. It waits until its input ends. */
#include "target.h"

__attribute__((section(".go.buildinfo"), used)) static struct {
    char header[32], length, version[8];
} build_info = {.length = 7, .version = "go1.22."};

static volatile uint64_t words[1 << 19];

int main(void)
{
    for (uint64_t i = 0; i < sizeof words / sizeof *words; i++)
        words[i] = i << 32;
    say_ready();
    return read(STDIN_FILENO, &(char){0}, 1) < 0;
}
