/* The lines of a table. A comparison may have a million cells, so the stream is not locked. */
#include "base/base.h"

static void repeat(char character, size_t count, FILE *out)
{
    while (count-- > 0)
        putc_unlocked(character, out);
}

void border_rule(const size_t *widths, size_t column_count, FILE *out)
{
    for (size_t column = 0; column < column_count; column++) {
        putc_unlocked('+', out);
        repeat('-', widths[column] + 2, out);
    }
    fputs_unlocked("+\n", out);
}

void border_begin_cell(struct border_cell cell, FILE *out)
{
    putc_unlocked('|', out);
    repeat(' ', 1 + (cell.is_right_aligned ? cell.padding : 0), out);
}

void border_end_cell(struct border_cell cell, FILE *out)
{
    repeat(' ', 1 + (cell.is_right_aligned ? 0 : cell.padding), out);
    if (cell.is_last)
        fputs_unlocked("|\n", out);
}
