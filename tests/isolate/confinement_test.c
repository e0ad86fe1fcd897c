#include "support/unit.h"

#include "isolate/confinement.h"
#include "isolate/worker.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>

enum {
    ALLOWANCE = 64 << 20
};

typedef struct {
    bool confined, read_a_file, made_a_socket, signalled, forked, kept_shared_memory;
    bool got_little_memory, got_much_memory;
} Attempts;

static bool can_allocate(size_t size)
{
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) !=
           MAP_FAILED;
}

static void attempt_all(void *shared_page)
{
    pid_t self = getpid();
    Attempts attempts = {.confined = confine_self(ALLOWANCE)};
    attempts.read_a_file = pread(open("/proc/self/exe", O_RDONLY), &(char){0}, 1, 0) == 1;
    attempts.made_a_socket = socket(AF_UNIX, SOCK_STREAM, 0) >= 0;
    attempts.signalled = !kill(self, 0);
    attempts.forked = syscall(SYS_clone, 0, NULL, NULL, NULL, NULL) >= 0;
    attempts.kept_shared_memory = !mprotect(shared_page, 1, PROT_READ);
    attempts.got_little_memory = can_allocate(ALLOWANCE / 2);
    attempts.got_much_memory = can_allocate(ALLOWANCE);
    message_send(WORKER_SOCKET, &attempts, sizeof attempts, -1);
    message_receive(WORKER_SOCKET, &(char){0}, 1, NULL);
}

static void a_confined_worker_can_only_compute(G_GNUC_UNUSED void **state)
{
    void *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    Worker worker;
    assert_true(worker_start(&worker, "confined", attempt_all, page));
    Attempts attempts, expected = {.confined = true, .got_little_memory = true};
    assert_int_equal(message_receive(worker.socket, &attempts, sizeof attempts, NULL),
                     sizeof attempts);
    assert_memory_equal(&attempts, &expected, sizeof attempts);

    g_autofree char *path = g_strdup_printf("/proc/%d/status", worker.pid), *status = NULL;
    assert_true(g_file_get_contents(path, &status, NULL, NULL));
    assert_non_null(strstr(status, "CapPrm:\t0000000000000000"));
    assert_null(strstr(status, "Uid:\t0\t"));
    worker_end(&worker);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_confined_worker_can_only_compute),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
