#include "formats/formats.h"

#include "analysis/diff.h"
#include "analysis/ranking.h"
#include "report/phrases.h"
#include "report/summary.h"

enum {
    MOST_SECTIONS = 30,
    MOST_FRAMES = 200,
};

/* How many rows each list has. */
typedef struct {
    guint functions, stacks;
} Lengths;

static const Lengths whole_report = {20, 10}, one_section = {10, 3};

static ShortText time_cell(int64_t ns)
{
    return ns ? text_duration(ns) : (ShortText){"0"};
}

static void print_functions(const char *order, const GArray *times, TimeKind kind, guint most,
                            int64_t wall_ns, FILE *out)
{
    fprintf(out, "\nFunctions by %s time\n%16s %16s\n", order, "self", "total");
    for (guint i = 0; i < MIN(times->len, most); i++) {
        const FunctionTime *time = &g_array_index(times, FunctionTime, i);
        if (kind == TIME_SELF && !time->self_ns)
            break;
        g_autofree char *name = phrase_function(time->function, 0);
        fprintf(out, "%9s %5.1f%% %9s %5.1f%%  %s\n", time_cell(time->self_ns).text,
                percent_of(time->self_ns, wall_ns), text_duration(time->total_ns).text,
                percent_of(time->total_ns, wall_ns), name);
    }
}

static void print_frames(const Location *location, FILE *out)
{
    for (uint32_t i = 0; i < location->line_count; i++) {
        const Line *line = &location->lines[i];
        fprintf(out, "    %s", line->function->name);
        if (*line->function->file)
            fprintf(out, line->line ? "  %s:%d" : "  %s", line->function->file, line->line);
        fputs(i + 1 < location->line_count ? " (inlined)\n" : "\n", out);
    }
}

static void print_stack(const Stack *stack, FILE *out)
{
    for (uint32_t i = 0, printed = 0, run; i < stack->depth; i += run) {
        if (printed++ == MOST_FRAMES) {
            fprintf(out, "    ... and %u more frames\n", stack->depth - i);
            return;
        }
        for (run = 1; i + run < stack->depth && stack->locations[i + run] == stack->locations[i];)
            run++;
        print_frames(stack->locations[i], out);
        if (run > 1)
            fprintf(out, "    ... %u times in all\n", run);
    }
}

static void print_threads(const Group *stack, FILE *out)
{
    g_autoptr(GPtrArray) threads = samples_group(stack->samples, key_thread);
    const char *name = ((const Group *)threads->pdata[0])->heaviest->labels.thread;
    if (*name)
        fprintf(out, "; thread %s", name);
    if (*name && threads->len > 1)
        fprintf(out, " and %u more", threads->len - 1);
    fputc('\n', out);
}

static void print_stacks(const GPtrArray *samples, guint most, int64_t wall_ns, FILE *out)
{
    g_autoptr(GPtrArray) stacks = samples_group(samples, key_stack);
    fputs("\nHeaviest stacks\n", out);
    for (guint i = 0; i < MIN(stacks->len, most); i++) {
        const Group *stack = stacks->pdata[i];
        const Labels *labels = &stack->heaviest->labels;
        bool named = names_a_wait(labels);
        g_autofree char *state = phrase_state(labels), *wait = phrase_wait(labels);
        fprintf(out, "%s  %s (%s), %s%s%s", i ? "\n" : "",
                phrase_percent(stack->wall_ns, wall_ns).text, text_duration(stack->wall_ns).text,
                state, named ? ", " : "", named ? wait : "");
        print_threads(stack, out);
        print_stack(stack->heaviest->stack, out);
    }
}

static void print_details(const Profile *profile, const GPtrArray *samples, Lengths lengths,
                          FILE *out)
{
    int64_t wall_ns = samples_wall_ns(samples);
    if (!wall_ns)
        return;
    g_autoptr(GArray) times = rank_functions(profile, samples);
    print_functions("self", times, TIME_SELF, lengths.functions, wall_ns, out);
    rank_by_total(times);
    print_functions("total", times, TIME_TOTAL, lengths.functions, wall_ns, out);
    print_stacks(samples, lengths.stacks, wall_ns, out);
}

static void print_sections(const Profile *profile, Split split, FILE *out)
{
    g_autoptr(GPtrArray) sections =
        split == SPLIT_THREAD
            ? profile_thread_sets(profile, SETS_OF_IDLE_POOLS)
            : samples_group(profile->samples, split == SPLIT_STATE ? key_state : key_wait);
    int64_t wall_ns = samples_wall_ns(profile->samples);
    for (guint i = 0; i < MIN(sections->len, MOST_SECTIONS); i++) {
        void *section = sections->pdata[i];
        const Group *time = split == SPLIT_THREAD ? ((ThreadSet *)section)->time : section;
        g_autofree char *title = split == SPLIT_THREAD
                                     ? phrase_thread_set(section)
                                     : phrase_split(&time->heaviest->labels, split);
        fprintf(out, "\n== %s: %s, %s of all time ==\n", title, text_duration(time->wall_ns).text,
                phrase_percent(time->wall_ns, wall_ns).text);
        print_details(profile, time->samples, one_section, out);
    }
    if (sections->len > MOST_SECTIONS)
        fprintf(out, "\n%u more are left out; narrow the report with --thread or --state.\n",
                sections->len - MOST_SECTIONS);
}

static void print_change(int64_t base_ns, int64_t wall_ns, const char *name, FILE *out)
{
    g_autofree char *change = g_strconcat(wall_ns < base_ns ? "-" : "+",
                                          text_duration(ABS(wall_ns - base_ns)).text, NULL);
    fprintf(out, "%10s %9s %9s  %s\n", change, time_cell(base_ns).text, time_cell(wall_ns).text,
            name);
}

static void print_change_heading(const char *what, FILE *out)
{
    fprintf(out, "\nChange in %s\n%10s %9s %9s\n", what, "change", "base", "now");
}

static int64_t state_ns(const Profile *profile, ThreadState state)
{
    int64_t wall_ns = 0;
    for (guint i = 0; i < profile->samples->len; i++) {
        const Sample *sample = profile->samples->pdata[i];
        wall_ns += sample->labels.state == state ? sample->wall_ns : 0;
    }
    return wall_ns;
}

static void print_diff(const Profile *profile, const Profile *base, FILE *out)
{
    if (profile->facts.duration_ns && base->facts.duration_ns)
        fprintf(out, "\nThe base is scaled to the same %s.\n",
                text_duration(profile->facts.duration_ns).text);
    print_change_heading("time by state", out);
    for (ThreadState state = 0; state < STATE_COUNT; state++) {
        int64_t base_ns = state_ns(base, state), wall_ns = state_ns(profile, state);
        if (base_ns || wall_ns)
            print_change(base_ns, wall_ns, state_name(state), out);
    }

    g_autoptr(GArray) base_times = rank_functions(base, base->samples);
    g_autoptr(GArray) times = rank_functions(profile, profile->samples);
    for (TimeKind kind = TIME_SELF; kind <= TIME_TOTAL; kind++) {
        g_autoptr(GArray) changes = diff_functions(base_times, times, kind);
        print_change_heading(kind == TIME_SELF ? "self time" : "total time", out);
        for (guint i = 0; i < MIN(changes->len, whole_report.functions); i++) {
            const FunctionChange *change = &g_array_index(changes, FunctionChange, i);
            g_autofree char *name = phrase_function(change->function, 0);
            print_change(change->base_ns, change->wall_ns, name, out);
        }
        if (!changes->len)
            fprintf(out, "%10s\n", "none");
    }
}

static void print_idle_hint(const Profile *profile, FILE *out)
{
    g_autoptr(GPtrArray) sets = profile_thread_sets(profile, SETS_OF_POOLS);
    int64_t idle_ns = 0, wall_ns = samples_wall_ns(profile->samples);
    for (guint i = 0; i < sets->len; i++) {
        const ThreadSet *set = sets->pdata[i];
        idle_ns += set->idle ? set->time->wall_ns : 0;
    }
    if (idle_ns > wall_ns / 2 && idle_ns < wall_ns)
        fprintf(out, "\nIdle threads hold %s of the time below; --by thread sets them apart.\n",
                phrase_percent(idle_ns, wall_ns).text);
}

void text_write(const View *view, FILE *out)
{
    const Profile *profile = view->profile;
    summary_print(profile, out);
    if (view->base) {
        print_diff(profile, view->base, out);
    } else if (view->split) {
        print_sections(profile, view->split, out);
    } else {
        print_idle_hint(profile, out);
        print_details(profile, profile->samples, whole_report, out);
    }
}
