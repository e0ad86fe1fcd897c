/** Stops its own threads: for collections, or at a safepoint that one thread never reaches. */
public class Pauses {
    static volatile long sink;

    static long count(int rounds) {
        long sum = 1;
        for (int i = 0; i < rounds; i++) sum += 1000003 % (sum | 1) + 1000033 % (i | 1);
        return sum;
    }

    static void bystander() {
        for (; ; ) sink++;
    }

    public static void main(String[] arguments) throws Exception {
        Object[] live = new Object[300_000];
        for (int i = 0; i < live.length; i++) live[i] = new int[2];
        new Thread(Pauses::bystander, "bystander").start();
        if (arguments[0].equals("stuck")) {
            // Without a collector that needs them, a compiled loop over an int has no polls.
            for (int i = 0; i < 20_000; i++) sink = count(10);
            new Thread(() -> sink = count(Integer.MAX_VALUE), "straggler").start();
            Thread.sleep(200);
        }
        System.out.println("ready");
        for (; ; sink += live.length) System.gc();
    }
}
