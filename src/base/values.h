/* Option values as people type them. `option` names the option in a message. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* A whole number; `unit`, such as "Hz", may follow it, and "k" before that means thousands. */
bool value_parse_number(const char *option, const char *text, const char *unit, int least, int most,
                        int *number, GError **error);
/* "30", "1.5s", "500 ms", "2min", "1h30m". */
bool value_parse_duration(const char *option, const char *text, int64_t least_ns, int64_t *ns,
                          GError **error);
/* Process ids between commas or white space, as pgrep and pidof print them. */
bool value_parse_pids(const char *option, const char *text, GArray *pids, GError **error);

/* The words that an option takes, by index; NULL past the last. Parsing, messages, --help and the
 * completions all draw on one such function. */
typedef const char *Choices(size_t index);

bool value_parse_choice(const char *option, const char *text, Choices *choices, size_t *index,
                        GError **error);
/* "a, b or c". The caller frees it. */
char *value_list_choices(Choices *choices);
