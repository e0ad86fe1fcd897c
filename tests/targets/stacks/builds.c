/* Frames that depend on how they were compiled: with inlines, and with alloca. */
#include "stacks/stay.h"

#include <alloca.h>

/* Such an array is one of the shapes to be walked. */
#pragma GCC diagnostic ignored "-Wvla"

FRAME void inner(void)
{
    stay();
}

INLINE void inlined(void)
{
    inner();
    keep(NULL);
}

FRAME void outer(void)
{
    inlined();
}

FRAME void sized_at_run_time(size_t size)
{
    char text[32];
    snprintf(text, sizeof text, "%f", now()); /* leaves frames where the buffer will be */
    keep(alloca(size));
    stay();
}

FRAME void with_alloca(void)
{
    sized_at_run_time(5000 + leaving);
}

FRAME void with_array(size_t size)
{
    char bytes[size];
    keep(bytes);
    stay();
}

FRAME void in_array(void)
{
    with_array(100 + leaving);
}

int main(int argc, __attribute__((unused)) char **argv)
{
    static const Place places[] = {{"plain", outer}, {"alloca", with_alloca}, {"array", in_array}};
    visit_places(places, 3);
    char text[32];
    snprintf(text, sizeof text, "%f", now());
    keep(alloca(5000 * argc)); /* as above, in a function that is called through a pointer */
    pause();
    return 0;
}
