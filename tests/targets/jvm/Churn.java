import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Random;
import java.util.function.LongUnaryOperator;

/**
 * Loads, compiles, deoptimises and unloads two classes of the same shape, so that each comes to lie
 * where the other was. No stack has both colours.
 */
public class Churn {
    public static class Pink implements LongUnaryOperator {
        static long pink(long value) {
            for (int i = 0; i < 50; i++) value += value == -1 ? System.nanoTime() : value % 7;
            return value;
        }

        public long applyAsLong(long value) {
            return pink(value);
        }
    }

    public static class Blue implements LongUnaryOperator {
        static long blue(long value) {
            for (int i = 0; i < 50; i++) value += value == -1 ? System.nanoTime() : value % 7;
            return value;
        }

        public long applyAsLong(long value) {
            return blue(value);
        }
    }

    static class Loader extends ClassLoader {
        LongUnaryOperator load(byte[] code) throws Exception {
            Class<?> loaded = defineClass(null, code, 0, code.length);
            return (LongUnaryOperator) loaded.getConstructor().newInstance();
        }
    }

    static final int CALLS = 10000;
    static volatile long sink;

    static void runPink(LongUnaryOperator task) {
        for (int i = CALLS; i >= -1; i--) sink = task.applyAsLong(i);
    }

    static void runBlue(LongUnaryOperator task) {
        for (int i = CALLS; i >= -1; i--) sink = task.applyAsLong(i);
    }

    public static void main(String[] arguments) throws Exception {
        String classes = System.getProperty("java.class.path");
        byte[] pink = Files.readAllBytes(Paths.get(classes, "Churn$Pink.class"));
        byte[] blue = Files.readAllBytes(Paths.get(classes, "Churn$Blue.class"));
        Random random = new Random(1);
        System.out.println("ready");
        for (int rounds = 1; ; rounds++) {
            if (random.nextBoolean()) runPink(new Loader().load(pink));
            else runBlue(new Loader().load(blue));
            System.gc();
            if (rounds == 30) System.out.println("churned");
        }
    }
}
