/* Blocks in a library's function that uses alloca. The call through a pointer further out could
 * have led there too, so only the name that the program imports tells the two callers apart. */
#include "target.h"

#include <alloca.h>

void wait_in_library(size_t size);

#ifdef LIBRARY
void wait_in_library(size_t size)
{
    say_ready();
    CHECK(read(STDIN_FILENO, alloca(size), size) >= 0);
}
#else
FRAME void importer(void)
{
    wait_in_library(100);
}

int main(void)
{
    void (*volatile call)(void) = importer;
    call();
    return 0;
}
#endif
