/* Text for people. Names from a target are arbitrary bytes; these keep them mere text. */
#pragma once

#include <stdint.h>

/* A copy that is valid UTF-8, with controls and direction overrides written as \xNN or \uNNNN. */
char *text_printable(const char *bytes);

/* A string that lives until the end of the statement or variable that holds it. */
typedef struct {
    char text[32];
} ShortText;

/* Three digits and a unit: "850 us", "12.3 ms", "4.20 s", "47 min", "3.1 h", "12 days". */
ShortText text_duration(int64_t ns);

/* Adds a copy to a NULL-terminated list, which may be NULL. */
void text_list_append(char ***list, const char *text);
