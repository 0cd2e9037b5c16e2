/* Constructors, destructors and thunks: one call in the source may pass
 * through several bodies. */
#include "event.h"

OPAQUE void event()
{
    EVENTS(1);
}

struct Item {
    int count = 0;
};

struct Cart : virtual Item {
    Cart();
    virtual ~Cart();
};

Cart::Cart()
{
    event();
}
Cart::~Cart()
{
    event();
}

struct Trolley : Cart {
};

namespace
{
struct Chain : virtual Item {
    Chain *next;
    Chain(int length) : next(length > 1 ? new Chain(length - 1) : nullptr)
    {
        event();
    }
    virtual ~Chain()
    {
        event();
        delete next;
    }
};
} // namespace

struct Large final {
    OPAQUE virtual void use()
    {
    }
    virtual ~Large()
    {
        for (int i = 0; i < 3; i++)
            event();
        use(), use(), use(), use(), use(), use(), use(), use(), use(), use(), use(), use();
    }
};

struct Left {
    virtual void left()
    {
    }
};

struct Right {
    virtual void weigh()
    {
    }
    virtual Right *self()
    {
        return this;
    }
};

struct Both : Left, Right {
    int weight = 0;
    void weigh() override;
    Both *self() override;
};

Both *Both::self()
{
    EVENTS(1);
    return this;
}

void Both::weigh()
{
    weight++;
    EVENTS(1);
}

volatile int ten = 10, three = 3;
Cart *volatile cart;
Chain *volatile chain;
Right *volatile right;
Both *volatile both;
Large *volatile large;

int main()
{
    Both one;
    right = &one;
    both = &one;
    for (int i = 0; i < ten; i++) {
        Cart local;
        Trolley derived;
        cart = new Cart;
        delete cart;
        chain = new Chain(three);
        delete chain;
        Large on_stack;
        large = new Large;
        delete large;
        right->weigh();
        both->weigh();
        right->self();
    }
}
