/** Runs known chains of calls. Each call stands on a line that names the method that it calls. */
public class Calls {
    interface Step {
        long take(long value);
    }

    static class One implements Step {
        public long take(long value) {
            return twice(value) + 1;
        }
    }

    static class Two implements Step {
        public long take(long value) {
            return twice(value) + 2;
        }
    }

    static class Three implements Step {
        public long take(long value) {
            return spread(value, 1, 2, 3, 4, 5, 6, 7, 8) + 3;
        }
    }

    static final Step[] STEPS = {new One(), new Two(), new Three()};
    static final RuntimeException FAILURE = new RuntimeException();
    static final Object[] FROM = new Object[4000], TO = new Object[4000];
    static volatile Object kept;
    static volatile long sink;

    static long allocate(long value) {
        kept = new long[8];
        return value * 31;
    }

    static long twice(long value) {
        value += allocate(value);
        return allocate(value + 1);
    }

    static long spread(long a, long b, long c, long d, long e, long f, long g, long h, long i) {
        return twice(a + b + c + d + e + f + g + h + i);
    }

    static long dispatch(long value) {
        for (Step step : STEPS) value += step.take(value);
        return value;
    }

    static long loop(long value) {
        for (long i = 0; i < 5000; i++) value += (value ^ i) % 7;
        return value;
    }

    static long wrapLoop(long value) {
        return loop(value);
    }

    static synchronized long fail(int depth) {
        if (depth == 0) throw FAILURE;
        return fail(depth - 1) + 1;
    }

    static void copy() {
        System.arraycopy(FROM, 0, TO, 0, FROM.length);
    }

    static native long throughC(long value);

    static long fromC(long value) {
        for (int i = 0; i < 100; i++) value += dispatch(value);
        return value;
    }

    static void round() {
        for (int i = 0; i < 300; i++) sink = dispatch(sink);
        sink = wrapLoop(sink);
        sink = throughC(sink);
        for (int i = 0; i < 5; i++) copy();
        try {
            fail(10);
        } catch (RuntimeException expected) {
            sink++;
        }
    }

    static void serve() {
        for (int rounds = 0; ; rounds++) {
            round();
            if (rounds % 100 == 99 && Boolean.getBoolean("yield")) Thread.yield();
            if (rounds == 0) System.out.println("ready");
        }
    }

    static void onlyLoop() {
        for (int rounds = 0; ; rounds++) {
            sink = wrapLoop(sink);
            if (rounds == 3000) System.out.println("ready");
        }
    }

    public static void main(String[] arguments) throws Exception {
        System.loadLibrary("natives");
        if (Boolean.getBoolean("loop")) onlyLoop();
        if (Boolean.getBoolean("virtual")) {
            Runnable task = Calls::serve;
            Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task);
            Thread.sleep(Long.MAX_VALUE);
        }
        new Thread(Calls::serve, "http-nio-8080-exec-1").start();
    }
}
