// Functions whose names are awkward. Each INLINED one has exactly one site, unless it says so.
#include <cstdio>
#include <string>

#define OPAQUE __attribute__((noinline))
#define INLINED inline __attribute__((always_inline))

volatile int sink;

namespace geo {

OPAQUE int area(int side) { return sink += side * side; }
OPAQUE double area(double w, double h) { sink = 2; return w * h; }
template <typename T> OPAQUE T twice(T x) { sink = sizeof x; return x + x; }
OPAQUE std::string label(const char *text, unsigned long size) { return std::string(text, size); }

struct Vec {
    int x;
    OPAQUE explicit Vec(int v) : x(v) { sink = v; }
    OPAQUE int operator-(const Vec &other) const { return sink = x - other.x; }
    OPAQUE int operator()(int by) { return sink = x * by; }
    OPAQUE bool operator<(const Vec &other) const { sink = 3; return x < other.x; }
    OPAQUE operator long() const { return sink = x + 4; }
    OPAQUE int get() { return sink = x + 5; }
    OPAQUE int get() const { return sink = x + 6; }
    INLINED int scaled(int by) const { return sink = x * by + 7; }
};

template <typename T> struct Box {
    T value;
    OPAQUE T open() { sink = sizeof(T) + 8; return value; }
};

namespace {
OPAQUE int hidden(int x) { return sink = x + 9; }
struct Secret {
    INLINED int peek(const Vec &v, unsigned long n) const { return sink = v.x + n + 10; }
};
} // namespace

static INLINED int local(int x) { return sink = x + 11; }
static INLINED int local(const char *text) { return sink = *text + 12; }

} // namespace geo

namespace other {
OPAQUE int area(int side) { return sink = side + 13; }
OPAQUE int shadowed(int x) { return sink = x + 14; }
} // namespace other
OPAQUE int shadowed(int x) { return sink = x + 15; }

// Both::right has a thunk, and each destructor a deleting twin.
struct Left { virtual int left() { return 1; } virtual ~Left() {} };
struct Right { virtual int right() = 0; virtual ~Right() {} };
struct Both : Left, Right {
    OPAQUE int right() override;
    OPAQUE ~Both() override;
};
int Both::right() { return std::puts("right") + sink; }
Both::~Both() { std::puts("gone"); }
struct Small : Left { INLINED ~Small() override { sink = 16; } };

OPAQUE int with_lambdas(int n)
{
    auto kept = [n](int x) OPAQUE { return sink = x + n + 17; };
    auto merged = [n](long x) __attribute__((always_inline)) { return sink = x + n + 18; };
    return kept(n) + merged(n);
}

Left *volatile objects[2];

int main(int argc, char **argv)
{
    geo::Vec v(argc);
    const geo::Vec &fixed = v;
    geo::Box<int> small{argc};
    geo::Box<long> large{argc};

    objects[0] = new Both;
    objects[1] = new Small;
    delete objects[0];
    delete objects[1];
    sink = geo::area(argc) + geo::area(argc, 0.5) + other::area(argc) + geo::twice(argc) +
           geo::twice(argc * 1.5) + geo::label(argv[0], argc).size() + (v - v) + v(argc) + (v < v) +
           long(v) + v.get() + fixed.get() + v.scaled(argc) + small.open() + large.open() +
           geo::hidden(argc) + geo::Secret().peek(v, argc) + geo::local(argc) +
           geo::local(argv[0]) + shadowed(argc) + other::shadowed(argc) + with_lambdas(argc);
}
