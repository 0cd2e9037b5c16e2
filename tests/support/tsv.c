#include "tsv.h"

const char *tsv_column(const char *tsv, const char *name)
{
    char *rest = keep(text_copy(tsv)), *header = strsep(&rest, "\n"), *cells = NULL;
    size_t width = 0, wanted = SIZE_MAX, size = 0;

    for (; header; width++)
        if (strcmp(strsep(&header, "\t"), name) == 0)
            wanted = width;
    if (wanted == SIZE_MAX)
        fail_msg("no column %s in:\n%s", name, tsv);

    FILE *out = text_stream(&cells, &size);
    for (size_t rows = 0; rest && *rest && *rest != '#'; rows++) {
        char *row = strsep(&rest, "\n");
        size_t count = 0;
        for (; row; count++) {
            const char *cell = strsep(&row, "\t");
            if (count == wanted)
                fprintf(out, "%s%s", rows ? " " : "", cell);
        }
        assert_int_equal(count, width);
    }
    text_stream_close(out);
    return keep(cells);
}

int build_cycle_work(void **state)
{
    (void)state;
    shell_ok("gcc -O1 -g -pthread -o work \"$TESTS\"/programs/cycle/work.c");
    return 0;
}
