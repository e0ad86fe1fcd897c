#include "cli/commands.h"

#include "base/text.h"

void command_print_error(const GError *error)
{
    g_autofree char *message = text_printable(error->message);
    fprintf(stderr, "wcprof: %s\n", message);
}
