// What the random C++ programs of generate.c share.

// Otherwise an unoptimised build would make calls that others do not: to check assertions, and to
// the copy of std::string in libstdc++.so.
#define _GLIBCXX_NO_ASSERTIONS
#include <bits/c++config.h>
#undef _GLIBCXX_EXTERN_TEMPLATE
#define _GLIBCXX_EXTERN_TEMPLATE 0

#include <algorithm>
#include <cstdio>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#define EVENT(n)                                                                                   \
    do {                                                                                           \
        /*TRUTH count_event(); */                                                                  \
        asm volatile("mov $110, %%eax; syscall # " #n ::: "rax", "rcx", "r11", "memory");          \
    } while (0)

// The counting uses no templates, which would add to the library's calls.
struct Tally {
    const char *name;
    unsigned calls, events;
    bool is_open;
};
static Tally tallies[64], *opened[64];
static unsigned depth;
extern const char *range_names[];

inline Tally *tally_of(const char *name)
{
    Tally *tally = tallies;
    while (tally->name && __builtin_strcmp(tally->name, name) != 0)
        tally++;
    tally->name = name;
    return tally;
}

inline void start(const char *name)
{
    Tally *tally = opened[depth++] = tally_of(name);
    tally->calls++;
    tally->is_open = true;
}

inline void end(const char *)
{
    opened[--depth]->is_open = false;
}

inline void count_event()
{
    for (Tally &tally : tallies)
        tally.events += tally.is_open;
}

struct Call {
    unsigned outside = depth;
    explicit Call(const char *name)
    {
        start(name);
    }
    ~Call()
    {
        while (depth > outside)
            end(nullptr);
    }
};

volatile unsigned turns = 3, ticks[4096], sink;
unsigned weights[40];
std::vector<unsigned> numbers;
std::map<unsigned, unsigned> ordered;
std::unordered_map<unsigned, unsigned> hashed;

#define WORKER(n)                                                                                  \
    [[gnu::noinline]] unsigned work##n(unsigned x)                                                 \
    {                                                                                              \
        EVENT(w##n);                                                                               \
        return x + turns;                                                                          \
    }
WORKER(0)
WORKER(1)
WORKER(2)
WORKER(3)

struct Meter {
    unsigned sum;
    explicit Meter(unsigned first) : sum(first)
    {
    }
    unsigned read() const
    {
        /*TRUTH Call call("Meter::read"); */
        return sum;
    }
    void add(unsigned x)
    {
        /*TRUTH Call call("Meter::add"); */
        sum += x & 7;
    }
} meter(1);

struct Guard {
    unsigned held;
    explicit Guard(unsigned x) : held(work2(x))
    {
    }
    ~Guard()
    {
        /*TRUTH Call call("Guard::~Guard"); */
        sink = work3(held);
    }
};

inline bool is_odd(unsigned x)
{
    /*TRUTH Call call("is_odd"); */
    return x & 1;
}

inline unsigned limit(unsigned x, unsigned most)
{
    /*TRUTH Call call("limit"); */
    if (x > most)
        return most;
    return x;
}

inline void trace(bool is_wanted, unsigned x)
{
    /*TRUTH Call call("trace"); */
    if (is_wanted)
        sink = work0(x);
}

inline std::optional<unsigned> halve(unsigned x)
{
    /*TRUTH Call call("halve"); */
    if (is_odd(x))
        return std::nullopt;
    return work2(x) / 2;
}

inline unsigned checked(unsigned x)
{
    /*TRUTH Call call("checked"); */
    x = work3(x);
    if (x % 4 == 0)
        throw x % 9;
    return x % 5;
}

inline unsigned weight(unsigned at)
{
    /*TRUTH Call call("weight"); */
    return weights[at] * 3 + 1;
}

inline unsigned total(unsigned count)
{
    /*TRUTH Call call("total"); */
    unsigned sum = 0;
    for (unsigned at = 0; at < count; at++)
        sum += weight(at);
    return sum;
}

unsigned f4(unsigned x), f5(unsigned x), f6(unsigned x);

int main()
{
    for (unsigned i = 0; i < 2 * turns; i++) {
        weights[i] = sink;
        sink = f4(i * turns + i + sink % 5);
        sink = f5(i * turns + i + sink % 5);
        sink = f6(i * turns + i + sink % 5);
        if (numbers.size() > 20)
            numbers.clear();
    }
    for (const Tally &tally : tallies)
        if (tally.name)
            std::printf("%s,%u,%u\n", tally.name, tally.calls, tally.events);
}
