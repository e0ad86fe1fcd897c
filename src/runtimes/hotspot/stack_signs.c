#include "runtimes/hotspot/stack_signs.h"

struct SignReader {
    const Libjvm *libjvm;
    GHashTable *by_name; /* interned, as in a frame */
};

static const struct {
    const char *name;
    unsigned signs;
} methods[] = {
    {"java.lang.ref.Reference.waitForReferencePendingList", SIGN_SERVICE | SIGN_NO_WORK},
    {"java.lang.ref.Reference.tryHandlePending", SIGN_SERVICE | SIGN_NO_WORK},
    {"java.lang.VirtualThread.takeVirtualThreadListToUnblock", SIGN_SERVICE | SIGN_NO_WORK},
    {"java.lang.ref.Finalizer$FinalizerThread.run", SIGN_SERVICE},
    {"jdk.internal.ref.CleanerImpl.run", SIGN_SERVICE},
    {"java.lang.ref.ReferenceQueue.remove", SIGN_NO_WORK},
    {"java.lang.ref.ReferenceQueue.remove0", SIGN_NO_WORK},
    {"java.util.concurrent.ThreadPoolExecutor.getTask", SIGN_NO_WORK},
    {"java.util.concurrent.ForkJoinPool.awaitWork", SIGN_NO_WORK},
    {"org.apache.tomcat.util.threads.ThreadPoolExecutor.getTask", SIGN_NO_WORK},
    {"org.eclipse.jetty.util.thread.QueuedThreadPool$Runner.idleJobPoll", SIGN_NO_WORK},
    {"org.eclipse.jetty.util.thread.ReservedThreadExecutor$ReservedThread.reservedWait",
     SIGN_NO_WORK},
    {"java.lang.Thread.sleep", SIGN_SLEEP},
    {"java.lang.Thread.join", SIGN_JOIN},
    {"java.util.concurrent.FutureTask.awaitDone", SIGN_RESULT},
    {"java.util.concurrent.CompletableFuture.waitingGet", SIGN_RESULT},
    {"java.util.concurrent.CompletableFuture.timedGet", SIGN_RESULT},
    {"java.util.concurrent.ForkJoinTask.awaitDone", SIGN_RESULT},
    {"java.util.concurrent.CountDownLatch.await", SIGN_RESULT},
    {"jdk.internal.misc.Unsafe.park", SIGN_PARK},
    {"sun.misc.Unsafe.park", SIGN_PARK},
};

SignReader *sign_reader_new(const Libjvm *libjvm)
{
    SignReader *reader = g_new(SignReader, 1);
    *reader = (SignReader){
        libjvm, g_hash_table_new_full(NULL, NULL, (GDestroyNotify)g_ref_string_release, NULL)};
    for (size_t i = 0; i < G_N_ELEMENTS(methods); i++)
        g_hash_table_insert(reader->by_name, g_ref_string_new_intern(methods[i].name),
                            GUINT_TO_POINTER(methods[i].signs));
    return reader;
}

void sign_reader_free(SignReader *reader)
{
    g_hash_table_unref(reader->by_name);
    g_free(reader);
}

unsigned stack_signs(const SignReader *reader, AddressSpace *space, const MixedStack *stack)
{
    unsigned signs = 0;
    for (const MixedFrame *frame = stack->frames; frame < stack->frames + stack->depth; frame++) {
        if (frame->name)
            signs |=
                SIGN_JAVA | GPOINTER_TO_UINT(g_hash_table_lookup(reader->by_name, frame->name));
        else if (!(signs & SIGN_JAVA))
            signs |= libjvm_sign(reader->libjvm, space, frame->address);
    }
    /* A stack that is cut short may have Java frames that were not seen. */
    return stack->is_whole ? signs : signs | SIGN_JAVA;
}
