#include "burn.h"
namespace shop {
template <class T> struct Cart {
    OPAQUE void total(T) { BURN(60); }
};
}
int main() { shop::Cart<int>().total(1); }
