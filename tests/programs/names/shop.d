// Each function, overload and instance is called 100 times, but countShelf 200 times.
module store.shop;

extern (C) int getppid();
__gshared int sink;

void restock(int shelves)
{
    void countShelf(int shelf) { sink += getppid() + shelf; }

    foreach (shelf; 0 .. shelves)
        countShelf(shelf);
}

void restock(string name) { sink += getppid() + cast(int) name.length; }

void weigh(T)(T load) { sink += getppid() + cast(int) load; }

extern (C) void bound() { sink += getppid() + 1; }

struct Cart(T)
{
    T items;

    this(T first) { items = first + getppid(); }
    void add() { items += getppid(); }
    T total() const { return items + getppid(); }
}

int main()
{
    foreach (round; 0 .. 100)
    {
        auto cart = Cart!long(round);
        cart.add();
        sink += cart.total();
        restock(2);
        restock("tea");
        weigh(round);
        weigh(0.5);
        bound();
    }
    return 0;
}
