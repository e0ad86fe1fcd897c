#include "report/jit_hint.h"

#include <string.h>

typedef struct {
    const char *files; /* patterns for the name of its program or library */
    const char *cure;  /* PID stands for the process's id */
} Hint;

static const Hint hints[] = {
    {"node nodejs libnode.so*",
     "start node with --perf-basic-prof --interpreted-frames-native-stack"},
    {"deno", "start deno with --v8-flags=--perf-basic-prof"},
    {"chrome chromium* electron", "start it with --no-sandbox --js-flags=--perf-basic-prof"},
    {"java libjvm.so", "run `jcmd PID Compiler.perfmap` while recording (JDK 17 or later)"},
    {"dotnet libcoreclr.so", "start it with DOTNET_PerfMapEnabled=1 in its environment"},
    {"mono mono-sgen libmonosgen*", "start mono with --jitmap"},
    {"beam beam.*", "start erl with +JPperf map"},
    {"ruby ruby?.* libruby*", "start ruby with --yjit-perf (Ruby 3.3 or later)"},
    {"php php?.* php-* opcache.so", "start php with -d opcache.jit_debug=16"},
    {"luajit* libluajit*", "build LuaJIT with XCFLAGS=-DLUAJIT_USE_PERFTOOLS"},
    {"wasmtime", "start wasmtime with --profile=perfmap"},
    {"dart", "start dart with --generate-perf-events-symbols"},
    {"qemu-*", "start QEMU with -perfmap"},
    {"*", "have its runtime write /tmp/perf-PID.map"},
};

/* The first row that fits, among those before `best`; else `best`. */
static const Hint *better_hint(const char *path, const Hint *best)
{
    g_autofree char *name = g_path_get_basename(path);
    for (const Hint *hint = hints; hint < best; hint++) {
        g_auto(GStrv) patterns = g_strsplit(hint->files, " ", -1);
        for (char **pattern = patterns; *pattern; pattern++)
            if (g_pattern_match_simple(*pattern, name))
                return hint;
    }
    return best;
}

static bool has_unnamed_generated_code(const Stack *stack)
{
    for (uint32_t i = 0; i < stack->depth; i++)
        if (!stack->locations[i]->binary && stack->locations[i]->lines[0].function->unnamed)
            return true;
    return false;
}

static const Sample *heaviest_in_generated_code(const GPtrArray *samples)
{
    const Sample *heaviest = NULL;
    for (guint i = 0; i < samples->len; i++) {
        const Sample *sample = samples->pdata[i];
        if ((!heaviest || sample->wall_ns > heaviest->wall_ns) &&
            has_unnamed_generated_code(sample->stack))
            heaviest = sample;
    }
    return heaviest;
}

/* A stack in generated code may be truncated, so all stacks of the process tell what it runs. */
static const Hint *hint_for_process(const GPtrArray *samples, const Labels *process)
{
    const Hint *hint = better_hint(process->process, &hints[G_N_ELEMENTS(hints) - 1]);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < samples->len; i++) {
        const Sample *sample = samples->pdata[i];
        bool is_its =
            sample->labels.pid == process->pid && sample->labels.process == process->process;
        for (uint32_t j = 0; is_its && j < sample->stack->depth; j++) {
            const Binary *binary = sample->stack->locations[j]->binary;
            if (binary && g_hash_table_add(seen, (void *)binary))
                hint = better_hint(binary->path, hint);
        }
    }
    return hint;
}

char *jit_hint(const GPtrArray *samples)
{
    const Sample *sample = heaviest_in_generated_code(samples);
    const Labels *process = sample ? &sample->labels : &(Labels){.process = ""};
    GString *text = g_string_new("Generated code has no names: ");
    g_string_append_printf(text, "%s.", hint_for_process(samples, process)->cure);
    g_autofree char *pid = g_strdup_printf("%d", process->pid);
    if (process->pid)
        g_string_replace(text, "PID", pid, 0);
    return g_string_free(text, FALSE);
}
