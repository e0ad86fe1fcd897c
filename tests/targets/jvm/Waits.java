import java.util.concurrent.*;
import java.util.concurrent.locks.*;

/** Threads that wait for good. Each argument names a group of them. */
public class Waits {
    static class Account {}

    static class Ledger {}

    interface Body {
        void run() throws Exception;
    }

    interface Guard {
        void hold(Body body) throws Exception;
    }

    static native void lockInC();

    static native void pauseInC();

    static volatile Object kept;

    static Thread start(String name, Body body) {
        Thread thread =
                new Thread(
                        () -> {
                            try {
                                body.run();
                            } catch (Exception error) {
                                throw new IllegalStateException(error);
                            }
                        },
                        name);
        thread.start();
        return thread;
    }

    static void sleep() throws Exception {
        Thread.sleep(1_000_000_000);
    }

    static Guard monitor(Object object) {
        return body -> {
            synchronized (object) {
                body.run();
            }
        };
    }

    static Guard lock(Lock lock) {
        return body -> {
            lock.lock();
            body.run();
        };
    }

    static void holdThenTake(Guard first, CyclicBarrier both, Guard second) throws Exception {
        first.hold(
                () -> {
                    both.await();
                    second.hold(Waits::sleep);
                });
    }

    static void deadlock(String name, Guard a, Guard b) {
        CyclicBarrier both = new CyclicBarrier(2);
        start(name + "-a", () -> holdThenTake(a, both, b));
        start(name + "-b", () -> holdThenTake(b, both, a));
    }

    /** The first has been notified, but the second keeps the monitor that it needs back. */
    static void deadlockAfterNotify() throws Exception {
        Account outer = new Account();
        Ledger inner = new Ledger();
        Thread first =
                start("notified-a", () -> monitor(outer).hold(() -> monitor(inner).hold(inner::wait)));
        while (first.getState() != Thread.State.WAITING) Thread.sleep(1);
        Body notifier =
                () -> {
                    inner.notify();
                    monitor(outer).hold(Waits::sleep);
                };
        start("notified-b", () -> monitor(inner).hold(notifier));
    }

    static final CyclicBarrier INITIALISING = new CyclicBarrier(2);

    static void meet() {
        try {
            INITIALISING.await();
        } catch (Exception error) {
            throw new IllegalStateException(error);
        }
    }

    static class Hen {
        static {
            meet();
            new Egg();
        }
    }

    static class Egg {
        static {
            meet();
            new Hen();
        }
    }

    static synchronized void holdClass(CountDownLatch held) throws Exception {
        held.countDown();
        sleep();
    }

    static void queue() throws Exception {
        CountDownLatch held = new CountDownLatch(2);
        Lock lock = new ReentrantLock();
        start("class-holder", () -> holdClass(held));
        start(
                "lock-holder",
                () -> {
                    lock.lock();
                    held.countDown();
                    sleep();
                });
        held.await();
        start("class-waiter", () -> holdClass(held));
        start("lock-waiter", lock::lock);
    }

    static void abandon() throws Exception {
        Lock lock = new ReentrantLock();
        start("leaver", lock::lock).join();
        start("abandoned", lock::lock);
    }

    static int descend(int depth) throws Exception {
        if (depth == 0) sleep();
        return descend(depth - 1) + 1;
    }

    static void others() {
        Thread sleeper = start("a sleeper with a long name, caf\u00e9", Waits::sleep);
        start("\u043f\u043e\u0442\u043e\u043a \ud83e\uddf5 with a long name", () -> descend(200));
        start("joiner", sleeper::join);
        start("future", () -> new CompletableFuture<>().get());
        start("latch", () -> new CountDownLatch(1).await());
        start("in-c", Waits::pauseInC);
        start("reader", System.in::read);
    }

    static void pool() throws Exception {
        ExecutorService pool = Executors.newFixedThreadPool(12);
        for (int i = 0; i < 12; i++) pool.submit(() -> kept = new Account()).get();
    }

    public static void main(String[] groups) throws Exception {
        System.loadLibrary("natives");
        for (String group : groups) {
            if (group.equals("monitors"))
                deadlock(group, monitor(new Account()), monitor(new Ledger()));
            if (group.equals("locks"))
                deadlock(
                        group,
                        lock(new ReentrantLock()),
                        lock(new ReentrantReadWriteLock().writeLock()));
            if (group.equals("mixed"))
                deadlock(group, monitor(new Account()), lock(new ReentrantLock(true)));
            if (group.equals("native"))
                deadlock(
                        group,
                        monitor(new Account()),
                        body -> {
                            lockInC();
                            body.run();
                        });
            if (group.equals("notified")) deadlockAfterNotify();
            if (group.equals("classes")) {
                start("classes-a", () -> new Hen());
                start("classes-b", () -> new Egg());
            }
            if (group.equals("queue")) queue();
            if (group.equals("abandoned")) abandon();
            if (group.equals("others")) others();
            if (group.equals("pool")) pool();
        }
        System.gc();
        System.out.println("ready");
    }
}
