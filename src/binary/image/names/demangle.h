/* The demanglers, within bounds. Each gives a signature without its return type, which the caller
 * frees, or NULL if it cannot read the symbol. */
#pragma once

#include <stdbool.h>

/* A demangler works on the stack, in proportion to the symbol's length. And back references let a
 * short symbol stand for gigabytes of text. Past either limit a name stays mangled. */
enum { LONGEST_MANGLED = 8192, LONGEST_READABLE = 1 << 16 };

char *demangle_cxx(const char *symbol);
char *demangle_rust(const char *symbol);
char *demangle_d(const char *symbol);
/* Without its parameters, a name can be read though they are in a form that is newer than LLVM. */
char *demangle_cxx_by_llvm(const char *symbol, bool with_parameters);
