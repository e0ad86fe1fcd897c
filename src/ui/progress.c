#include "ui/progress.h"

#include "base/clock.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

static bool owns_terminal(void)
{
    return tcgetpgrp(STDERR_FILENO) == getpgrp() && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

void progress_show(const ProgressLine *line)
{
    if (!owns_terminal())
        return;
    g_autoptr(GString) text = g_string_new(line->paused ? "Paused" : "Recording");
    g_string_append_printf(text, " %s: %" PRId64 " s", line->command,
                           line->facts.duration_ns / NS_PER_S);
    if (line->duration_ns >= 0)
        g_string_append_printf(text, " of %g", (double)line->duration_ns / NS_PER_S);
    g_string_append_printf(text, ", %zu thread%s, %" PRId64 " ticks. Ctrl-C to finish.",
                           line->thread_count, line->thread_count == 1 ? "" : "s",
                           line->facts.ticks_taken);
    /* With wrapping off, a narrow terminal cuts the line instead of scrolling. */
    fprintf(stderr, "\r\033[?7l%s\033[K\033[?7h", text->str);
}

void progress_erase(void)
{
    if (owns_terminal())
        fputs("\r\033[K", stderr);
}
