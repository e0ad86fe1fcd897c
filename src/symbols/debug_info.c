#include "symbols/debug_info.h"

#include "base/clock.h"
#include "isolate/file_view.h"
#include "isolate/worker.h"
#include "symbols/dwarf_worker.h"
#include "unwind/reader.h"

#include <sys/stat.h>

enum {
    STALL_MS = 2000,
    /* A batch's time, and the worker's memory, grow with the files. Real ones use a tenth. */
    LEAST_SECONDS = 5,
    MOST_SECONDS = 120,
    BYTES_PER_SECOND = 1 << 20,
    LEAST_MEMORY = 1 << 30,
    MEMORY_PER_BYTE = 32,
    MAX_ANSWER = 256 << 20,
    MAX_FRAMES_OF_ADDRESS = 256,
    /* A caller that must not wait still serves a worker that asks for one file after another: it
     * waits this long for each request, and this long in all. */
    BRIEF_WAIT_MS = 2,
    BRIEF_WAITS_TOTAL_MS = 20,
};

struct DebugInfo {
    const FileSearch *search;
    NameCache *names;
    AnswerTaker *take;
    void *context;

    Worker worker;
    GArray *addresses; /* not yet answered; the first `sent` are with the worker */
    size_t sent;
    uint64_t bytes; /* of the files that the worker has */
    int64_t sent_ns;
    SplitSearch split; /* empty while idle, since it keeps the target's root busy */
};

DebugInfo *debug_info_new(const FileSearch *search, NameCache *names, AnswerTaker *take,
                          void *context)
{
    DebugInfo *info = g_new(DebugInfo, 1);
    *info = (DebugInfo){search, names, take, context,
                        .addresses = g_array_new(FALSE, FALSE, sizeof(uint64_t))};
    return info;
}

void debug_info_free(DebugInfo *info)
{
    worker_end(&info->worker);
    split_search_clear(&info->split);
    g_array_unref(info->addresses);
    g_free(info);
}

static void lend_files(const DebugFiles *files, bool lent)
{
    file_view_lend(files->dwarf->bytes, lent);
    if (files->shared_dwarf)
        file_view_lend(files->shared_dwarf->bytes, lent);
}

static void start_worker(DebugInfo *info, const DebugFiles *files)
{
    info->bytes = g_bytes_get_size(files->dwarf->bytes) +
                  (files->shared_dwarf ? g_bytes_get_size(files->shared_dwarf->bytes) : 0);
    uint64_t half_of_all = (uint64_t)sysconf(_SC_PHYS_PAGES) * getpagesize() / 2;
    DwarfWorkerInput input = {files->dwarf, files->shared_dwarf,
                              MIN(LEAST_MEMORY + MEMORY_PER_BYTE * info->bytes, half_of_all)};
    lend_files(files, true);
    worker_start(&info->worker, "wcprof-dwarf", dwarf_worker_run, &input);
    lend_files(files, false);
}

static void send_batch(DebugInfo *info)
{
    info->sent = MIN(info->addresses->len, MAX_BATCH);
    info->sent_ns = clock_now_ns();
    if (info->sent && info->worker.pid)
        message_send(info->worker.socket, info->addresses->data, info->sent * sizeof(uint64_t), -1);
}

void debug_info_ask(DebugInfo *info, const DebugFiles *files, const GArray *addresses)
{
    g_array_append_vals(info->addresses, addresses->data, addresses->len);
    if (info->sent)
        return;
    if (!info->worker.pid)
        start_worker(info, files);
    split_search_init(&info->split, files->module);
    send_batch(info);
}

/* Returns its place in `strings`: the Names of the batch so far, not demangled until needed. */
static size_t read_string(NameCache *names, Reader *answer, GArray *strings)
{
    size_t number = reader_unsigned(answer, 4);
    const char *text = number == strings->len ? reader_string(answer) : NULL;
    if (text)
        g_array_append_vals(strings, &(Names){.system_name = name_cache_keep(names, text)}, 1);
    answer->failed |= number >= strings->len;
    return answer->failed ? 0 : number;
}

static SourceFrame read_frame(NameCache *names, Reader *answer, GArray *strings)
{
    SourceFrame frame = {.line = reader_unsigned(answer, 4) & INT_MAX};
    frame.start_line = reader_unsigned(answer, 4) & INT_MAX;
    size_t name = read_string(names, answer, strings);
    size_t linkage_name = read_string(names, answer, strings);
    size_t file = read_string(names, answer, strings);
    Names *known = (Names *)strings->data, *linkage = &known[linkage_name];
    frame.file = known[file].system_name;
    if (*known[name].system_name)
        frame.name = frame.system_name = known[name].system_name;
    if (*linkage->system_name) {
        if (!linkage->name)
            *linkage = name_cache_look_up(names, linkage->system_name);
        frame.system_name = linkage->system_name;
        frame.name = frame.name ?: linkage->name;
    }
    return frame;
}

static bool take_answers(DebugInfo *info, Fd file)
{
    struct stat status;
    if (fstat(file, &status) || !S_ISREG(status.st_mode) || status.st_size > MAX_ANSWER)
        return false;
    g_autofree uint8_t *bytes = g_malloc(status.st_size);
    if (pread(file, bytes, status.st_size, 0) != status.st_size)
        return false;
    Reader answer = {bytes, .left = status.st_size};
    g_autoptr(GArray) strings = g_array_new(FALSE, FALSE, sizeof(Names));
    g_array_append_vals(strings, &(Names){"", ""}, 1);
    SourceFrame frames[MAX_FRAMES_OF_ADDRESS];
    for (size_t i = 0; i < info->sent; i++) {
        size_t count = reader_unsigned(&answer, 4);
        if (count > G_N_ELEMENTS(frames))
            return false;
        for (size_t j = 0; j < count; j++) {
            frames[j] = read_frame(info->names, &answer, strings);
            answer.failed |= !frames[j].name && j + 1 < count;
        }
        if (answer.failed)
            return false;
        info->take(info->context, g_array_index(info->addresses, uint64_t, i), frames, count);
    }
    g_array_remove_range(info->addresses, 0, info->sent);
    send_batch(info);
    return true;
}

static void give_split_file(DebugInfo *info, DwarfMessage *request)
{
    request->directory[sizeof request->directory - 1] = '\0';
    request->name[sizeof request->name - 1] = '\0';
    uint64_t size = 0;
    g_auto(Fd) file = split_search_open(&info->split, info->search, request->directory,
                                        request->name, &request->attempt, &size);
    info->bytes += size;
    message_send(info->worker.socket, &request->attempt, sizeof request->attempt, file);
}

static DebugInfoState hear_worker(DebugInfo *info)
{
    DwarfMessage message;
    g_auto(Fd) file = -1;
    if (message_receive(info->worker.socket, &message, sizeof message, &file) != sizeof message)
        return DEBUG_INFO_CRASHED;
    if (message.kind == DWARF_NOT_CONFINED)
        return DEBUG_INFO_NOT_CONFINED;
    if (message.kind == DWARF_NEEDS_FILE)
        give_split_file(info, &message);
    else if (!take_answers(info, file))
        return DEBUG_INFO_CRASHED;
    return info->sent ? DEBUG_INFO_BUSY : DEBUG_INFO_IDLE;
}

static int64_t deadline_ns(const DebugInfo *info)
{
    int64_t seconds = MIN(LEAST_SECONDS + info->bytes / BYTES_PER_SECOND, MOST_SECONDS);
    return info->sent_ns + seconds * NS_PER_S;
}

static DebugInfoState wait_for_all(DebugInfo *info)
{
    DebugInfoState state = DEBUG_INFO_BUSY;
    while (state == DEBUG_INFO_BUSY) {
        bool has_news = worker_await(&info->worker, STALL_MS, deadline_ns(info));
        state = has_news ? hear_worker(info) : DEBUG_INFO_OVERDUE;
        if (state == DEBUG_INFO_BUSY && clock_now_ns() > deadline_ns(info))
            state = DEBUG_INFO_OVERDUE;
    }
    return state;
}

static DebugInfoState take_what_is_ready(DebugInfo *info)
{
    int64_t leave_ns = clock_now_ns() + BRIEF_WAITS_TOTAL_MS * NS_PER_MS;
    DebugInfoState state = DEBUG_INFO_BUSY;
    for (int wait_ms = 0; state == DEBUG_INFO_BUSY && clock_now_ns() < leave_ns &&
                          worker_has_news(&info->worker, wait_ms);
         wait_ms = BRIEF_WAIT_MS)
        state = hear_worker(info);
    return state == DEBUG_INFO_BUSY && clock_now_ns() > deadline_ns(info) ? DEBUG_INFO_OVERDUE
                                                                          : state;
}

DebugInfoState debug_info_collect(DebugInfo *info, bool patient)
{
    if (!info->sent)
        return DEBUG_INFO_IDLE;
    DebugInfoState state = !info->worker.pid ? DEBUG_INFO_CRASHED
                           : patient         ? wait_for_all(info)
                                             : take_what_is_ready(info);
    if (state != DEBUG_INFO_BUSY)
        split_search_clear(&info->split);
    if (state != DEBUG_INFO_BUSY && state != DEBUG_INFO_IDLE) {
        worker_end(&info->worker);
        g_array_set_size(info->addresses, 0);
        info->sent = 0;
    }
    return state;
}
