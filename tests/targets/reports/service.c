/* A main thread that computes and then waits for a slow peer, beside a pool that never works.
 * Arguments: the pool's size, and the seconds to run. The pool shares the main thread's name. */
#include "target.h"

#include <netinet/in.h>
#include <sys/socket.h>

static volatile unsigned long sink;

FRAME void *wait_for_work(void *unused)
{
    for (;;)
        pause(); /* rests here */
    return unused;
}

FRAME void *answer_slowly(void *listener)
{
    int client = accept(*(int *)listener, NULL, NULL);
    for (char byte; read(client, &byte, 1) == 1;) {
        usleep(40000);
        CHECK(write(client, &byte, 1) == 1);
    }
    return NULL;
}

FRAME void compute(void)
{
    for (double end = now() + 0.06; now() < end;)
        for (int i = 0; i < 100000; i++)
            sink++;
}

FRAME void query(int peer)
{
    char byte = 0;
    CHECK(write(peer, &byte, 1) == 1);
    CHECK(read(peer, &byte, 1) == 1); /* waits here */
}

static int connect_to_peer(void)
{
    static int listener;
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    listener = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(!bind(listener, (struct sockaddr *)&address, size) && !listen(listener, 1));
    CHECK(!getsockname(listener, (struct sockaddr *)&address, &size));
    start_thread("peer", answer_slowly, &listener);
    int peer = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(!connect(peer, (struct sockaddr *)&address, size));
    return peer;
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    for (int i = atoi(argv[1]); i > 0; i--)
        start_thread("service", wait_for_work, NULL);
    int peer = connect_to_peer();
    say_ready();
    for (double end = now() + atof(argv[2]); now() < end;) {
        compute();
        query(peer);
    }
}
