#include "runtimes/go/layout.h"

#include <glib.h>

enum {
    OLDEST_MINOR = 19
};

/* The runtime's names: sched.bp, syscallsp, atomicstatus, goid, waitsince, waitreason, trackingSeq,
 * gopc, startpc and procid. Any Go program's DWARF has them. */
static const GoLayout layouts[] = {
    {20, 104, 112, 144, 152, 168, 176, 189, 296, 312, 72},
    {21, 104, 112, 144, 152, 168, 176, 188, 280, 296, 72},
    {22, 104, 112, 144, 152, 168, 176, 191, 280, 296, 72},
    {24, 104, 112, 152, 160, 176, 184, 199, 288, 304, 72},
    {25, 96, 104, 144, 152, 168, 176, 191, 280, 296, 64},
    {26, 96, 104, 144, 152, 168, 176, 191, 288, 304, 64},
};

const GoLayout *go_layout(int minor)
{
    for (size_t i = 0; minor >= OLDEST_MINOR && i < G_N_ELEMENTS(layouts); i++)
        if (minor <= layouts[i].newest_minor)
            return &layouts[i];
    return NULL;
}
