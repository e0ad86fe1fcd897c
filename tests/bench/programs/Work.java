import java.util.concurrent.Executors;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Interpreted and compiled code, the collector, and a pool of threads. */
public class Work {
    static int handle() {
        return IntStream.range(0, 20000)
                .mapToObj(i -> Integer.toHexString(i * 31))
                .sorted()
                .collect(Collectors.groupingBy(String::length))
                .size();
    }

    public static void main(String[] arguments) throws Exception {
        var pool = Executors.newFixedThreadPool(2);
        long end = System.currentTimeMillis() + 1000 * Long.parseLong(arguments[0]);
        while (System.currentTimeMillis() < end) pool.submit(Work::handle).get();
        pool.shutdown();
    }
}
