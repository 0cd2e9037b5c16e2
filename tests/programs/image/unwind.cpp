// A frame that gcc realigns through a second register, and a call that has a landing pad.
extern "C" {

__attribute__((noipa)) void use(void *memory, void *more)
{
    if (memory == more)
        throw 1;
}

int realigned(int size, int, int, int, int, int, int on_stack)
{
    alignas(64) char fixed[64];
    use(fixed, __builtin_alloca(size));
    return fixed[0] + on_stack;
}

int guarded(void *memory)
{
    try {
        use(memory, nullptr);
    } catch (...) {
        return 1;
    }
    return 0;
}
}

int main()
{
}
