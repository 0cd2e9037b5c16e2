/* A program's code: the files that it is in, where each process has them, and what is known of
 * each address that has been seen. */
#pragma once

#include "linux/space.h"
#include "sample/events/record.h"
#include "sample/profile/tables.h"
#include "sample/sample.h"

/* A bit for each region of the request. */
typedef uint64_t region_set;

struct object {
    struct image *image; /* NULL if it is unreadable, or made at run time */
    uint32_t index;      /* in the profile */
    bool is_executable;
    struct map places; /* by address */
    struct map flows;  /* by entry, of the bodies whose frames had to be worked out */
    struct jit *jit;   /* for the code that one process makes */

    region_set searched, found;
    struct region_code *regions; /* by region */
};

/* One address of an object. That of a caller is the last byte of its call. */
struct place {
    struct object *object;
    uint64_t address;
    const struct body *body; /* the out-of-line one, or NULL */
    ARRAY(uint32_t) frames;  /* the outermost first */
    bool ends_stack;         /* though no unwind entry says so */
    region_set open, called; /* the regions that it is in, and that its call enters */
    bool calls_by_name;      /* which the loader may first have to bind */

    /* These two are worked out on demand. */
    bool has_unwinding, has_depths;
    struct unwinding *unwinding;
    struct stack_depths depths;
};

struct area {
    struct address_range range;
    uint32_t name; /* a mapping of the profile */
    bool is_code;
    struct object *object; /* NULL for code that is made at run time */
    uint64_t bias;
};

/* One process's memory. */
struct layout {
    pid_t pid;
    bool is_attached;         /* the process is older than the profile */
    ARRAY(struct area) areas; /* by address */
    struct object *executable, *made_code;
};

struct code {
    const struct sample_request *request;
    struct tables *tables;
    struct held_files *held;
    struct image_cache image_cache;
    struct image *vdso;
    ARRAY(struct object *) objects;
    struct map objects_by_file;

    region_set found;
    struct error why_unusable; /* the first region that is there, but cannot be used */
};

/* ---- memory_layout.c ---- */

/* Of a PERF_RECORD_MMAP2, in which the name stays. */
struct mapping layout_mapping_of(const struct record *record);
/* In hex, or NULL if the record has none. The caller frees it. */
char *layout_build_id_of(const struct record *record);
bool layout_is_file(const struct mapping *mapping);
/* `build_id` may be NULL. The first file whose code is added is the executable. */
void layout_add(struct code *code, struct layout *layout, pid_t tid, const struct mapping *mapping,
                const char *build_id);
void layout_add_record(struct code *code, struct layout *layout, const struct record *record);
/* From /proc, for a process that is already running. */
bool layout_read(struct code *code, struct layout *layout, pid_t tid, struct error *err);
void layout_fork(const struct layout *parent, struct layout *child);
/* At an exec, or at the end. */
void layout_clear(struct code *code, struct layout *layout);
/* The mapping that data at the address is in. */
uint32_t layout_mapping_at(struct code *code, const struct layout *layout, uint64_t address);
/* NULL if no code is mapped there. */
struct place *layout_place_at(struct code *code, struct layout *layout, uint64_t address);

/* ---- objects.c ---- */

/* The same for all mappings of one file. */
uint64_t object_key(const struct mapping *mapping, const char *build_id);
/* It is of no file, or of the kind in which programs make code. */
bool object_may_be_made_code(const struct mapping *mapping);
/* NULL if the mapping is of code that is made at run time. */
struct object *object_of_mapping(struct code *code, pid_t tid, const struct mapping *mapping,
                                 const char *build_id);
struct object *object_of_made_code(struct code *code, pid_t pid);
struct place *object_place(struct code *code, struct object *object, uint64_t address);
void code_free(struct code *code);

/* ---- jit.c ---- Names from /tmp/perf-PID.map. */

/* Where the process keeps that file. NULL if it is gone, or closed to us. */
struct jit *jit_of_process(pid_t pid);
/* For want of that: in our own /tmp. */
struct jit *jit_guess(pid_t pid) __attribute__((returns_nonnull));
/* Renames the frames of `layout->made_code`, and frees its `jit`. */
void jit_finish(struct tables *tables, const struct layout *layout);
/* Takes NULL. */
void jit_free(struct jit *jit);

/* ---- held_files.c ---- What names will need, opened while the process is still there. */

struct held_files *held_new(void) __attribute__((returns_nonnull));
/* From any thread. */
void held_preview(struct held_files *held, const struct record *record);
/* What image_cache_hold gave, or -1. The caller closes it. */
int held_take_file(struct held_files *held, uint64_t key);
/* It need not be held again. */
void held_settle_file(struct held_files *held, uint64_t key);
/* NULL if none is held. */
struct jit *held_take_jit(struct held_files *held, pid_t pid);
void held_free(struct held_files *held);

/* ---- region_filter.c ---- Which addresses are inside the regions. */

/* Refuses, before anything runs, a region that is missing from this program or cannot be used. */
bool filter_check_program(const struct sample_request *request, const char *path,
                          struct error *err);
/* Looks for the regions that the layout's executable lacks. */
void filter_search(struct code *code, const struct layout *layout, struct object *object);
void filter_mark(const struct code *code, struct place *place);
/* False, with the nearest names, if some region has not been found. */
bool filter_check_found(const struct code *code, struct error *err);
void filter_free(const struct code *code, struct object *object);
