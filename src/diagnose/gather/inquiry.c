#include "diagnose/gather/inquiry.h"

const Peek *inquiry_request(const Inquiry *inquiry, Peeks *peeks, uint64_t address, size_t size)
{
    return address ? peek_memory(peeks, inquiry->pid, inquiry->tid, address, size) : NULL;
}

const void *inquiry_peeked(const Inquiry *inquiry, size_t index)
{
    return inquiry->peeks[index] ? inquiry->peeks[index]->bytes : NULL;
}

void inquiry_add_party(const Inquiry *inquiry, Wait *wait, pid_t pid, pid_t tid)
{
    size_t count = wait_party_count(wait);
    if (count && wait_party(wait, count - 1)->pid == pid)
        return;
    if (!wait->parties)
        wait->parties = g_array_new(FALSE, FALSE, sizeof(Party));
    Party party = lookups_party(inquiry->lookups, inquiry->pid, pid, tid);
    g_array_append_val(wait->parties, party);
}

void examine_other(const Inquiry *inquiry, Wait *wait)
{
    const char *name = inquiry->thread->labels.syscall;
    *wait = (Wait){WAIT_OTHER, wait->concern, wait->timeout, .verb = "wait in"};
    wait_set_object(wait, "%s", name[0] ? name : "the kernel");
}

bool inquiry_waits_in(const Inquiry *inquiry, const char *pattern)
{
    g_autoptr(KernelPlace) place = kernel_place_read(inquiry->pid, inquiry->tid);
    return kernel_place_has(place, pattern);
}

/* These filesystems wait for their server interruptibly, so the state alone does not tell. */
bool inquiry_waits_for_storage(const Inquiry *inquiry, bool served)
{
    g_autoptr(KernelPlace) place = kernel_place_read(inquiry->pid, inquiry->tid);
    if (!place->lines[0])
        return served;
    return kernel_place_has(place, "^(request_wait_answer|_*fuse_(?!dev)|rpc_wait|nfs|p9_|"
                                   "wait_for_response|_*folio_(wait|lock)|wait_on_page)");
}

char *read_fdinfo(pid_t pid, pid_t tid, int descriptor)
{
    g_autofree char *name = g_strdup_printf("fdinfo/%d", descriptor);
    return proc_read(pid, tid, name, NULL);
}
