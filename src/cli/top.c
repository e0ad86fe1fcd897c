/* wcprof top: the last seconds of a session, on the terminal or as plain snapshots. */
#include "base/clock.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/text.h"
#include "cli/commands.h"
#include "session/file_names.h"
#include "session/output.h"
#include "session/program_log.h"
#include "session/record_outputs.h"
#include "session/signals.h"
#include "ui/screens.h"
#include "ui/styled.h"

#include <locale.h>
#include <poll.h>

static const int64_t FIRST_LOOK_NS = 250 * NS_PER_MS, LONGEST_REFRESH_NS = NS_PER_S;
/* The first is the default. */
static const int64_t usual_windows_ns[] = {10 * NS_PER_S, 60 * NS_PER_S, 600 * NS_PER_S};

typedef struct {
    Session *session;
    Terminal *terminal; /* NULL for plain snapshots */
    Controls *controls;
    struct event *keys;
    bool ended, quit;

    /* They start over in turn, so the older always holds between half a window and a whole one. */
    Tally *older, *younger;
    int64_t turned_ns, window_ns, refresh_ns;
    Profile *profile;
} Top;

static void quit(Top *top)
{
    top->quit = true;
    session_quit(top->session);
}

static void draw(void *data)
{
    Top *top = data;
    ScreenSize size = {0};
    if (top->terminal && !terminal_take(top->terminal, &size)) {
        event_del(top->keys); /* in the background, what is typed is not ours */
        return;
    }
    g_autofree char *title =
        session_pid(top->session)
            ? g_strdup_printf("%s (%d)", session_name(top->session), session_pid(top->session))
            : g_strdup(session_command(top->session));
    g_autoptr(GPtrArray) live = tracker_threads(session_tracker(top->session));
    const char *paused = session_is_paused(top->session) ? "paused" : "";
    ScreenContent content = {title, top->ended ? "exited" : paused, top->profile, live};
    g_autofree char *text = top->terminal ? screen_for_terminal(top->controls, &content, size)
                                          : screen_for_log(&content);
    if (top->terminal) {
        terminal_show(top->terminal, text);
        event_add(top->keys, NULL);
        return;
    }
    styled_print(text, stdout);
    if (fflush(stdout))
        quit(top);
}

static void take_profile(Top *top)
{
    g_clear_pointer(&top->profile, profile_free);
    top->profile = session_profile(top->session, top->older);
    int64_t now_ns = tracker_facts(session_tracker(top->session)).duration_ns;
    if (now_ns - top->turned_ns < (top->window_ns - top->refresh_ns) / 2)
        return;
    Tally *fresh = top->older;
    tally_reset(fresh);
    session_begin_profile(top->session);
    top->older = top->younger;
    top->younger = fresh;
    top->turned_ns = now_ns;
}

static void refresh(void *data)
{
    Top *top = data;
    if (!session_is_paused(top->session))
        take_profile(top);
    draw(top);
}

/* Only to a regular file: a pipe could block, and the terminal is taken. */
static bool write_shown(const Top *top, const char *path, GError **error)
{
    if (!file_name_is_plain(path))
        return fail(error, "%s is not a regular file; give a file's name", path);
    g_autoptr(Output) output = output_open(path, NULL, DESTINATION_REPLACES, error);
    return output && output_write(output, top->profile, error);
}

static void save(const Top *top)
{
    const char *typed = top->controls->file->str;
    g_autofree char *path = g_str_has_prefix(typed, "~/")
                                ? g_build_filename(g_get_home_dir(), typed + 1, NULL)
                                : g_strdup(typed);
    const char *verb = g_file_test(path, G_FILE_TEST_EXISTS) ? "Replaced" : "Wrote";
    g_autoptr(GError) error = NULL;
    if (write_shown(top, path, &error))
        controls_say(top->controls, "%s %s", verb, path);
    else
        controls_say(top->controls, "Not written: %s", error->message);
}

static int64_t next_window_ns(int64_t window_ns)
{
    for (size_t i = 0; i < G_N_ELEMENTS(usual_windows_ns); i++)
        if (usual_windows_ns[i] > window_ns)
            return usual_windows_ns[i];
    return usual_windows_ns[0];
}

static void carry_out(Top *top, Request request)
{
    if (request == REQUEST_QUIT) {
        quit(top);
    } else if (request == REQUEST_SAVE) {
        save(top);
    } else if (request == REQUEST_WINDOW) {
        top->window_ns = next_window_ns(top->window_ns);
        controls_say(top->controls, "From now on, looking back up to %s",
                     text_duration(top->window_ns).text);
    } else if (request == REQUEST_PAUSE && !top->ended) {
        session_set_paused(top->session, !session_is_paused(top->session));
        take_profile(top);
    }
}

static void on_keys(G_GNUC_UNUSED evutil_socket_t fd, G_GNUC_UNUSED short what, void *data)
{
    Top *top = data;
    if (terminal_has_hung_up(top->terminal))
        quit(top);
    /* Each key acts on the screen that the one before it made. */
    for (int key = 0; !top->quit && key != PRESS_NONE;) {
        if ((key = terminal_read_key(top->terminal)) != PRESS_NONE)
            carry_out(top, controls_press(top->controls, key));
        draw(top);
    }
}

static void give_back(void *data)
{
    terminal_give_back(((Top *)data)->terminal);
}

/* Keeps the last picture for the user to read and save. The session's loop has ended. */
static void keep_last_picture(Top *top)
{
    g_auto(Fd) signals = signals_open();
    while (!top->quit) {
        draw(top);
        bool listening = event_pending(top->keys, EV_READ, NULL);
        struct pollfd fds[] = {{signals, POLLIN, 0}, {event_get_fd(top->keys), POLLIN, 0}};
        poll(fds, listening ? 2 : 1, listening ? -1 : LONGEST_REFRESH_NS / NS_PER_MS);
        for (Signal signal; signals_next(signals, &signal);) {
            top->quit |= signal.meaning == SIGNAL_TO_END;
            if (signal.meaning == SIGNAL_TO_STOP) {
                give_back(top);
                signals_obey(signal.number);
            }
        }
        if (fds[1].revents || !listening)
            on_keys(-1, 0, top);
    }
}

static void attach_terminal(Top *top)
{
    Session *session = top->session;
    top->keys = event_new(session_loop(session), terminal_keys_fd(top->terminal),
                          EV_READ | EV_PERSIST, on_keys, top);
    session_on_signal(session, SIGWINCH, draw, top);
    session_on_signal(session, SIGTSTP, give_back, top);
    session_on_signal(session, SIGCONT, draw, top);
    session_after(session, 0, refresh, top);
    session_after(session, FIRST_LOOK_NS, refresh, top);
}

static void watch(Top *top, const Options *options, GError **error)
{
    Session *session = top->session;
    if (top->terminal)
        attach_terminal(top);
    session_every(session, top->refresh_ns, refresh, top);
    if (!session_run(session, error) || top->quit)
        return;

    take_profile(top);
    top->ended = session_targets_have_exited(session);
    if (!top->terminal)
        draw(top);
    else if (top->ended && options->duration_ns == NO_DURATION && !session_was_interrupted(session))
        keep_last_picture(top);
}

static void run_session(Session *session, Terminal *terminal, const Options *options,
                        GError **error)
{
    g_autofree char *file = record_default_path(session, NULL);
    g_autoptr(Controls) controls = controls_new(file);
    g_autoptr(Tally) one = tally_new(session_tracker(session), &options->filter);
    g_autoptr(Tally) other = tally_new(session_tracker(session), &options->filter);
    Top top = {session, terminal, controls, .older = one, .younger = other};
    top.window_ns = options->window_ns ?: usual_windows_ns[0];
    top.refresh_ns = MIN(top.window_ns / 10, LONGEST_REFRESH_NS);
    top.profile = profile_new();
    watch(&top, options, error);
    g_clear_pointer(&top.keys, event_free);
    profile_free(top.profile);
}

int command_top(const Options *given, GError **error)
{
    setlocale(LC_CTYPE, "");
    Terminal *terminal = terminal_open();
    Options options = *given;
    options.quiet = terminal != NULL; /* messages would land in the picture */
    g_autofree char *log_path = NULL;
    Session *session = terminal && options.program ? session_open_logged(&options, &log_path, error)
                                                   : session_open(&options, error);
    if (session)
        run_session(session, terminal, &options, error);
    g_clear_pointer(&terminal, terminal_close);

    if (session && log_path && !*error && !session_targets_have_exited(session))
        fprintf(stderr, "Waiting for %s to exit; Ctrl-C interrupts it.\n", session_name(session));
    int status = session ? session_close(session) : EXIT_FAILURE;
    if (log_path && program_log_finish(log_path))
        fprintf(stderr, "The program's output is in %s\n", log_path);
    return status;
}
