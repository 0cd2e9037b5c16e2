/* Command lines, read by a table that --help prints too. */
#ifndef FNSTAT_CLI_FLAGS_H
#define FNSTAT_CLI_FLAGS_H

#include "base/base.h"
#include "linux/tracee.h"

typedef ARRAY(const char *) word_list;
/* The words that are no options, borrowed from argv. It is empty, or ends with NULL. */
typedef ARRAY(char *) operand_list;

struct flag {
    char letter; /* or 0 */
    const char *name;
    const char *value; /* what --help calls it; NULL if it takes none */
    const char *help;
    size_t offset; /* in the settings, of the bool or the text to set, unless there is `take` */
    bool (*take)(void *settings, const char *text, struct error *err);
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
void flags_print(const struct flag_table *table, FILE *out);
/* The same on standard output, between two texts. Returns the status to exit with. */
int flags_show_help(const struct flag_table *table, const char *before, const char *after);

/* ---- Options that several commands have ---- */

/* Leaves out one that is there already. */
bool add_region_text(word_list *regions, const char *text, size_t most, struct error *err);
/* Likewise. */
bool parse_pid_option(const char *text, tid_list *pids, struct error *err);
bool parse_duration_option(const char *text, uint64_t *ns, struct error *err);

#endif
