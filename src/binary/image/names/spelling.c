/* The demangler, DWARF and people each write C++ types in their own way. */
#include "names.h"

#include <stdlib.h>
#include <string.h>

enum { DEEPEST_CONST = 64 };

/* Longer spellings come before those that they start with. */
static const struct {
    const char *written, *usual;
} spellings[] = {
    {"long long unsigned int", "unsigned long long"},
    {"long unsigned int", "unsigned long"},
    {"short unsigned int", "unsigned short"},
    {"long long int", "long long"},
    {"long int", "long"},
    {"short int", "short"},
    {"__int128 unsigned", "unsigned __int128"},
    {"std::size_t", "unsigned long"},
    {"size_t", "unsigned long"},
    {"std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >",
     "std::string"},
    {"std::__cxx11::", "std::"},
    {"(void)", "()"},
    {"[abi:cxx11]", ""},
};

const char *spelling_of_base_type(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if (strcmp(name, spellings[i].written) == 0)
            return spellings[i].usual;
    return name;
}

static bool has_at(const char *text, size_t at, const char *words)
{
    size_t length = strlen(words);

    return strncmp(text + at, words, length) == 0 &&
           !(at && is_word_letter(text[at - 1]) && is_word_letter(*words)) &&
           !(is_word_letter(words[length - 1]) && is_word_letter(text[at + length]));
}

struct writer {
    ARRAY(char) text;
    size_t depth;
    bool const_waits[DEEPEST_CONST]; /* at each depth of brackets: `const` came before its type */
};

static void write_words(struct writer *writer, const char *words)
{
    for (; *words; words++)
        if (*words != ' ')
            array_push(&writer->text, *words);
}

static void end_type(struct writer *writer)
{
    if (writer->const_waits[writer->depth])
        write_words(writer, "const");
    writer->const_waits[writer->depth] = false;
}

static void write_letter(struct writer *writer, char letter)
{
    if (strchr("*&,)>", letter))
        end_type(writer);
    if ((letter == '(' || letter == '<') && writer->depth + 1 < DEEPEST_CONST)
        writer->depth++;
    if ((letter == ')' || letter == '>') && writer->depth)
        writer->depth--;
    write_words(writer, (char[]){letter, '\0'});
}

/* Writes what stands at `at` in the usual way, and returns how much of `text` that was. */
static size_t write_next(struct writer *writer, const char *text, size_t at)
{
    bool starts_type =
        !writer->text.count || strchr("(<,", writer->text.items[writer->text.count - 1]);

    if (starts_type && has_at(text, at, "const")) {
        writer->const_waits[writer->depth] = true;
        return strlen("const");
    }
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        if (has_at(text, at, spellings[i].written)) {
            write_words(writer, spellings[i].usual);
            return strlen(spellings[i].written);
        }
    }
    write_letter(writer, text[at]);
    return 1;
}

static char *usual_spelling(struct slice types)
{
    char *text = text_copy_part(types.text, types.length);
    struct writer writer = {0};

    for (size_t at = 0; text[at];)
        at += write_next(&writer, text, at);
    end_type(&writer);
    array_push(&writer.text, '\0');
    free(text);
    return writer.text.items;
}

bool spelt_alike(struct slice a, struct slice b)
{
    if (slices_equal(a, b))
        return true;

    char *usual_a = usual_spelling(a), *usual_b = usual_spelling(b);
    bool alike = strcmp(usual_a, usual_b) == 0;
    free(usual_a);
    free(usual_b);
    return alike;
}
