// A running and a sleeping thread. Once optimised, Middle keeps no frame pointer.
using System.Runtime.CompilerServices;
using System.Threading;

static class Chains
{
    static volatile int sink;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Inner(bool blocks)
    {
        if (blocks)
            Thread.Sleep(Timeout.Infinite);
        for (int i = 0; i < 100000; i++)
            sink = i;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Middle(bool blocks)
    {
        Inner(blocks);
        sink = 0;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Outer(bool blocks)
    {
        while (true)
            Middle(blocks);
    }

    static void Main()
    {
        new Thread(() => Outer(false)) { Name = "running" }.Start();
        new Thread(() => Outer(true)) { Name = "blocked" }.Start();
        Thread.Sleep(1000);
        System.Console.WriteLine("ready");
    }
}
