/** Calls in a known order, for as many milliseconds as the argument says. */
public class Chain {
    interface Step {
        long take(long value);
    }

    static class One implements Step {
        public long take(long value) {
            return level3(value) + 1;
        }
    }

    static class Two implements Step {
        public long take(long value) {
            return level3(value) + 2;
        }
    }

    static class Three implements Step {
        public long take(long value) {
            return level3(value) + 3;
        }
    }

    static final Step[] STEPS = {new One(), new Two(), new Three()};
    static volatile Object kept;

    static long level4(long value) {
        kept = new long[8];
        return value * 31;
    }

    static long level3(long value) {
        return level4(value) + level4(value + 1);
    }

    static long level2(long value) {
        for (Step step : STEPS) value += step.take(value);
        return value;
    }

    static long level1(long value) {
        for (int i = 0; i < 1000; i++) value += level2(value);
        return value;
    }

    public static void main(String[] arguments) {
        long end = System.currentTimeMillis() + Long.parseLong(arguments[0]);
        while (System.currentTimeMillis() < end) kept = level1(end);
    }
}
