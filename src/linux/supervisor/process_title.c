/* The worker's command line. A signal that reaches the worker is taken to have reached the program
 * too, so `pkill -f` must match both or neither. */
#include "private.h"

#include <string.h>

static char *start, *end; /* of the arguments, where the kernel shows them from */
static text_list copies;

void supervisor_copy_arguments(int argc, char **argv)
{
    start = end = argv[0];
    for (int i = 0; i < argc && argv[i] == end; i++) {
        end += strlen(argv[i]) + 1;
        argv[i] = text_copy(argv[i]);
        array_push(&copies, argv[i]);
    }
}

static char *append(char *at, const char *word)
{
    size_t length = strnlen(word, (size_t)(end - at));

    if (at + length == end)
        return at;
    memcpy(at, word, length + 1);
    return at + length + 1;
}

void process_title_set(char *const *command)
{
    if (start == end)
        return;
    memset(start, 0, (size_t)(end - start));

    char *at = append(start, "fn-tracer");
    for (char *const *word = command; word && *word; word++)
        at = append(at, *word);
}
