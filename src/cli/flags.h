/* Command lines, read by a table that --help prints too. */
#pragma once

#include "base/base.h"
#include "linux/tracee.h"

typedef ARRAY(const char *) word_list;
/* The words that are no options, borrowed from argv. It is empty, or ends with NULL. */
typedef ARRAY(char *) operand_list;

/* What an option sets. */
enum flag_kind {
    FLAG_PLAIN,    /* a bool, or if it has a value a `const char *`; or whatever `take` makes */
    FLAG_NUMBER,   /* a uint64_t, from `least` to `most` */
    FLAG_DURATION, /* a uint64_t of nanoseconds, above zero */
    FLAG_WORDS,    /* a word_list, to which each value is added */
    FLAG_REGIONS,  /* the same without repeats, up to `most` */
    FLAG_PIDS,     /* a tid_list without repeats */
};

#define FLAG_RANGE(from, to) .kind = FLAG_NUMBER, .least = (from), .most = (to)

struct flag {
    char letter; /* or 0 */
    const char *name;
    const char *value; /* what --help calls it; NULL if it takes none */
    const char *help;
    size_t offset; /* of the member that it sets; without one, `take` gets all the settings */
    enum flag_kind kind;
    uint64_t least, most;
    bool (*take)(void *member, const char *text, struct error *err);
    const char *heading;    /* of the section that starts here */
    bool value_is_optional; /* then it must follow an equals sign */
};

struct flag_table {
    const char *command; /* as messages name it: "fnstat run" */
    const struct flag *flags;
    size_t count;
};

struct flag_parser {
    const struct flag_table *table;
    void *settings;
    operand_list *operands;
    bool takes_files;          /* not a command, so options may follow them */
    const bool *as_perforator; /* may be NULL; an option may set it */
};

bool flags_parse(const struct flag_parser *parser, int argc, char **argv, struct error *err);
/* Prints the options on standard output, between two texts. Returns the status to exit with. */
int flags_show_help(const struct flag_table *table, const char *before, const char *after);
