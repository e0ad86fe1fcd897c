#include "runtimes/hotspot/loops.h"

#include "arch/hotspot.h"

enum {
    MOST_STEPS = 4096
};

/* The instructions that can run from an address on, up to a poll or a call that has a record. */
static GHashTable *reachable_from(const BlobContents *contents, uint64_t start, GPtrArray *polls)
{
    GHashTable *seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(uint64_t));
    g_array_append_val(pending, start);
    for (unsigned next = 0; next < pending->len; next++) {
        uint64_t address = g_array_index(pending, uint64_t, next);
        while (g_hash_table_size(seen) < MOST_STEPS &&
               g_hash_table_add(seen, GSIZE_TO_POINTER(address))) {
            const Record *poll = arch_hotspot_is_poll(&contents->code, address)
                                     ? blob_record_at(contents, address)
                                     : NULL;
            if (poll && polls)
                g_ptr_array_add(polls, (void *)poll);
            Instruction step = arch_decode(&contents->code, address);
            bool jumps = step.operation == OP_JUMP;
            if ((jumps || step.operation == OP_BRANCH) && step.target == TARGET_DIRECT)
                g_array_append_val(pending, step.value);
            if (poll || jumps || step.operation == OP_RETURN || step.operation == OP_INVALID ||
                (step.operation == OP_CALL && blob_record_at(contents, step.next)))
                break;
            address = step.next;
        }
    }
    return seen;
}

size_t loop_find_polls(const BlobContents *contents, uint64_t address, const Record **polls,
                       size_t most)
{
    g_autoptr(GPtrArray) ahead = g_ptr_array_new();
    g_hash_table_unref(reachable_from(contents, address, ahead));
    size_t count = 0;
    for (unsigned i = 0; i < ahead->len && ahead->len <= most; i++) {
        const Record *poll = ahead->pdata[i];
        uint64_t after = arch_decode(&contents->code, poll->address).next;
        g_autoptr(GHashTable) behind = reachable_from(contents, after, NULL);
        if (g_hash_table_contains(behind, GSIZE_TO_POINTER(address)))
            polls[count++] = poll;
    }
    return count;
}
