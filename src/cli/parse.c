#include "cli/parse.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "base/values.h"
#include "cli/commands.h"
#include "cli/option_table.h"

#include <getopt.h>
#include <string.h>

enum {
    DEFAULT_RATE_HZ = 99,
    MAX_RATE_HZ = 10000,
    MAX_COUNT = 1000000,
    /* What getopt returns for a word that is no option, and for the first option with no letter. */
    PLAIN_WORD = 1,
    FIRST_LONG_CODE = 256,
};

static bool parse_stop_mode(const OptionInfo *option, const char *text, StopMode *mode,
                            GError **error)
{
    size_t index;
    if (!value_parse_choice("--stop", text, option->choices, &index, error))
        return false;
    *mode = index;
    return true;
}

static bool apply(Options *options, const OptionInfo *option, const char *text, GError **error)
{
    void *field = (char *)options + option->field;
    g_autofree char *name = option->letter ? g_strdup_printf("-%c", option->letter)
                                           : g_strconcat("--", option->name, NULL);
    if (!(option->commands >> options->command & 1))
        return fail_usage(error, "%s does not apply to 'wcprof %s'", name,
                          command_info(options->command)->name);
    switch (option->action) {
    case SETS_FLAG:
    case CLEARS_FLAG:
        *(bool *)field = option->action == SETS_FLAG;
        return true;
    case TAKES_TEXT:
        *(const char **)field = text;
        return true;
    case ADDS_TEXT:
    case ADDS_PATTERN: {
        g_autofree char *value = g_strdup(text);
        text_list_append(field, option->action == ADDS_PATTERN ? g_strstrip(value) : value);
        return *value || fail_usage(error, "%s was given an empty value", name);
    }
    case TAKES_DURATION:
        return value_parse_duration(name, text, 0, field, error);
    case TAKES_INTERVAL:
        return value_parse_duration(name, text, NS_PER_S, field, error);
    case TAKES_RATE:
        return value_parse_number(name, text, "Hz", 1, MAX_RATE_HZ, field, error);
    case TAKES_COUNT:
        return value_parse_number(name, text, "", 1, MAX_COUNT, field, error);
    case TAKES_STOP_MODE:
        return parse_stop_mode(option, text, field, error);
    case ADDS_PIDS:
        return value_parse_pids(name, text, options->pids, error);
    case ADDS_STATES:
        return filter_add_states(field, text, error);
    }
    return true;
}

static int code_of(const OptionInfo *table, size_t index)
{
    return table[index].letter ? table[index].letter : FIRST_LONG_CODE + (int)index;
}

static bool take_plain_word(Options *options, const char *word, GError **error)
{
    if (options->command == COMMAND_REPORT) {
        text_list_append(&options->files, word);
        return true;
    }
    bool is_number = *word && !word[strspn(word, "0123456789")];
    /* As in: -p $(pidof nginx) */
    if (is_number && options->pids->len)
        return value_parse_pids("-p", word, options->pids, error);
    if (is_number)
        return fail_usage(error, "'%s' needs an option before it; for a process, write -p %s", word,
                          word);
    return fail_usage(error,
                      "'%s' is no command or option; to launch it, write: wcprof -- %s; if it is "
                      "running: --name %s",
                      word, word, word);
}

/* Leaves optind at the first word after "--". */
static bool parse_words(Options *options, int argc, char **argv, bool *chose_stop, GError **error)
{
    size_t count;
    const OptionInfo *table = option_table(&count);
    g_autofree struct option *longs = g_new0(struct option, count + 1);
    g_autoptr(GString) letters = g_string_new("-:");
    for (size_t i = 0; i < count; i++) {
        longs[i] =
            (struct option){table[i].name, table[i].argument != NULL, NULL, code_of(table, i)};
        if (table[i].letter)
            g_string_append_printf(letters, "%c%s", table[i].letter, table[i].argument ? ":" : "");
    }
    optind = 0;
    for (int code, word = 1; (code = getopt_long(argc, argv, letters->str, longs, NULL)) != -1;
         word = optind) {
        if (code == ':')
            return fail_usage(error, "%s needs a value", argv[word]);
        if (code == '?' && optopt && g_str_has_prefix(argv[word], "--"))
            return fail_usage(error, "%.*s takes no value", (int)strcspn(argv[word], "="),
                              argv[word]);
        if (code == '?')
            return fail_usage(error, "unknown option '%s'", argv[word]);
        if (code == PLAIN_WORD && !take_plain_word(options, optarg, error))
            return false;
        /* As in -d=30, which Go's tools have taught. */
        bool after_equals = optarg == argv[word] + 2 && *optarg == '=';
        for (size_t i = 0; i < count; i++) {
            if (code != code_of(table, i))
                continue;
            options->chose_children |= table[i].field == offsetof(Options, children);
            *chose_stop |= table[i].action == TAKES_STOP_MODE;
            if (!apply(options, &table[i], after_equals ? optarg + 1 : optarg, error))
                return false;
        }
    }
    return true;
}

static int count_kinds_of_target(const Options *options)
{
    const Selection *selection = &options->selection;
    return (options->pids->len > 0) + (options->program != NULL) + selection->all +
           (selection->names || selection->cgroups);
}

static void choose_defaults(Options *options, bool chose_stop)
{
    if (!count_kinds_of_target(options))
        options->selection.all =
            options->command == COMMAND_DUMP || options->command == COMMAND_TOP;
    if (!options->chose_children)
        options->children = options->program;
    /* Nobody can vouch for every process of a machine. */
    if (options->selection.all && !chose_stop)
        options->stop = STOP_NEVER;
}

static bool check_targets(const Options *options, GError **error)
{
    bool launches = options->command == COMMAND_RECORD || options->command == COMMAND_TOP;
    if (options->command == COMMAND_REPORT)
        return options->files || fail_usage(error, "name the profiles to read");
    if (options->program && !launches)
        return fail_usage(error,
                          "'wcprof %s' launches no program; start it, then give its id with -p",
                          command_info(options->command)->name);
    if (count_kinds_of_target(options) > 1)
        return fail_usage(error,
                          "give one kind of target, not both: -p, --name and --cgroup, --all, "
                          "or a program to launch");
    if (!count_kinds_of_target(options))
        return fail_usage(error,
                          "name a process with -p PID, --name GLOB, --cgroup PATH or --all%s",
                          launches ? ", or a program after --" : "");
    return true;
}

static bool check_combination(const Options *options, GError **error)
{
    if (options->keep && !options->every_ns)
        return fail_usage(error, "--keep counts the files of --every, so it needs that option too");
    if (options->paused && options->delay_ns)
        return fail_usage(error, "give either --paused or --delay, not both");
    if (!options->duration_ns && options->command != COMMAND_DUMP)
        return fail_usage(error, "-d takes a time above 0; for a single look, use 'wcprof dump'");
    if (options->command == COMMAND_SERVE && !options->listen)
        return fail_usage(error, "say where to listen, such as --listen 6060");
    return true;
}

bool options_parse(Options *options, int argc, char **argv, GError **error)
{
    *options = (Options){
        .pids = g_array_new(FALSE, FALSE, sizeof(pid_t)),
        .rate_hz = DEFAULT_RATE_HZ,
        .duration_ns = NO_DURATION,
        .say = command_say,
    };
    options->help = argc > 1 && !g_ascii_strcasecmp(argv[1], "help");
    options->version = argc > 1 && !g_ascii_strcasecmp(argv[1], "version");
    if (options->help || options->version)
        argc--, argv++;
    for (CommandKind command = 0; argc > 1 && command < COMMAND_COUNT; command++) {
        if (!g_ascii_strcasecmp(argv[1], command_info(command)->name)) {
            options->command = command;
            argc--, argv++;
            break;
        }
    }
    bool chose_stop = false;
    if (!parse_words(options, argc, argv, &chose_stop, error))
        return false;
    for (int i = optind; i < argc; i++)
        text_list_append(options->command == COMMAND_REPORT ? &options->files : &options->program,
                         argv[i]);
    choose_defaults(options, chose_stop);
    return options->help || options->version ||
           (check_targets(options, error) && check_combination(options, error));
}

void options_clear(Options *options)
{
    g_clear_pointer(&options->pids, g_array_unref);
    g_strfreev(options->program);
    g_strfreev(options->files);
    g_strfreev(options->debug_dirs);
    g_strfreev(options->outputs);
    selection_clear(&options->selection);
    filter_clear(&options->filter);
}
