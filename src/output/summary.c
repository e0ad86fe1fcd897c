#include "output/summary.h"

#include "profile/ranking.h"

void summary_print(const Profile *profile, FILE *out)
{
    g_autoptr(GArray) times = rank_functions(profile, profile->samples);
    int64_t wall_ns = samples_wall_ns(profile->samples);
    for (guint i = 0; i < MIN(times->len, 10); i++) {
        const FunctionTime *time = &g_array_index(times, FunctionTime, i);
        fprintf(out, "%5.1f%%  %s\n", percent_of(time->self_ns, wall_ns), time->function->name);
    }
}
