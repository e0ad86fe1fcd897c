// Much work for a compiler.
#include <future>
#include <map>
#include <regex>

std::map<std::string, int> count_words(const std::string &text)
{
    std::map<std::string, int> counts;
    std::regex word("\\w+");
    for (std::sregex_iterator at(text.begin(), text.end(), word), end; at != end; ++at)
        counts[at->str()] += std::async([&] { return at->length(); }).get();
    return counts;
}
