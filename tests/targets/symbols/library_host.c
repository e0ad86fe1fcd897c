/* library_host MS LIBRARY...: loads each library in turn, calls its `enter` with MS, and unloads
 * it. A library written as memfd:PATH is first copied into a memfd. */
#include "target.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

static void *load(const char *path)
{
    if (strncmp(path, "memfd:", 6) != 0)
        return dlopen(path, RTLD_NOW);
    int file = open(path + 6, O_RDONLY), copy = memfd_create("plugin", 0);
    CHECK(sendfile(copy, file, NULL, 1 << 30) > 0);
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", copy);
    return dlopen(link, RTLD_NOW);
}

int main(int argc, char **argv)
{
    for (int i = 2; i < argc; i++) {
        void *library = load(argv[i]);
        CHECK(library);
        int (*enter)(int) = dlsym(library, "enter");
        CHECK(enter(atoi(argv[1])) == 0);
        CHECK(dlclose(library) == 0);
    }
    return 0;
}
