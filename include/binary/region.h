/* Regions: what the user typed and an image in, probes out. It touches no process. */
#pragma once

#include "base/base.h"
#include "binary/flow.h"
#include "binary/image.h"
#include "binary/probe_action.h"

enum { REGION_LONGEST_TEXT = 16384 };

struct region;

struct region_options {
    const char *range_delimiter; /* NULL means "-" */
    bool exclude_clones;
    bool match_substrings; /* as perforator does: any substring that matches one function */
};

struct region *region_parse(const char *text, const struct region_options *options,
                            struct error *err);
/* --all: a glob over the out-of-line functions of `object`, or of an executable if that is NULL. */
struct region *region_of_all(const char *object, const struct region_options *options)
    __attribute__((returns_nonnull));
/* --exclude: takes the functions that match out of a glob. Fails if `pattern` is no name or glob.
 */
bool region_exclude(struct region *region, const char *pattern, struct error *err);
void region_free(struct region *region);

const char *region_text(const struct region *region);
/* The OBJECT of OBJECT:NAME, or NULL. */
const char *region_object(const struct region *region);
/* Whether it can mean the vDSO's functions, which are second copies that libc's call. */
bool region_asks_for_vdso(const struct region *region);
/* False if the region names another object, or can only mean the executable and this is not it. */
bool region_may_be_in(const struct region *region, const struct image *image, bool is_executable);
/* A glob has a row for each function that it finds; any other region has one row. */
bool region_is_glob(const struct region *region);

/* When a probe fires, in relation to the instruction at its address. */
enum probe_moment {
    PROBE_BEFORE,
    PROBE_AFTER, /* it has run and falls through; never on a call, return or jump */
    PROBE_TAKEN, /* it is a direct jump, branch or call, and is taken */
    PROBE_MOMENTS,
};

struct probe {
    uint64_t address; /* in the image; always the start of an instruction */
    enum probe_moment moment;
    struct probe_action action;  /* `region` indexes the plan's rows; `piece` is unique in it */
    struct value_location frame; /* the activation's frame address at that moment */
    uint32_t nesting;            /* of pieces that open at one point, the lowest is outermost */
    /* The activation may end at a return that has no probe, as after a tail call. So the engine
     * must catch control at the return address, which lies just below the frame address. */
    bool watch_return;
    bool has_no_red_zone; /* nothing is kept in it there, and the function writes there itself */
};

/* What stands for one call in the source. */
enum call_counting {
    COUNT_ENTRIES,
    COUNT_OUTERMOST,   /* an entry while no call is open, as some bodies pass theirs on to others */
    COUNT_POLLS,       /* an async fn's first poll, or the nearest thing that can be seen */
    COUNT_RESUMPTIONS, /* for want of the code that starts the coroutine */
};

struct region_row {
    char *name;
    char *doubt;           /* why `calls` is only an estimate, or NULL */
    bool doubts_events;    /* it is a reason for the events too */
    bool is_resumed;       /* a coroutine: its resumptions do not say which call they belong to */
    bool lacks_debug_data; /* for some body, so that it may be inlined where that cannot be seen */
    enum call_counting counting;
};

/* An ifunc: the engine learns what the resolver returns, and passes it to region_plan_function. */
struct region_resolver {
    uint64_t address;
    uint32_t row;
    enum call_counting counting;
};

/* Starts zeroed. */
struct region_plan {
    ARRAY(struct region_row) rows;
    ARRAY(struct probe) probes;
    ARRAY(struct region_resolver) resolvers;
    uint32_t piece_count;
    struct map also_in_libraries; /* bodies, by the hash of their names; see struct findings */

    /* For sampling, which has only a stack to go by. */
    body_list bodies;        /* of a name or glob */
    body_list shared_bodies; /* of those, the ones that only their callers tell apart */
    address_ranges open_at;  /* the instructions at which a range within one function may be open */
    bool may_be_closed_there;
};

/* Fills an empty plan, which has no rows if the region is not in this image. Fails if the region
 * is there but wrong: an ambiguous name, or an address at which no instruction starts.
 * It says its own notes, such as that a line was moved. */
bool region_resolve(const struct region *region, struct image *image, struct region_plan *plan,
                    struct error *err);
/* The same in a library, for a region that is in the executable too, with this plan there. The
 * executable's functions hide the library's, unless they are the same functions. */
bool region_resolve_beside(const struct region *region, struct image *library,
                           const struct region_plan *of_executable, struct region_plan *plan,
                           struct error *err);
/* Whether a name that fits a library's function only without its leading scopes may rather mean one
 * that the executable has inlined, with no debug data to show it. */
bool region_may_be_hidden(const struct region *region, const struct region_plan *of_library,
                          struct image *executable);
/* A library that defines the same symbols as another and looks symbols up, as a sanitizer's runtime
 * does, passes its calls on to that one. This keeps the other's plan from counting them again. */
void region_allow_for_interposer(struct region_plan *plan, struct image *other);
/* Adds the probes of the out-of-line function that starts at `entry`, for `row`. */
bool region_plan_function(struct image *image, uint64_t entry, uint32_t row,
                          struct region_plan *plan, struct error *err);
void region_plan_free(struct region_plan *plan);

/* Words the error for a region that is in none of `images`, with the nearest names. The first
 * image is the executable. */
void region_explain_missing(const struct region *region, struct image *const *images, size_t count,
                            struct error *err);
