#include "cli/option_table.h"

#include "analysis/diff.h"
#include "report/view.h"
#include "session/output.h"

#define TARGETS "-p PID,... | --name GLOB | --cgroup PATH | --all"

const CommandInfo *command_info(CommandKind command)
{
    static const CommandInfo commands[COMMAND_COUNT] = {
        [COMMAND_RECORD] =
            {"record", "profile a process or a program (the default)",
             "wcprof -p 4711 -d 30 -o out.prof      profile a running process for 30 s\n"
             "wcprof --name nginx -d 30             profile every process of that name\n"
             "wcprof -- ./program args              profile a program until it exits\n"
             "wcprof -o out.html -- make -j8        a flame graph of a whole build\n"
             "wcprof dump -p 4711                   say why a process is hung\n",
             "wcprof [record] [options] " TARGETS "\n"
             "wcprof [record] [options] -- PROGRAM [ARG...]\n"},
        [COMMAND_DUMP] = {"dump", "say why a process is hung",
                          "wcprof dump -p 4711                   the verdict, then each thread\n"
                          "wcprof dump -p 4711 --children        follow waits across processes\n"
                          "wcprof dump                           find the trouble on a machine\n",
                          "wcprof dump [options] [" TARGETS "]\n"},
        [COMMAND_TOP] = {"top", "watch threads live",
                         "wcprof top -p 4711                    watch a running process\n"
                         "wcprof top                            watch every process\n",
                         "wcprof top [options] [" TARGETS "]\n"
                         "wcprof top [options] -- PROGRAM [ARG...]\n"},
        [COMMAND_REPORT] = {"report", "read, merge, compare and convert saved profiles",
                            "wcprof report out.prof                functions and stacks by time\n"
                            "wcprof report out.prof -o out.html    convert to a flame graph\n"
                            "wcprof report b.prof --diff a.prof    what changed from a to b\n",
                            "wcprof report [options] FILE...\n"},
        [COMMAND_SERVE] =
            {"serve", "answer pprof requests over HTTP",
             "wcprof serve -p 4711 --listen 6060    serve /debug/pprof/profile on loopback\n",
             "wcprof serve [options] --listen [HOST:]PORT\n"
             "             " TARGETS "\n"},
    };
    return &commands[command];
}

enum {
    RECORD = 1 << COMMAND_RECORD,
    DUMP = 1 << COMMAND_DUMP,
    TOP = 1 << COMMAND_TOP,
    REPORT = 1 << COMMAND_REPORT,
    SERVE = 1 << COMMAND_SERVE,
    LIVE = RECORD | DUMP | TOP | SERVE,
    ALL = LIVE | REPORT,
};

static const char *stop_mode_name(size_t index)
{
    static const char *const names[] = {[STOP_AUTO] = "auto",
                                        [STOP_RUNNING] = "running",
                                        [STOP_ALL] = "all",
                                        [STOP_NEVER] = "never"};
    return index < G_N_ELEMENTS(names) ? names[index] : NULL;
}

/* The designator lets a row leave out `choices`. */
#define FIELD(name) .field = offsetof(Options, name)

const OptionInfo *option_table(size_t *count)
{
    static const OptionInfo options[] = {
        {"pid", 'p', "PID[,PID...]", LIVE, ADDS_PIDS, FIELD(pids), "the processes to attach to"},
        {"name", 0, "GLOB", LIVE, ADDS_PATTERN, FIELD(selection.names),
         "processes with this name, new ones too; repeatable"},
        {"cgroup", 0, "PATH", LIVE, ADDS_PATTERN, FIELD(selection.cgroups),
         "processes in this cgroup, new ones too; repeatable"},
        {"all", 'a', NULL, LIVE, SETS_FLAG, FIELD(selection.all),
         "every process; stops none unless --stop says so"},
        {"children", 0, NULL, LIVE, SETS_FLAG, FIELD(children),
         "descendants too (default for a launched program)"},
        {"no-children", 0, NULL, LIVE, CLEARS_FLAG, FIELD(children),
         "no descendants (default for -p)"},
        {"thread", 0, "GLOB", ALL, ADDS_TEXT, FIELD(filter.thread_globs),
         "only threads with this name or id; repeatable"},
        {"state", 0, "LIST", ALL & ~DUMP, ADDS_STATES, FIELD(filter), "only time that is",
         state_or_mode_name},
        {"slower-than", 0, "TIME", RECORD, TAKES_DURATION, FIELD(filter.slower_than_ns),
         "only stalls that last this long"},
        {"focus", 0, "REGEX", REPORT, TAKES_TEXT, FIELD(filter.focus),
         "only stacks with such a function or file"},
        {"ignore", 0, "REGEX", REPORT, TAKES_TEXT, FIELD(filter.ignore),
         "no stacks with such a function or file"},

        {"rate", 'f', "HZ", LIVE, TAKES_RATE, FIELD(rate_hz),
         "ticks a second, 1 to 10000 (default 99)"},
        {"duration", 'd', "TIME", RECORD | DUMP | TOP, TAKES_DURATION, FIELD(duration_ns),
         "how long to watch: 30, 1.5s, 500ms, 2m"},
        {"delay", 0, "TIME", RECORD, TAKES_DURATION, FIELD(delay_ns),
         "start sampling only after this long"},
        {"paused", 0, NULL, RECORD, SETS_FLAG, FIELD(paused), "start sampling only at SIGUSR2"},
        {"stop", 0, "MODE", LIVE, TAKES_STOP_MODE, FIELD(stop), "which threads may be stopped",
         stop_mode_name},
        {"kernel", 0, NULL, RECORD | TOP | SERVE, SETS_FLAG, FIELD(kernel),
         "add kernel frames to stacks (root)"},
        {"no-runtimes", 0, NULL, LIVE, SETS_FLAG, FIELD(no_runtimes),
         "an interpreter's native frames, not its language's"},
        {"goroutines", 0, NULL, RECORD | SERVE, SETS_FLAG, FIELD(goroutines),
         "also record where parked goroutines wait"},
        {"debug-dir", 0, "DIR", LIVE | REPORT, ADDS_TEXT, FIELD(debug_dirs),
         "look for debug files here too; repeatable"},
        {"debuginfod", 0, NULL, LIVE | REPORT, SETS_FLAG, FIELD(debuginfod),
         "fetch debug files from DEBUGINFOD_URLS"},

        {"output", 'o', "FILE", RECORD | REPORT, ADDS_TEXT, FIELD(outputs),
         "where to write; repeatable; - is standard output"},
        {"format", 0, "NAME", RECORD | REPORT, TAKES_TEXT, FIELD(format), "what to write",
         output_format_name},
        {"every", 0, "TIME", RECORD, TAKES_INTERVAL, FIELD(every_ns),
         "write a new, timestamped file for each interval"},
        {"keep", 0, "N", RECORD, TAKES_COUNT, FIELD(keep),
         "with --every, keep only the last N intervals"},
        {"args", 0, NULL, LIVE, SETS_FLAG, FIELD(args),
         "save and show command lines, which may hold secrets"},
        {"json", 0, NULL, DUMP, SETS_FLAG, FIELD(json), "print the same facts as JSON"},
        {"window", 0, "TIME", TOP, TAKES_INTERVAL, FIELD(window_ns),
         "how far to look back (default 10s)"},
        {"diff", 0, "BASE", REPORT, TAKES_TEXT, FIELD(diff_base), "compare with this profile"},
        {"scale", 0, "MODE", REPORT, TAKES_TEXT, FIELD(scale), "scale the base by", scale_name},
        {"sample-type", 0, "NAME", REPORT, TAKES_TEXT, FIELD(sample_type),
         "the column to read of another tool's profile"},
        {"by", 0, "LABEL", REPORT, TAKES_TEXT, FIELD(split_by), "split by", split_name},
        {"listen", 0, "[HOST:]PORT", SERVE, TAKES_TEXT, FIELD(listen),
         "where to listen; loopback unless HOST is given"},
        {"token-file", 0, "FILE", SERVE, TAKES_TEXT, FIELD(token_file),
         "demand the bearer token in this file"},

        {"quiet", 'q', NULL, RECORD | SERVE, SETS_FLAG, FIELD(quiet), "print only errors"},
        {"help", 'h', NULL, ALL, SETS_FLAG, FIELD(help), "show this help"},
        {"version", 'V', NULL, ALL, SETS_FLAG, FIELD(version), "show the version"},
    };
    *count = G_N_ELEMENTS(options);
    return options;
}
