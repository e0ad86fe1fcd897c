/* Every command and option: what the parser and --help share. */
#pragma once

#include "base/values.h"
#include "cli/parse.h"

typedef struct {
    const char *name, *purpose;
    const char *examples; /* lines of a command, two spaces or more, and what it does */
    const char *usage;
} CommandInfo;

const CommandInfo *command_info(CommandKind command);

/* How an option's value is stored. */
typedef enum {
    SETS_FLAG,
    CLEARS_FLAG,
    TAKES_TEXT,
    ADDS_TEXT,
    ADDS_PATTERN, /* the same, without the spaces around it */
    TAKES_DURATION,
    TAKES_INTERVAL,
    TAKES_RATE,
    TAKES_COUNT,
    TAKES_STOP_MODE,
    ADDS_PIDS,
    ADDS_STATES,
} OptionAction;

typedef struct {
    const char *name;
    char letter;          /* or 0 */
    const char *argument; /* its name in --help; NULL if there is none */
    unsigned commands;    /* one bit for each CommandKind that takes it */
    OptionAction action;
    size_t field; /* its offset in Options */
    const char *help;
    Choices *choices; /* the words that it takes, or NULL */
} OptionInfo;

const OptionInfo *option_table(size_t *count);
