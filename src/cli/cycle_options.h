/* The command line of `fnstat cycle`. */
#pragma once

#include "compare/comparison.h"
#include "compare/cycle.h"
#include "count_options.h"
#include "shell_words.h"

struct cycle_options {
    struct options counting; /* first, for options_flag */
    text_list other_command;
    text_list metrics; /* no two the same */
    bool markdown, json;

    /* As far as the options alone decide them. */
    struct cycle_request request;
    struct compare_options gate;
};

/* Fills zeroed options, and refuses those that contradict each other. Free them on failure too. */
bool cycle_options_parse(int argc, char **argv, struct cycle_options *options, struct error *err);
void cycle_options_free(struct cycle_options *options);
/* Returns the status to exit with. */
int cycle_options_show_help(void);
