// Boost.Context. produce() makes 2 events for each of its 50 values, and consume() 3 between them.
// abandon() makes 1, and is unwound when its fiber is destroyed.
#include "event.h"
#include <boost/context/fiber.hpp>

using boost::context::fiber;

OPAQUE void produce(fiber &consumer)
{
    for (int i = 0; i < 50; i++) {
        EVENTS(2);
        consumer = std::move(consumer).resume();
    }
}

OPAQUE void abandon(fiber &consumer)
{
    EVENTS(1);
    consumer = std::move(consumer).resume();
    EVENTS(1000);
}

OPAQUE void consume()
{
    fiber unfinished([](fiber &&consumer) { abandon(consumer); return std::move(consumer); });
    fiber producer([](fiber &&consumer) { produce(consumer); return std::move(consumer); });

    unfinished = std::move(unfinished).resume();
    while ((producer = std::move(producer).resume()))
        EVENTS(3);
}

int main()
{
    for (int i = 0; i < 10; i++) {
        consume();
        EVENTS(5);
    }
}
