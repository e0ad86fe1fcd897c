/* floor TID RATE: the least that any ptrace sampler does. At each tick it seizes, interrupts and
 * detaches one thread, and reads nothing. */
#include "ticker.h"

#include <sys/ptrace.h>
#include <sys/wait.h>

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    pid_t tid = (pid_t)strtol(argv[1], NULL, 10);
    for (int timer = start_ticker(argv[2]); await_tick(timer);) {
        CHECK(!ptrace(PTRACE_SEIZE, tid, 0, 0) && !ptrace(PTRACE_INTERRUPT, tid, 0, 0));
        CHECK(waitpid(tid, NULL, __WALL) == tid);
        CHECK(!ptrace(PTRACE_DETACH, tid, 0, 0));
    }
}
