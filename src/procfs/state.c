#include "procfs/state.h"

#include <glib.h>

static const struct {
    const char *name, *letter;
} states[STATE_COUNT] = {
    [STATE_RUNNING] = {"running", "R"},
    [STATE_SLEEPING] = {"sleeping", "S"},
    [STATE_UNINTERRUPTIBLE] = {"uninterruptible", "D"},
    [STATE_STOPPED] = {"stopped", "T"},
};

const char *state_name(ThreadState state)
{
    return states[state].name;
}

bool state_parse(const char *text, ThreadState *state)
{
    for (ThreadState each = 0; each < STATE_COUNT; each++) {
        if (!g_ascii_strcasecmp(text, states[each].name) ||
            !g_ascii_strcasecmp(text, states[each].letter)) {
            *state = each;
            return true;
        }
    }
    return false;
}

const char *mode_name(RunMode mode)
{
    static const char *const names[MODE_COUNT] = {"", "user", "kernel", "queued", "throttled"};
    return names[mode];
}

bool mode_parse(const char *text, RunMode *mode)
{
    for (RunMode each = MODE_USER; each < MODE_COUNT; each++) {
        if (!g_ascii_strcasecmp(text, mode_name(each))) {
            *mode = each;
            return true;
        }
    }
    return false;
}

const char *state_or_mode_name(size_t index)
{
    if (index < STATE_COUNT)
        return state_name(index);
    size_t mode = MODE_USER + index - STATE_COUNT;
    return mode < MODE_COUNT ? mode_name(mode) : NULL;
}
