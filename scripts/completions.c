/* Prints the completions for the shell that its argument names, from the table of options. */
#include "cli/option_table.h"

#include <string.h>

typedef enum {
    BASH,
    ZSH,
    FISH,
    SHELL_COUNT,
} Shell;

/* How each shell completes a value: a command, an action, or flags for `complete`. */
static char *value_completion(Shell shell, const OptionInfo *option)
{
    static const struct {
        const char *argument, *by_shell[SHELL_COUNT];
    } kinds[] = {
        {"PID", {"_wcprof_pids", "_pids", "-x -a '(__fish_complete_pids)'"}},
        {"FILE", {"_wcprof_paths -f", "_files", "-r -F"}},
        {"BASE", {"_wcprof_paths -f", "_files", "-r -F"}},
        {"DIR", {"_wcprof_paths -d", "_files -/", "-x -a '(__fish_complete_directories)'"}},
        {"", {":", " ", "-x"}},
    };
    static const char *const around_words[SHELL_COUNT][2] = {
        {"_wcprof_words '", "'"}, {"(", ")"}, {"-x -a '", "'"}};

    if (option->choices) {
        GString *text = g_string_new(around_words[shell][0]);
        for (size_t i = 0; option->choices(i); i++)
            g_string_append_printf(text, "%s%s", i ? " " : "", option->choices(i));
        return g_string_free(g_string_append(text, around_words[shell][1]), FALSE);
    }
    size_t kind = 0;
    while (!g_str_has_prefix(option->argument, kinds[kind].argument))
        kind++;
    return g_strdup(kinds[kind].by_shell[shell]);
}

static void for_each_option(unsigned commands, void (*print)(const OptionInfo *))
{
    size_t count;
    const OptionInfo *options = option_table(&count);
    for (size_t i = 0; i < count; i++)
        if (options[i].commands & commands)
            print(&options[i]);
}

static void print_quoted(const char *text)
{
    g_autofree char *quoted = g_shell_quote(text);
    printf(" %s", quoted);
}

static void print_bash_name(const OptionInfo *option)
{
    printf(" --%s", option->name);
}

static void print_bash_value(const OptionInfo *option)
{
    if (!option->argument)
        return;
    g_autofree char *completion = value_completion(BASH, option);
    printf("    --%s", option->name);
    if (option->letter)
        printf(" | -%c", option->letter);
    printf(") %s; return ;;\n", completion);
}

static void print_bash(void)
{
    puts("_wcprof_words() { mapfile -t COMPREPLY < <(compgen -W \"$1\" -- \"$word\"); }\n"
         "_wcprof_pids() { _wcprof_words \"$(cd /proc && echo [0-9]*)\"; }\n"
         "_wcprof_paths() {\n"
         "    compopt -o filenames 2>/dev/null\n"
         "    mapfile -t COMPREPLY < <(compgen \"$1\" -- \"$word\")\n"
         "}\n"
         "_wcprof() {\n"
         "    local word=$2 before=$3 options i\n"
         "    COMPREPLY=()\n"
         "    for ((i = 1; i < COMP_CWORD; i++)); do\n"
         "        [[ ${COMP_WORDS[i]} == -- ]] || continue\n"
         "        if ((i + 1 == COMP_CWORD)); then _wcprof_paths -c; else _wcprof_paths -f; fi\n"
         "        return\n"
         "    done\n"
         "    [[ $before == = ]] && before=${COMP_WORDS[COMP_CWORD - 2]}\n"
         "    case $before in");
    for_each_option(~0U, print_bash_value);
    puts("    esac\n"
         "    case ${COMP_WORDS[1]} in");
    for (int command = COMMAND_COUNT - 1; command >= 0; command--) {
        printf("    %s) options='", command == COMMAND_RECORD ? "*" : command_info(command)->name);
        for_each_option(1U << command, print_bash_name);
        puts("' ;;");
    }
    printf("    esac\n"
           "    if ((COMP_CWORD == 1)) && [[ $word != -* ]]; then _wcprof_words '");
    for (CommandKind command = 0; command < COMMAND_COUNT; command++)
        printf(" %s", command_info(command)->name);
    puts("'\n"
         "    elif [[ ${COMP_WORDS[1]} == report && $word != -* ]]; then _wcprof_paths -f\n"
         "    else _wcprof_words \"$options\"\n"
         "    fi\n"
         "}\n"
         "complete -F _wcprof wcprof");
}

static void print_zsh_option(const OptionInfo *option)
{
    g_autofree char *action = option->argument ? value_completion(ZSH, option) : NULL;
    g_autofree char *rest =
        g_strconcat("[", option->help, "]", action ? ":" : NULL, option->name, ":", action, NULL);
    printf(" \\\n        '*'");
    if (option->letter)
        printf("{-%c%s,", option->letter, action ? "+" : "");
    printf("--%s%s%s", option->name, action ? "=" : "", option->letter ? "}" : "");
    g_autofree char *quoted = g_shell_quote(rest);
    fputs(quoted, stdout);
}

static void print_zsh(void)
{
    printf("#compdef wcprof\n"
           "local -a subcommands=(");
    for (CommandKind command = 0; command < COMMAND_COUNT; command++) {
        const CommandInfo *info = command_info(command);
        g_autofree char *entry = g_strconcat(info->name, ":", info->purpose, NULL);
        print_quoted(entry);
    }
    puts(" )\n"
         "local command=record dashes=${words[(i)--]}\n"
         "if ((dashes < CURRENT)); then\n"
         "    shift $dashes words && ((CURRENT -= dashes)) && _normal\n"
         "    return\n"
         "elif ((CURRENT == 2)) && [[ $PREFIX != -* ]]; then\n"
         "    _describe command subcommands\n"
         "    return\n"
         "elif [[ $words[2] != -* ]]; then\n"
         "    command=$words[2] && shift words && ((CURRENT--))\n"
         "fi\n"
         "case $command in");
    for (CommandKind command = 0; command < COMMAND_COUNT; command++) {
        printf("    %s) _arguments -s", command_info(command)->name);
        for_each_option(1U << command, print_zsh_option);
        puts(command == COMMAND_REPORT ? " '*:profile:_files' ;;" : " ;;");
    }
    puts("esac");
}

static void print_fish_option(const OptionInfo *option)
{
    printf("complete -c wcprof -n '__wcprof_in");
    for (CommandKind command = 0; command < COMMAND_COUNT; command++)
        if (option->commands >> command & 1)
            printf(" %s", command_info(command)->name);
    g_autofree char *value = option->argument ? value_completion(FISH, option) : NULL;
    printf("' -l %s %s", option->name, value ?: "");
    if (option->letter)
        printf(" -s %c", option->letter);
    printf(" -d");
    print_quoted(option->help);
    puts("");
}

static void print_fish(void)
{
    puts("function __wcprof_in\n"
         "    set -l words (commandline -opc)\n"
         "    set -l command (string match -r '^[a-z]+$' -- \"$words[2]\") record\n"
         "    contains -- $command[1] $argv; and not contains -- -- $words\n"
         "end\n"
         "function __wcprof_program\n"
         "    set -l words (commandline -opc)\n"
         "    set -l dashes (contains -i -- -- $words); or return\n"
         "    set -e words[1..$dashes]\n"
         "    complete -C (string join -- ' ' (string escape -- $words) (commandline -ct))\n"
         "end\n"
         "complete -c wcprof -f -a '(__wcprof_program)'\n"
         "complete -c wcprof -n '__wcprof_in report' -F");
    for (CommandKind command = 0; command < COMMAND_COUNT; command++) {
        printf("complete -c wcprof -n 'test (count (commandline -opc)) = 1' -a %s -d",
               command_info(command)->name);
        print_quoted(command_info(command)->purpose);
        puts("");
    }
    for_each_option(~0U, print_fish_option);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*print)(void);
    } shells[] = {{"bash", print_bash}, {"zsh", print_zsh}, {"fish", print_fish}};
    for (size_t i = 0; argc == 2 && i < G_N_ELEMENTS(shells); i++) {
        if (!strcmp(argv[1], shells[i].name)) {
            shells[i].print();
            return fflush(stdout) != 0;
        }
    }
    fputs("usage: completions bash|zsh|fish\n", stderr);
    return 2;
}
