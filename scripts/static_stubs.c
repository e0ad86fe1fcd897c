/* Linked into the static build in place of the C library's functions that load shared libraries.
 * On another machine those would be of another C library, and could crash wcprof. */
#include <arpa/inet.h>
#include <netdb.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

/* Stands for every look-up that answers with a pointer. */
void *static_find_nothing(void)
{
    return NULL;
}

/* Stands for getpwnam_r and getpwuid_r. */
int static_find_no_user(const void *key, struct passwd *user, char *buffer, size_t size,
                        struct passwd **found)
{
    (void)key, (void)user, (void)buffer, (void)size;
    *found = NULL;
    return 0;
}

/* Numbers only. */
int static_getaddrinfo(const char *host, const char *port, const struct addrinfo *hints,
                       struct addrinfo **found)
{
    (void)hints;
    in_port_t number = htons(strtoul(port, NULL, 10));
    struct sockaddr_in four = {.sin_family = AF_INET, .sin_port = number};
    struct sockaddr_in6 six = {.sin6_family = AF_INET6, .sin6_port = number};
    int is_four = inet_pton(AF_INET, host, &four.sin_addr);
    if (!is_four && !inet_pton(AF_INET6, host, &six.sin6_addr))
        return EAI_NONAME;
    struct addrinfo *info = calloc(1, sizeof *info + sizeof six);
    if (!info)
        return EAI_MEMORY;
    info->ai_addrlen = is_four ? sizeof four : sizeof six;
    info->ai_addr = memcpy(info + 1, is_four ? (void *)&four : &six, info->ai_addrlen);
    *found = info;
    return 0;
}

void static_freeaddrinfo(struct addrinfo *info)
{
    free(info);
}
