#include "session/targets.h"

#include "base/text.h"
#include "isolate/peek.h"
#include "procfs/access.h"
#include "procfs/proc.h"
#include "session/choose.h"

#include <sys/syscall.h>
#include <unistd.h>

#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif

enum {
    MOST_IDS_SHOWN = 8,
    LONGEST_COMMAND = 4096,
};

static bool add_processes(Targets *targets, const pid_t *pids, size_t count, GError **error)
{
    g_autoptr(GHashTable) added = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < count; i++) {
        pid_t pid = pids[i];
        if (!access_check(&pid, error))
            return false;
        if (!g_hash_table_add(added, GINT_TO_POINTER(pid)))
            continue;
        ThreadStat leader = {0};
        proc_read_stat(pid, pid, &leader);
        g_array_append_val(targets->pids, pid);
        g_array_append_val(targets->start_times, leader.start_time);
    }
    return true;
}

/* NULL if it cannot be read, as when the process is hung. */
static char *read_command_line(pid_t pid)
{
    g_autoptr(Peeks) peeks = peeks_new();
    const Peek *peek = peek_file(peeks, pid, pid, "cmdline", LONGEST_COMMAND);
    peeks_run(peeks, PEEK_PATIENCE_MS);
    if (!peek->bytes || !*(const char *)peek->bytes)
        return NULL;
    g_autofree char *line = g_memdup2(peek->bytes, peek->size + 1);
    for (size_t i = 0; i < peek->size; i++)
        line[i] = line[i] ?: ' ';
    return text_printable(g_strchomp(line));
}

static void name_after_process(Targets *targets, bool with_arguments)
{
    const GArray *pids = targets->pids;
    pid_t pid = g_array_index(pids, pid_t, 0);
    ThreadStat stat = {0};
    proc_read_stat(pid, pid, &stat);
    targets->name = text_printable(stat.name);
    g_autofree char *line = with_arguments ? read_command_line(pid) : NULL;
    GString *command = g_string_new(line ?: targets->name);
    for (size_t i = 0; i < MIN(pids->len, MOST_IDS_SHOWN); i++)
        g_string_append_printf(command, "%s%d", i ? ", " : " (pid ", g_array_index(pids, pid_t, i));
    if (pids->len > MOST_IDS_SHOWN)
        g_string_append_printf(command, " and %u more", pids->len - MOST_IDS_SHOWN);
    targets->command = g_string_free(g_string_append_c(command, ')'), FALSE);
}

static void name_after_program(Targets *targets, char **argv, bool with_arguments)
{
    g_autofree char *name = g_path_get_basename(argv[0]);
    g_autofree char *line = g_strjoinv(" ", argv);
    targets->name = text_printable(name);
    targets->command = text_printable(with_arguments ? line : name);
}

static void name_after_selection(Targets *targets, const Selection *selection)
{
    char **patterns = selection->names ?: selection->cgroups;
    g_autofree char *name = g_path_get_basename(patterns ? patterns[0] : "all");
    g_autofree char *description = selection_describe(selection);
    targets->name = text_printable(name);
    targets->command = text_printable(description);
}

static bool prepare_launch(Targets *targets, char **argv, GError **error)
{
    inherited_init(&targets->inherited);
    targets->launched = launch_prepare(&targets->launch, argv, error);
    /* Under a strict policy, even our own child is out of reach. */
    return targets->launched && add_processes(targets, &targets->launch.pid, 1, error) &&
           signal_relay_start(&targets->relay, targets->launch.pid, argv, error);
}

bool targets_open(Targets *targets, const Options *options, GError **error)
{
    *targets = (Targets){
        .pids = g_array_new(FALSE, FALSE, sizeof(pid_t)),
        .start_times = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
        .is_selection = selection_is_set(&options->selection),
        .launch.fd = -1,
    };
    if (!access_check_proc(error))
        return false;
    if (options->program) {
        name_after_program(targets, options->program, options->args);
        return prepare_launch(targets, options->program, error);
    }
    const GArray *ids = options->pids;
    if (targets->is_selection
            ? !choose_processes(&options->selection, targets->pids, &targets->notes, error)
            : !add_processes(targets, (const pid_t *)ids->data, ids->len, error))
        return false;
    if (targets->is_selection)
        name_after_selection(targets, &options->selection);
    else
        name_after_process(targets, options->args);
    return true;
}

void targets_clear(Targets *targets)
{
    launch_cancel(&targets->launch);
    signal_relay_clear(&targets->relay);
    inherited_clear(&targets->inherited);
    g_array_unref(targets->pids);
    g_array_unref(targets->start_times);
    g_free(targets->name);
    g_free(targets->command);
    g_strfreev(targets->notes);
}

bool targets_start(Targets *targets, bool keeps_stdout, GError **error)
{
    if (!targets->launched)
        return true;
    inherited_release(&targets->inherited, keeps_stdout);
    return launch_run(&targets->launch, error);
}

bool targets_have_exited(Targets *targets)
{
    if (targets->launched) {
        launch_reap(&targets->launch);
        return targets->launch.exited;
    }
    while (targets->exited < targets->start_times->len &&
           !proc_lives(g_array_index(targets->pids, pid_t, targets->exited),
                       g_array_index(targets->start_times, uint64_t, targets->exited)))
        targets->exited++;
    return !targets->is_selection && targets->exited == targets->pids->len;
}

int targets_open_exit_fd(const Targets *targets)
{
    return (int)syscall(SYS_pidfd_open, g_array_index(targets->pids, pid_t, 0), 0);
}
