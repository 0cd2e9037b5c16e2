/* Coroutines that main calls 10 times each. What main does between resumptions is not theirs. */
#include "event.h"

#include <coroutine>
#include <thread>

struct Task {
    struct promise_type {
        /* Resumes the coroutine that awaits this one, by symmetric transfer. */
        struct Return {
            bool await_ready() noexcept
            {
                return false;
            }
            std::coroutine_handle<> await_suspend(std::coroutine_handle<promise_type> own) noexcept
            {
                return own.promise().awaiter;
            }
            void await_resume() noexcept
            {
            }
        };

        std::coroutine_handle<> awaiter = std::noop_coroutine();
        Task get_return_object()
        {
            return {std::coroutine_handle<promise_type>::from_promise(*this)};
        }
        std::suspend_always initial_suspend()
        {
            return {};
        }
        Return final_suspend() noexcept
        {
            return {};
        }
        std::suspend_always yield_value(int)
        {
            return {};
        }
        void return_void()
        {
        }
        void unhandled_exception()
        {
            throw;
        }
    };

    std::coroutine_handle<promise_type> handle;
    ~Task()
    {
        handle.destroy();
    }
    bool await_ready()
    {
        return false;
    }
    std::coroutine_handle<> await_suspend(std::coroutine_handle<> awaiter)
    {
        handle.promise().awaiter = awaiter;
        return handle;
    }
    void await_resume()
    {
    }
};

struct Guard {
    ~Guard()
    {
        EVENTS(1);
    }
};

volatile int four = 4, ten = 10;

OPAQUE Task produce(int count)
{
    for (int i = 0; i < count; i++) {
        EVENTS(1);
        co_yield i;
    }
}

static Task inlined(int count)
{
    for (int i = 0; i < count; i++) {
        EVENTS(1);
        co_yield i;
    }
}

namespace shop
{
struct Shelf {
    template <class Count> OPAQUE Task list(Count count)
    {
        co_yield 0;
        EVENTS(count);
    }
};
} // namespace shop

OPAQUE Task child()
{
    EVENTS(7);
    co_return;
}

OPAQUE Task parent()
{
    EVENTS(1);
    co_await child();
    EVENTS(2);
}

OPAQUE Task abandoned()
{
    Guard guard;
    co_yield 0;
    EVENTS(100);
}

INLINED void finish(Task &&task)
{
    for (task.handle.resume(); !task.handle.done(); task.handle.resume())
        EVENTS(10);
}

OPAQUE Task moved()
{
    EVENTS(1);
    co_yield 0;
    EVENTS(2);
}

OPAQUE Task throws()
{
    EVENTS(1);
    throw 0;
    co_return;
}

OPAQUE Task nested(int depth)
{
    EVENTS(1);
    if (depth)
        co_await nested(depth - 1);
}

int main()
{
    for (int i = 0; i < ten; i++) {
        finish(produce(four));
        finish(inlined(four));
        finish(shop::Shelf().list(3));
        finish(parent());
        abandoned().handle.resume();
        finish(nested(2));

        Task task = moved();
        task.handle.resume();
        std::thread([&] { task.handle.resume(); }).join();
        try {
            finish(throws());
        } catch (int) {
            EVENTS(10);
        }
    }
}
