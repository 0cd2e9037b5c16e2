/* A command that is given as one argument. */
#pragma once

#include "base/base.h"

/* Splits as sh does, by blanks, quotes and backslashes, and expands nothing. Fails on an open
 * quotation, and on an operator, which only a shell could act on. The list ends with NULL; free it
 * on failure too. */
bool shell_words_split(const char *line, text_list *words, struct error *err);
