/* Waits that no debugger can stop or explain: in a page fault, in vfork, and in posix_spawn. */
#include "target.h"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

FRAME char touch(const volatile char *page)
{
    return *page;
}

FRAME void wait_in_page_fault(void)
{
    int faults = syscall(SYS_userfaultfd, UFFD_USER_MODE_ONLY);
    if (faults < 0) {
        puts("unsupported");
        return;
    }
    char *page = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct uffdio_register range = {{(uintptr_t)page, 4096}, UFFDIO_REGISTER_MODE_MISSING, 0};
    CHECK(ioctl(faults, UFFDIO_API, &(struct uffdio_api){.api = UFFD_API}) == 0);
    CHECK(ioctl(faults, UFFDIO_REGISTER, &range) == 0);
    say_ready();
    touch(page);
}

FRAME void wait_in_vfork(void)
{
    say_ready();
    if (vfork() == 0)   // NOLINT(*.vfork)
        _exit(pause()); // NOLINT(*.Vfork)
}

/* The child blocks as it opens a FIFO, before it can exec. */
FRAME void wait_in_spawn(char **arguments)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, 0, "fifo", O_RDONLY, 0);
    CHECK(mkfifo("fifo", 0600) == 0);
    say_ready();
    posix_spawn(NULL, "/bin/true", &actions, NULL, arguments, environ);
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    if (strcmp(argv[1], "page_fault") == 0)
        wait_in_page_fault();
    else if (strcmp(argv[1], "vfork") == 0)
        wait_in_vfork();
    else
        wait_in_spawn(argv);
    return 0;
}
