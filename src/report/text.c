#include "report/text.h"

#include "analysis/diff.h"
#include "analysis/ranking.h"
#include "report/findings.h"
#include "report/phrases.h"
#include "report/summary.h"

enum {
    MOST_SECTIONS = 30,
    MOST_FRAMES = 200,
    LISTED_STALLS = 10,
};

/* How many rows each list has. */
typedef struct {
    guint functions, stacks;
} Lengths;

static const Lengths whole_report = {20, 10}, one_section = {10, 3};

static void print_functions(const char *order, const GArray *times, TimeKind kind, guint most,
                            int64_t wall_ns, FILE *out)
{
    fprintf(out, "\nFunctions by %s time\n%16s %16s\n", order, "self", "total");
    for (guint i = 0; i < MIN(times->len, most); i++) {
        const FunctionTime *time = &g_array_index(times, FunctionTime, i);
        if (kind == TIME_SELF && !time->self_ns)
            break;
        g_autofree char *name = phrase_function(time->function, 0);
        g_autofree char *modes = phrase_function_modes(time, kind == TIME_TOTAL);
        fprintf(out, "%9s %5.1f%% %9s %5.1f%%  %s%s\n", phrase_time(time->self_ns).text,
                percent_of(time->self_ns, wall_ns), text_duration(time->total_ns).text,
                percent_of(time->total_ns, wall_ns), name, modes);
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
    rank_drop_shared(times, samples);
    rank_by_total(times);
    print_functions("total", times, TIME_TOTAL, lengths.functions, wall_ns, out);
    print_stacks(samples, lengths.stacks, wall_ns, out);
}

static GroupKey key_holder_stack(const Sample *sample)
{
    return GROUP_KEY(sample->labels.holder_stack, 0, 0, 0);
}

static void print_holder_stacks(const Group *waits, FILE *out)
{
    g_autoptr(GPtrArray) stacks = samples_group(waits->samples, key_holder_stack);
    fputs("\nThe holder's stacks\n", out);
    for (guint i = 0; i < MIN(stacks->len, one_section.stacks); i++) {
        const Group *stack = stacks->pdata[i];
        const Labels *labels = &stack->heaviest->labels;
        g_autofree char *wait = phrase_wait(labels);
        fprintf(out, "%s  %s (%s) of others %s\n", i ? "\n" : "",
                phrase_percent(stack->wall_ns, waits->wall_ns).text,
                text_duration(stack->wall_ns).text, wait);
        g_auto(GStrv) frames =
            g_strsplit(*labels->holder_stack ? labels->holder_stack : labels->holder, ";", -1);
        for (guint depth = g_strv_length(frames); depth--;)
            fprintf(out, "    %s\n", frames[depth]);
    }
}

/* Of ThreadSets for SPLIT_THREAD, else of Groups. */
static GPtrArray *find_sections(const Profile *profile, Split split)
{
    static GroupKey (*const keys[SPLIT_COUNT])(const Sample *) = {
        [SPLIT_PROCESS] = key_process, [SPLIT_STATE] = key_state,   [SPLIT_MODE] = key_mode,
        [SPLIT_WAIT] = key_wait,       [SPLIT_HOLDER] = key_holder,
    };
    if (split == SPLIT_THREAD)
        return profile_thread_sets(profile, SETS_OF_IDLE_POOLS);
    GPtrArray *sections = samples_group(profile->samples, keys[split]);
    for (guint i = sections->len; split == SPLIT_HOLDER && i--;)
        if (!*((Group *)sections->pdata[i])->heaviest->labels.holder)
            g_ptr_array_remove_index(sections, i);
    return sections;
}

static void print_sections(const Profile *profile, Split split, FILE *out)
{
    g_autoptr(GPtrArray) sections = find_sections(profile, split);
    int64_t wall_ns = samples_wall_ns(profile->samples);
    for (guint i = 0; i < MIN(sections->len, MOST_SECTIONS); i++) {
        void *section = sections->pdata[i];
        const Group *time = split == SPLIT_THREAD ? ((ThreadSet *)section)->time : section;
        g_autofree char *title = split == SPLIT_THREAD
                                     ? phrase_thread_set(section)
                                     : phrase_split(&time->heaviest->labels, split);
        fprintf(out, "\n== %s: %s, %s of %s ==\n", title, text_duration(time->wall_ns).text,
                phrase_percent(time->wall_ns, wall_ns).text,
                profile->facts.left_out_ns ? "the time kept" : "all time");
        if (split == SPLIT_HOLDER)
            print_holder_stacks(time, out);
        print_details(profile, time->samples, one_section, out);
    }
    if (split == SPLIT_HOLDER && !sections->len)
        fputs("\nNo thread waited for a lock with a known holder.\n", out);
    if (sections->len > MOST_SECTIONS)
        fprintf(out, "\n%u more are left out; narrow the report with --thread or --state.\n",
                sections->len - MOST_SECTIONS);
}

static void print_change(int64_t base_ns, int64_t wall_ns, const char *name, FILE *out)
{
    g_autofree char *change = g_strconcat(wall_ns < base_ns ? "-" : "+",
                                          text_duration(ABS(wall_ns - base_ns)).text, NULL);
    g_autofree char *percent =
        base_ns ? g_strdup_printf("%+.0f%%", percent_of(wall_ns - base_ns, base_ns))
                : g_strdup("new");
    fprintf(out, "%10s %7s %9s %9s  %s\n", change, wall_ns ? percent : "gone",
            phrase_time(base_ns).text, phrase_time(wall_ns).text, name);
}

static void print_change_heading(const char *what, FILE *out)
{
    fprintf(out, "\nChange in %s\n%18s %9s %9s\n", what, "change", "base", "now");
}

static void print_any_change(int64_t base_ns, int64_t wall_ns, const char *name, FILE *out)
{
    if (base_ns || wall_ns)
        print_change(base_ns, wall_ns, name, out);
}

static void print_diff(const Profile *profile, const Profile *base, FILE *out)
{
    g_autofree char *comparison = phrase_comparison(profile, base);
    fprintf(out, "\n%s\n", comparison);
    print_change_heading("time by state", out);
    Group before = samples_times(base->samples), now = samples_times(profile->samples);
    print_change(before.wall_ns, now.wall_ns, "all", out);
    for (ThreadState state = 0; state < STATE_COUNT; state++)
        print_any_change(before.state_ns[state], now.state_ns[state], state_name(state), out);
    /* A side with no modes would make all of the other's look new. */
    bool have_modes = before.mode_ns[MODE_UNKNOWN] < before.state_ns[STATE_RUNNING] &&
                      now.mode_ns[MODE_UNKNOWN] < now.state_ns[STATE_RUNNING];
    for (RunMode mode = MODE_USER; have_modes && mode < MODE_COUNT; mode++) {
        g_autofree char *name = g_strconcat("running: ", mode_name(mode), NULL);
        print_any_change(before.mode_ns[mode], now.mode_ns[mode], name, out);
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

static void print_lifetimes(const Profile *profile, FILE *out)
{
    g_autoptr(GString) text = g_string_new(NULL);
    findings_lifetimes(profile, text);
    fprintf(out, "%s%s", text->len ? "\n" : "", text->str);
}

static void print_stalls(const Profile *profile, FILE *out)
{
    for (guint i = 0; i < MIN(profile->stalls->len, LISTED_STALLS); i++) {
        const Stall *stall = &g_array_index(profile->stalls, Stall, i);
        g_autofree char *when = phrase_stall_time(profile, stall),
                        *wait = phrase_wait(&stall->sample.labels);
        fprintf(out, "\n%s  %s: %s\n", i ? "" : "Stacks of the longest stalls\n", when, wait);
        print_stack(stall->sample.stack, out);
    }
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
        print_lifetimes(profile, out);
        print_idle_hint(profile, out);
        print_details(profile, profile->samples, whole_report, out);
        print_stalls(profile, out);
    }
}
