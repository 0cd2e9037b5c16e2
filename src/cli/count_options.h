/* The command line of the counting command. */
#pragma once

#include "count/tracer.h"
#include "flags.h"
#include "output/count_table.h"

/* Words are borrowed from argv. */
struct options {
    operand_list command;
    word_list regions;     /* no two the same */
    word_list all_objects; /* of each --all, likewise; NULL for the executable */
    word_list excluded, groups;
    char *events; /* of every -e, joined; NULL for the defaults */
    const char *output_path, *trace_path, *list_type;
    bool summary, per_call, per_thread, tree, exact, json, verbose, version, help;

    /* As far as one option alone decides them. */
    struct region_options region;
    struct counter_request counters;
    struct tracer_request tracer;
    struct count_table_options report;
};

/* Starts from zeroed options, but for `report.as_perforator`. Free them on failure too. */
bool options_parse(int argc, char **argv, struct options *options, struct error *err);
/* Refuses options that contradict each other, and fills in what they imply. */
bool options_resolve(struct options *options, struct error *err);
void options_free(struct options *options);
/* Returns the status to exit with. */
int options_show_help(void);
/* For a command that takes the option too, and whose settings begin with `struct options`. */
struct flag options_flag(const char *name);

typedef ARRAY(struct region *) region_list;

/* Fills an empty list. Free it on failure too. */
bool options_make_regions(const struct options *options, region_list *regions, struct error *err);
void region_list_free(region_list *regions);
