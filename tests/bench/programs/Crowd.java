import java.util.TreeMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** 200 threads: one works, and the others wait. Each line of input asks how much has been done. */
public class Crowd {
    static volatile long done;

    static int handle(int depth) {
        if (depth > 0) return handle(depth - 1) + 1;
        TreeMap<String, Integer> prices = new TreeMap<>();
        for (int i = 0; i < 100; i++) prices.put(String.format("item %d", i), i);
        return prices.size();
    }

    public static void main(String[] arguments) throws Exception {
        ExecutorService pool = Executors.newFixedThreadPool(200);
        for (int i = 0; i < 200; i++) pool.submit(() -> handle(30)).get();
        pool.execute(
                () -> {
                    for (; ; done++) handle(30);
                });
        while (System.in.read() >= 0) System.out.println(done);
    }
}
