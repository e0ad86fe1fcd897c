/* Loads two libraries of the same size in turn, which land at the same address. Each is called
 * through a function of its own, so a stack shows whether it names the right one.
 * With a third argument, it keeps the first until SIGUSR1, and then the second. */
#include "target.h"

#ifdef WORK
void WORK(void)
{
    double end = now() + 0.004;
    while (now() < end)
        for (volatile int i = 0; i < 1000; i++)
            continue;
    usleep(2000);
    __asm__ volatile("");
}
#else
#include <dlfcn.h>
#include <signal.h>
#include <sys/mman.h>

static void *address;
static volatile sig_atomic_t keeps;

static void let_go(int number)
{
    keeps = !number;
}

/* Small records take up the room in a ring that no sample fits into. */
static void rename_often(void)
{
    for (int i = 0; i < 5000; i++)
        pthread_setname_np(pthread_self(), "plugins");
}

static void run(const char *path, const char *name)
{
    void *library = dlopen(path, RTLD_NOW);
    CHECK(library);
    void *work = dlsym(library, name);
    CHECK(work && (!address || work == address));
    do
        ((void (*)(void))(address = work))();
    while (keeps);
    dlclose(library);
}

FRAME void call_a(const char *path)
{
    run(path, "work_a");
}

FRAME void call_b(const char *path)
{
    run(path, "work_b");
}

int main(int argc, char **argv)
{
    CHECK(argc >= 3);
    /* With so many, reading the mappings costs too much to do at every change. */
    for (int i = 0; i < 1000; i++)
        CHECK(mmap(NULL, 1, i % 2 ? PROT_READ : PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) !=
              MAP_FAILED);
    call_a(argv[1]);
    CHECK(signal(SIGUSR1, let_go) != SIG_ERR);
    keeps = argc > 3;
    say_ready();
    if (argc > 3) {
        call_a(argv[1]);
        rename_often();
        keeps = true;
    }
    for (;;) {
        call_b(argv[2]);
        call_a(argv[1]);
    }
}
#endif
