#include "shell_words.h"

#include <stdlib.h>
#include <string.h>

#define CONTINUATION "\\\n"

static const char *skip_blanks(const char *at)
{
    for (at += strspn(at, " \t\n"); text_starts_with(at, CONTINUATION); at += strspn(at, " \t\n"))
        at += strlen(CONTINUATION);
    return at;
}

static bool escapes_next(const char *at, char quote)
{
    return *at == '\\' && at[1] && (!quote || (quote == '"' && strchr("$`\"\\\n", at[1])));
}

/* `word` has room for all of the text. Returns what follows the word, or NULL. */
static const char *read_word(const char *at, char *word, struct error *err)
{
    char quote = 0;

    for (; *at && (quote || !strchr(" \t\n", *at)); at++) {
        if (escapes_next(at, quote)) {
            if (*++at != '\n')
                *word++ = *at;
        } else if (quote ? *at == quote : *at == '\'' || *at == '"') {
            quote = quote ? 0 : *at;
        } else if (!quote && strchr("|&;<>()`", *at)) {
            error_set(err,
                      "%c needs a shell, and there is none: quote it, or start both commands with "
                      "sh -c",
                      *at);
            return NULL;
        } else {
            *word++ = *at;
        }
    }
    if (!quote)
        return at;
    error_set(err, "a %c is never closed", quote);
    return NULL;
}

bool shell_words_split(const char *line, text_list *words, struct error *err)
{
    for (const char *at = skip_blanks(line); *at && *at != '#'; at = skip_blanks(at)) {
        char *word = must_alloc(strlen(at) + 1, 1);

        at = read_word(at, word, err);
        array_push(words, text_copy(word));
        free(word);
        if (!at)
            return false;
    }
    if (!words->count)
        return error_set(err, "it names no command");
    array_push(words, NULL);
    return true;
}
