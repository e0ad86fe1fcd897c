// A static whose initialiser needs the static itself.
#include <iostream>
#include <thread>

int settings();

static int load_settings()
{
    return settings() + 1;
}

int settings()
{
    static int loaded = load_settings();
    return loaded;
}

int main()
{
    // Without a second thread, the C++ library would notice and throw.
    std::thread([] {}).join();
    std::cout << "ready" << std::endl;
    return settings();
}
