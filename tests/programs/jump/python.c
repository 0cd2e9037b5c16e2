/* CPython with its interpreter in libpython, which a distribution's python3 may have linked in. */
int Py_BytesMain(int argc, char **argv);

int main(int argc, char **argv)
{
    return Py_BytesMain(argc, argv);
}
