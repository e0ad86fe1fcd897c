#include "cli/option_table.h"

#include <string.h>

enum {
    FORM_WIDTH = 25,
    LINE_WIDTH = 80,
};

static void print_section(FILE *out, const char *title, const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    fprintf(out, "\n%s:\n", title);
    for (char **line = lines; *line && **line; line++)
        fprintf(out, "  %s\n", *line);
}

static void print_option(FILE *out, const OptionInfo *option)
{
    char letter[] = {'-', option->letter, ',', '\0'};
    g_autofree char *form = g_strdup_printf("%3s --%s %s", option->letter ? letter : "",
                                            option->name, option->argument ? option->argument : "");
    g_autofree char *choices = option->choices ? value_list_choices(option->choices) : NULL;
    g_autofree char *text = g_strconcat(option->help, choices ? ": " : NULL, choices, NULL);
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    int column = fprintf(out, "  %-*s", FORM_WIDTH, form);
    for (char **word = words; *word; word++) {
        if (column + strlen(*word) >= LINE_WIDTH)
            column = fprintf(out, "\n  %*s", FORM_WIDTH, "") - 1;
        column += fprintf(out, " %s", *word);
    }
    fputc('\n', out);
}

void options_print_help(CommandKind command, FILE *out)
{
    const CommandInfo *info = command_info(command);
    if (command == COMMAND_RECORD)
        fputs("wcprof shows where threads spend wall-clock time, running or blocked.\n", out);
    else
        fprintf(out, "wcprof %s: %s.\n", info->name, info->purpose);
    print_section(out, "Examples", info->examples);
    print_section(out, "Usage", info->usage);

    fputs("\nOptions:\n", out);
    size_t count;
    const OptionInfo *options = option_table(&count);
    for (size_t i = 0; i < count; i++)
        if (options[i].commands >> command & 1)
            print_option(out, &options[i]);

    if (command == COMMAND_RECORD) {
        fputs("\nCommands, each with its own --help:\n", out);
        for (CommandKind each = 0; each < COMMAND_COUNT; each++)
            fprintf(out, "  %-8s %s\n", command_info(each)->name, command_info(each)->purpose);
    }
    fputs("\nThe manual: man wcprof\n", out);
}
