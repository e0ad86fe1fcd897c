/* After each line of input, sends with MSG_ZEROCOPY. The kernel charges those pages to the user's
 * locked memory, as it does io_uring's buffers and, before Linux 5.11, BPF programs. */
#include "target.h"

#include <arpa/inet.h>
#include <sys/socket.h>

int main(void)
{
    struct sockaddr_in address = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_DGRAM, 0);
    CHECK(bind(fd, (void *)&address, size) == 0 && getsockname(fd, (void *)&address, &size) == 0);
    CHECK(connect(fd, (void *)&address, size) == 0);
    CHECK(setsockopt(fd, SOL_SOCKET, SO_ZEROCOPY, &(int){1}, sizeof(int)) == 0);
    for (say_ready(); getchar() != EOF; say_ready())
        CHECK(send(fd, "byte", 4, MSG_ZEROCOPY) == 4);
}
