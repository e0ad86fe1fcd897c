// A pool of workers behind a monitor and a lock. A line of input starts the load.
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.ReentrantLock;

public class Pool {
    static final ReentrantLock lock = new ReentrantLock();
    static volatile Object garbage;

    static void work() {
        synchronized (Pool.class) {
            garbage = new byte[100_000];
        }
        lock.lock();
        garbage = String.valueOf(System.nanoTime()).repeat(1000);
        lock.unlock();
    }

    public static void main(String[] arguments) throws Exception {
        var pool = Executors.newFixedThreadPool(8);
        for (int i = 0; i < 8; i++)
            pool.submit(Pool::work).get();
        System.out.println("ready");
        System.in.read();
        for (var room = new Semaphore(64);;) {
            room.acquire();
            pool.execute(() -> {
                work();
                room.release();
            });
        }
    }
}
