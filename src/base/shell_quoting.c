/* Command lines that a shell reads back as the same words, and that are safe to show. */
#include "base/base.h"

#include <string.h>

static const char plain_characters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                       "0123456789_-+=.,/:@%";

/* $'...' is not in every sh, but nothing else keeps control characters off the terminal. */
static void write_escaped(const char *word, FILE *out)
{
    fputs("$'", out);
    for (const unsigned char *at = (const unsigned char *)word; *at; at++) {
        if (*at == '\n')
            fputs("\\n", out);
        else if (*at < ' ' || *at > '~')
            fprintf(out, "\\%03o", *at);
        else
            fprintf(out, *at == '\\' || *at == '\'' ? "\\%c" : "%c", *at);
    }
    fputc('\'', out);
}

static void write_quoted(const char *word, FILE *out)
{
    fputc('\'', out);
    for (; *word; word++) {
        if (*word == '\'')
            fputs("'\\'", out);
        fputc(*word, out);
    }
    fputc('\'', out);
}

static void write_word(const char *word, FILE *out)
{
    if (!text_is_printable(word))
        write_escaped(word, out);
    else if (!*word || word[strspn(word, plain_characters)])
        write_quoted(word, out);
    else
        fputs(word, out);
}

char *text_for_shell(char *const *words, size_t count)
{
    char *line = NULL;
    size_t size = 0;
    FILE *out = text_stream(&line, &size);

    for (size_t i = 0; i < count; i++) {
        fputs(i ? " " : "", out);
        write_word(words[i], out);
    }
    text_stream_close(out);
    return line;
}
