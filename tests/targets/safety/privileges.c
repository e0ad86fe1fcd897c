/* Installed setuid root: exits with 0 if it got its privileges, after SECONDS. */
#include "target.h"

int main(int argc, char **argv)
{
    spin_until(now() + (argc > 1 ? strtod(argv[1], NULL) : 0));
    return geteuid() != 0;
}
