// Two threads that take two std::mutex in opposite orders.
#include <atomic>
#include <cstdio>
#include <mutex>
#include <thread>

namespace bank
{
std::mutex savings, checking;
std::atomic<int> arrived;

__attribute__((noinline)) void transfer(std::mutex &from, std::mutex &to)
{
    std::lock_guard<std::mutex> first(from);
    for (arrived++; arrived < 2;)
        std::this_thread::yield();
    std::lock_guard<std::mutex> second(to);
}
} // namespace bank

int main()
{
    std::puts("ready");
    std::fflush(stdout);
    std::thread other([] { bank::transfer(bank::savings, bank::checking); });
    bank::transfer(bank::checking, bank::savings);
    other.join();
}
