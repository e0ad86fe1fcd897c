#include "report/place_names.h"

#include "analysis/callers.h"
#include "analysis/place.h"
#include "analysis/ranking.h"
#include "report/phrases.h"

enum {
    MOSTLY_PERCENT = 80,
    FRAMES_FOR_NO_LINE = 3,
};

static GroupKey key_place_function(const Sample *sample)
{
    return GROUP_KEY(stack_place(sample->stack)->function, 0, 0, 0);
}

static char *name_cpu_wait(const Group *wait)
{
    g_autoptr(GPtrArray) places = samples_group(wait->samples, key_place_function);
    const Group *first = places->pdata[0];
    g_autofree char *name = phrase_place(first->heaviest->stack, 1);
    bool is_spread = percent_of(first->wall_ns, wait->wall_ns) < MOSTLY_PERCENT;
    return g_strconcat(name, is_spread ? " and other places" : "", NULL);
}

char *name_place_among(const Group *place, const GPtrArray *shown)
{
    const Sample *sample = place->heaviest;
    if (labels_wait_for_cpu(&sample->labels))
        return name_cpu_wait(place);
    const Line *line = stack_place(sample->stack);
    if (place_is_remainder(place)) {
        g_autofree char *name = phrase_function(line->function, line->line);
        return g_strconcat(name, " < other callers", NULL);
    }
    GroupKey key = key_line(sample);
    unsigned frames = 1;
    for (guint i = 0; i < shown->len; i++) {
        const Group *other = shown->pdata[i];
        if (!place_is_remainder(other) &&
            !memcmp(&key, (GroupKey[]){key_line(other->heaviest)}, sizeof key))
            frames = MAX(frames, stacks_parting(sample->stack, other->heaviest->stack));
    }
    /* With no line to look up, the callers are all that says what a wait is for. */
    if (!line->line && sample->labels.state != STATE_RUNNING)
        frames = MAX(frames, place_shared_frames(place, FRAMES_FOR_NO_LINE));
    return phrase_place(sample->stack, frames);
}
