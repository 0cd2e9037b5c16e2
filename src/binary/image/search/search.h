/* One query, while it is being answered. find.c places code under names, and the files after it
 * look for what that may have got wrong. */
#pragma once

#include "binary/image/bodies/bodies.h"

/* A function that matched, by one of its symbols or by its DIE. */
struct match {
    struct symbol *symbol;
    struct function *function;
    const struct names *names; /* that the DIE matched under */
    bool is_async;             /* they are those of the async fn whose body it is */
};

struct search {
    struct image *image;
    struct matcher matcher;
    bool is_indexed;
    enum fit best;
    ARRAY(struct match) matches;     /* those that fit best so far */
    ARRAY(struct symbol *) admitted; /* those that spell the query's key, whether or not they fit */
    ARRAY(struct function *) bare;   /* those whose scopes are not known */
    struct map taken;                /* entries and functions that are in `found` */
    const char *unread_symbol;       /* one that may be a match, though it cannot be read */
    body_list found;
    struct findings *findings;
};

/* ---- find.c ---- */

void search_consider(struct search *search, enum fit fit, struct match match);
/* Takes over `reason`. With no name it is about every function that is found. */
void search_doubt(struct search *search, const char *name, char *reason);

/* ---- name_index.c ---- */

typedef ARRAY(uint32_t) index_list;

/* Counts a search, and says whether the two below are to be used for it. */
bool name_index_serves(struct image *image, const struct matcher *matcher);
/* Each appends, in order, the indexes of at least those that can match a query with that key. */
void name_index_symbols(struct image *image, const char *key, index_list *out);
void name_index_functions(struct debug_info *info, const char *key, index_list *out);

/* ---- async_fn.c ---- */

bool function_is_async(const struct function *function);
/* Each tries the name of the async fn whose body this is, if it is one. */
void async_fn_match_function(struct search *search, struct function *function);
void async_fn_match_symbol(struct search *search, struct symbol *symbol);

/* ---- bare_names.c ---- */

/* Whether a symbol that has matched lies in a unit whose DWARF has no scopes. */
bool bare_names_are_likely(struct search *search);
/* Sets a function aside for bare_names_match, if its scopes are not known. */
bool bare_names_take(struct search *search, struct function *function);
void bare_names_match(struct search *search);
void doubt_bare_names(struct search *search);

/* ---- folded.c, folded_callers.c, folded_sites.c ---- */

bool function_is_named(const struct function *function, const char *name);
/* The function whose DIE has the code at `entry`, or NULL. */
const struct function *compiled_at(struct image *image, uint64_t entry);
/* A symbol at `entry` that is another function's than the first there, or NULL. */
struct symbol *first_folded_with(struct image *image, uint64_t entry, bool of_other_name);
void doubt_folded(struct search *search);
/* Adds the body to the findings' shared ones if it can. `matched` has the symbols that are meant.
 */
bool tell_callers_apart(struct search *search, const struct map *matched, const struct body *body);
void doubt_sites_in_folded(struct search *search);

/* ---- unplaced.c, also_in_libraries.c ---- */

void doubt_unplaced(struct search *search);
void list_also_in_libraries(struct search *search);
