/* What every module needs: errors, memory, arrays, maps, text, messages, time and files. */
#pragma once

#include <sched.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/time.h>
#include <time.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

enum { MEMORY_PAGE = 4096 }; /* in bytes */

/* How far a number can be trusted. */
enum certainty { VALUE_MEASURED, VALUE_ESTIMATED, VALUE_MISSING };

/* ---- Errors ---- */

enum { STATUS_FAILED = 125, STATUS_CANNOT_RUN = 126, STATUS_NOT_FOUND = 127 };

/* What callers tell apart, besides errno. No code looks at an error's text. */
enum error_kind {
    ERROR_NONE, /* it is still zeroed */
    ERROR_OTHER,
    ERROR_WRITE, /* the `subject`, an output, cannot be written */
};

/* Names the thing, the cause and, where there is one, the remedy. */
struct error {
    char text[1024];
    enum error_kind kind;
    const void *subject; /* only for comparing */
    int number;          /* errno, or 0 */
    int status;          /* what fnstat exits with: STATUS_FAILED unless changed afterwards */
};

/* All three return false, so that `return error_set(...)` reports a failure. */
bool error_set(struct error *err, const char *format, ...) PRINTF_LIKE(2);
/* Appends ": " and the text of errno. */
bool error_from_errno(struct error *err, const char *format, ...) PRINTF_LIKE(2);
bool error_append(struct error *err, const char *format, ...) PRINTF_LIKE(2);
/* Whether both tell of one output's failure, as a flush and the later commit do. */
bool error_repeats(const struct error *err, const struct error *earlier);
/* Whether it says that we have run out of descriptors or memory. */
bool errno_is_shortage(int number);

/* ---- Memory ----
 * These never return NULL. When memory runs out they draw on the reserve. Without one they say so
 * and exit, and on the way the supervisor frees the program of its probes. */

#define MEMORY_RUN_OUT "out of memory; see whether `ulimit -v` limits it"

/* `release` gives memory back, or returns false if it has none left. */
void memory_set_reserve(bool (*release)(void));
/* True once the reserve has been drawn on. What is left of it is not for anything large. */
bool memory_is_short(void);
void memory_run_out(void) __attribute__((noreturn));
void *must_alloc(size_t count, size_t size) __attribute__((returns_nonnull)); /* zeroed */
void *must_resize(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
void *must_copy(const void *memory, size_t count, size_t size) __attribute__((returns_nonnull));

/* ---- Arrays ---- A zeroed array is empty. Pushing may move the items. */

#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        __typeof__(type) *items;                                                                   \
        size_t count, capacity;                                                                    \
    }

/* Returns `items` with room for one more than `count`. */
void *array_make_room(void *items, size_t count, size_t *capacity, size_t item_size)
    __attribute__((returns_nonnull));

#define array_push(array, ...)                                                                     \
    do {                                                                                           \
        __typeof__(*(array)->items) pushed_item = __VA_ARGS__;                                     \
        (array)->items = array_make_room((array)->items, (array)->count, &(array)->capacity,       \
                                         sizeof(__typeof__(pushed_item)));                         \
        (array)->items[(array)->count++] = pushed_item;                                            \
    } while (0)

/* `item` points at each element in turn. */
/* NOLINTBEGIN(bugprone-macro-parentheses): __auto_type takes only a plain name. */
#define array_each(item, array)                                                                    \
    for (__auto_type item = (array)->items; (item) && (item) < (array)->items + (array)->count;    \
         (item)++)
/* NOLINTEND(bugprone-macro-parentheses) */

#define array_sort(array, compare)                                                                 \
    ((array)->count > 1                                                                            \
         ? qsort((array)->items, (array)->count, sizeof(__typeof__(*(array)->items)), compare)     \
         : (void)0)

#define array_free(array)                                                                          \
    (free((array)->items), (array)->items = NULL, (array)->count = (array)->capacity = 0)

/* -1, 0 or 1, for qsort. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* ---- Maps ---- From a number to a pointer other than NULL. A zeroed map is empty. */

struct map_entry {
    uint64_t key;
    void *value;
};

struct map {
    struct map_entry *entries;
    size_t count, capacity;
};

void *map_get(const struct map *map, uint64_t key);
void map_put(struct map *map, uint64_t key, void *value);
/* Returns the value that was there, or NULL. */
void *map_remove(struct map *map, uint64_t key);
/* Does not free the values. */
void map_free(struct map *map);
struct map_entry *map_next(const struct map *map, struct map_entry *after);

/* The map must not change during the loop. */
#define map_each(entry, map)                                                                       \
    for (struct map_entry * (entry) = map_next(map, NULL); entry; (entry) = map_next(map, entry))

/* A map may hold indexes instead of pointers. */
#define NO_INDEX UINT32_MAX

static inline uint32_t map_get_index(const struct map *map, uint64_t key)
{
    return (uint32_t)((uintptr_t)map_get(map, key) - 1);
}

static inline void map_put_index(struct map *map, uint64_t key, size_t index)
{
    map_put(map, key, (void *)(index + 1)); /* NOLINT(performance-no-int-to-ptr): never followed */
}

/* A key that is new gets `next`, where the caller then appends its item. */
uint32_t map_index_for(struct map *map, uint64_t key, size_t next);

static inline uint64_t key_pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

/* ---- Sums ---- One for each key. Zeroed, there are none. */

struct sum {
    uint64_t key, amount;
};

struct sums {
    ARRAY(struct sum) rows; /* as their keys first came */
    struct map places;
};

/* Returns the index of the key's row. */
size_t sums_add(struct sums *sums, uint64_t key, uint64_t amount);
/* Sorts the rows largest first, and ties by key. Nothing can be added afterwards. */
void sums_rank(struct sums *sums);
void sums_free(struct sums *sums);

/* ---- Text ---- The caller frees each string that is returned as `char *`. */

char *text_copy(const char *text) __attribute__((returns_nonnull));
/* At most its first `length` bytes. */
char *text_copy_part(const char *text, size_t length) __attribute__((returns_nonnull));
char *text_format(const char *format, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull));
char *text_vformat(const char *format, va_list args)
    __attribute__((format(printf, 1, 0), returns_nonnull));
/* Replaces `*text`, which may be NULL, by a longer one. It copies all, so it is for short lists. */
void text_append(char **text, const char *format, ...) PRINTF_LIKE(2);
/* Up to 20 digits and a NUL, several times as fast as printf. Returns where the NUL is. */
char *text_put_number(char *at, uint64_t number);
char *text_hex(const uint8_t *bytes, size_t size) __attribute__((returns_nonnull));
#define BYTE_ORDER_MARK "\xef\xbb\xbf" /* in UTF-8 */
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
/* What follows the last slash. */
const char *text_file_name(const char *path);
/* The value of the first line "NAME: VALUE", as in /proc, without the blanks before it. NULL if
 * there is none, or if `text` is NULL. */
char *text_field(const char *text, const char *name);
uint64_t text_hash(const char *text);
/* Writes control characters and bytes that are not UTF-8 as \xNN, so that it is safe to show. */
char *text_printable(const char *text) __attribute__((returns_nonnull));
/* Whether that would leave it as it is. */
bool text_is_printable(const char *text);
/* The words as a shell would take them, in printable text. */
char *text_for_shell(char *const *words, size_t count) __attribute__((returns_nonnull));
/* Of printable text, in a terminal's columns. */
size_t text_width(const char *text);
/* How many bytes at the start of printable text fit in that many columns. */
size_t text_fitting(const char *text, size_t columns);
/* Printable, and at most that wide: templates' arguments go first, then the middle. */
char *text_shortened(const char *name, size_t columns) __attribute__((returns_nonnull));
/* A stream that builds a string, as open_memstream. Like the allocators, neither fails. */
FILE *text_stream(char **text, size_t *size) __attribute__((returns_nonnull));
void text_stream_close(FILE *stream);

/* It owns its strings. */
typedef ARRAY(char *) text_list;

void text_list_free(text_list *list);

typedef ARRAY(const char *) borrowed_texts;

/* The names' indexes in alphabetical order; equal names keep their order. The caller frees them. */
uint32_t *names_order(const borrowed_texts *names) __attribute__((returns_nonnull));
/* Numbers the distinct names in alphabetical order, and appends them to `distinct`. Returns each
 * name's number; the caller frees them. */
uint32_t *names_number(const borrowed_texts *names, borrowed_texts *distinct)
    __attribute__((returns_nonnull));

/* Keeps the few names that are closest to a misspelt one. Start with {.wanted = name}. */
struct nearest {
    const char *wanted;
    struct {
        char *name;
        size_t distance;
    } best[3];
};

void nearest_offer(struct nearest *nearest, const char *name);
/* Appends "; did you mean a, b or c?" and returns true if any name was close. Frees the names. */
bool nearest_suggest(struct nearest *nearest, struct error *err);
/* Both steps, for the names of a list. */
bool nearest_suggest_from(const text_list *names, const char *wanted, struct error *err);

/* ---- Numbers ---- Nothing before or after them, no sign, the same in any locale. */

/* Decimal digits that fit in 64 bits. */
bool parse_whole_number(const char *text, uint64_t *number);
/* Such as 500ms, 1.5s or 1m30s. A number alone is seconds. */
bool parse_duration(const char *text, uint64_t *ns);
/* Steps through one of the kernel's lists, such as "0-7,12". False at its end, and for NULL. */
bool parse_next_range(const char **at, uint64_t *first, uint64_t *last);
/* Such a list of CPUs, as far as a set has room. NULL is none. */
cpu_set_t parse_cpu_set(const char *list);

/* ---- Messages ---- One printable line each, on standard error. */

struct message {
    bool is_note;
    char text[2048];
};

void say_message(const struct message *message);
/* From now on, each goes to that pipe as a whole `struct message`, for its reader to say. */
void say_to_pipe(int fd);
void say_error(const struct error *err);
/* The same, and returns the status to exit with. */
int say_failure(const struct error *err);
/* The same note is said only once. */
void say_note(const char *format, ...) PRINTF_LIKE(1);
void say_verbose(const char *format, ...) PRINTF_LIKE(1);
void say_set_verbose(bool verbose);
bool say_is_verbose(void);

/* ---- Time ---- In nanoseconds. */

#define MICROSECONDS(count) ((uint64_t)(count)*1000)
#define MILLISECONDS(count) ((uint64_t)(count)*1000000)
#define SECONDS(count) ((uint64_t)(count)*1000000000)

static inline uint64_t timespec_ns(struct timespec time)
{
    return SECONDS(time.tv_sec) + (uint64_t)time.tv_nsec;
}

static inline uint64_t timeval_ns(struct timeval time)
{
    return SECONDS(time.tv_sec) + MICROSECONDS(time.tv_usec);
}

/* CLOCK_MONOTONIC. */
uint64_t clock_now_ns(void);

/* ---- Reading files ---- */

/* The whole of a small file, such as one in /proc or /sys. NULL on failure, with errno set. */
char *file_read_text(const char *path_format, ...) PRINTF_LIKE(1);
/* The decimal number that such a file starts with, or `otherwise`. */
int64_t file_read_number(int64_t otherwise, const char *path_format, ...) PRINTF_LIKE(2);
/* Opens nothing but a regular file: a FIFO would hang us, and opening a device can act on it.
 * -1 on failure, with errno set: EISDIR for a directory, and ENXIO for any other kind. */
int file_open_regular(const char *path);
/* Appends the names that start with no dot, in order. `path` is found as by openat. False, with
 * errno set, if it cannot be read. */
bool file_list_folder(int parent, const char *path, text_list *names);

/* ---- Output ---- Where results go.
 * A regular file is written aside and changes only at the commit. Anything else (standard output,
 * a pipe, a device) is written as it comes. A link that another user planted is not followed. */

struct output;

/* NULL or "-" is standard output. Fails if the path cannot be written, and creates nothing. */
struct output *output_open(const char *path, struct error *err);
/* Writes need no checks: the first failure is kept for the next flush or commit. */
FILE *output_stream(struct output *output);
bool output_flush(struct output *output, struct error *err);
/* Call once. A file keeps its mode and owner; a new one made under sudo is the invoking user's. */
bool output_commit(struct output *output, struct error *err);
/* Without a commit, a file is left as it was. Takes NULL. */
void output_close(struct output *output);
/* Commits and closes. Fails for NULL, and leaves `err` as output_open set it. */
bool output_finish(struct output *output, struct error *err);

/* ---- Folders ---- For outputs that belong together. Links and owners are treated as above. */

struct folder;

/* Makes it and its parents, or takes one that is empty. One that has files, or that another
 * process has claimed, is refused with `err->number` ENOTEMPTY. */
struct folder *folder_claim(const char *path, struct error *err);
/* Without slashes at its end. */
const char *folder_path(const struct folder *folder);
/* Makes it again if it has been removed since. */
bool folder_restore(struct folder *folder, struct error *err);
/* Removes those that it made, if they are still empty. Takes NULL. */
void folder_release(struct folder *folder);
