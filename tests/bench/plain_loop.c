/* plain_loop PID RATE: the classic sampler. It stays attached, and at each tick interrupts every
 * thread and walks it with stock libunwind-ptrace, cache on. It names nothing and writes nothing.
 */
#include "ticker.h"

#include <libunwind-ptrace.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

static void walk(unw_addr_space_t space, void *thread)
{
    unw_cursor_t cursor;
    unw_word_t address;
    CHECK(!unw_init_remote(&cursor, space, thread));
    do
        unw_get_reg(&cursor, UNW_REG_IP, &address);
    while (unw_step(&cursor) > 0);
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    static pid_t tids[MAX_THREADS];
    static void *threads[MAX_THREADS];
    size_t count = list_threads(argv[1], tids);
    unw_addr_space_t space = unw_create_addr_space(&_UPT_accessors, 0);
    unw_set_caching_policy(space, UNW_CACHE_GLOBAL);
    for (size_t i = 0; i < count; i++) {
        CHECK(!ptrace(PTRACE_SEIZE, tids[i], 0, 0));
        threads[i] = _UPT_create(tids[i]);
    }
    for (int timer = start_ticker(argv[2]); await_tick(timer);) {
        for (size_t i = 0; i < count; i++) {
            int status;
            CHECK(!ptrace(PTRACE_INTERRUPT, tids[i], 0, 0));
            CHECK(waitpid(tids[i], &status, __WALL) == tids[i]);
            walk(space, threads[i]);
            ptrace(PTRACE_CONT, tids[i], 0, status >> 16 ? 0L : WSTOPSIG(status));
        }
    }
}
