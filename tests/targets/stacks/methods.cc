// The plain place of builds.c, with C++ names.
#include "stacks/stay.h"

namespace shop
{

template <typename T> struct Queue {
    __attribute__((noinline)) void inner()
    {
        stay();
    }

    __attribute__((always_inline)) void inlined()
    {
        inner();
        leaving = true;
    }
};

FRAME void outer()
{
    Queue<int>().inlined();
}

} // namespace shop

int main()
{
    static const Place place = {"plain", shop::outer};
    visit_places(&place, 1);
    pause();
}
