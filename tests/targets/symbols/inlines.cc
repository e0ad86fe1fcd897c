// A little of each thing that makes C++ hard to name. It sleeps in its innermost function.
#include <algorithm>
#include <cstdio>
#include <map>
#include <string>
#include <unistd.h>
#include <vector>

#define INLINE __attribute__((always_inline)) inline

namespace shop
{
namespace
{
struct Till {
    INLINE void wait()
    {
        auto nap = [](int us) __attribute__((always_inline))
        {
            usleep(us);
        };
        nap(100000);
    }
};
} // namespace

template <typename T> struct Queue {
    INLINE std::string serve(T customer)
    {
        Till().wait();
        return std::to_string(customer);
    }
};

__attribute__((noinline)) size_t open_doors(std::vector<int> &customers)
{
    std::map<std::string, int> served;
    std::sort(customers.begin(), customers.end(), [](int a, int b) { return a % 7 < b % 7; });
    for (int customer : customers)
        served[Queue<int>().serve(customer)]++;
    return served.size();
}
} // namespace shop

int main(int argc, char **)
{
    std::vector<int> customers(argc, 1);
    return shop::open_doors(customers) != 1;
}
