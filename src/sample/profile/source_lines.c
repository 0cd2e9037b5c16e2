/* The text of hot lines, so that a report can show it once the sources have moved on. */
#include "tables.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MOST_LINES = 3000, LONGEST_LINE = 200, LARGEST_SOURCE = 32 << 20 };

struct hot_line {
    uint32_t file, line, object;
    uint64_t samples;
};
typedef ARRAY(struct hot_line) hot_lines;

static int compare_samples(const void *a, const void *b)
{
    return COMPARE(((const struct hot_line *)b)->samples, ((const struct hot_line *)a)->samples);
}

static int compare_positions(const void *a, const void *b)
{
    const struct hot_line *left = a, *right = b;

    return left->file != right->file ? COMPARE(left->file, right->file)
                                     : COMPARE(left->line, right->line);
}

/* A line that makes a call is as hot as the callee. Recursion counts it more than once, which does
 * no harm to a ranking. */
static hot_lines find_hot_lines(const struct profile *profile)
{
    uint64_t *under = must_alloc(profile->stacks.count, sizeof *under);
    uint64_t *of_frame = must_alloc(profile->frames.count, sizeof *of_frame);
    hot_lines lines = {0};

    array_each (sample, &profile->samples)
        under[sample->stack]++;
    for (size_t i = profile->stacks.count; i-- > 0;) {
        const struct profile_stack *stack = &profile->stacks.items[i];
        of_frame[stack->frame] += under[i];
        if (stack->parent != PROFILE_NONE)
            under[stack->parent] += under[i];
    }
    for (size_t i = 0; i < profile->frames.count; i++) {
        const struct profile_frame *frame = &profile->frames.items[i];
        if (of_frame[i] && frame->line)
            array_push(&lines, (struct hot_line){frame->file, frame->line,
                                                 profile->functions.items[frame->function].object,
                                                 of_frame[i]});
    }
    array_sort(&lines, compare_samples);
    lines.count = lines.count < MOST_LINES ? lines.count : MOST_LINES;
    array_sort(&lines, compare_positions);
    free(of_frame);
    free(under);
    return lines;
}

/* Debug data can name any file, so one that is not public must be the binary's owner's. */
static bool belongs_with(const struct stat *source, const struct stat *binary, int64_t started_at)
{
    return S_ISREG(source->st_mode) && source->st_size && source->st_size <= LARGEST_SOURCE &&
           (source->st_mode & S_IROTH || source->st_uid == binary->st_uid) &&
           source->st_mtime <= binary->st_mtime && source->st_mtime <= started_at;
}

static char *read_source(const struct profile *profile, const struct hot_line *line)
{
    const char *path = profile->files.items[line->file];
    struct stat source, binary;

    if (*path != '/' || stat(path, &source) != 0 ||
        stat(profile->objects.items[line->object].path, &binary) != 0 ||
        !belongs_with(&source, &binary, profile->started_at))
        return NULL;
    return file_read_text("%s", path);
}

void source_lines_keep(struct profile *profile)
{
    hot_lines lines = find_hot_lines(profile);
    char *text = NULL;
    const char *at = NULL;
    uint32_t number = 0;

    array_each (line, &lines) {
        if (line == lines.items || line->file != line[-1].file) {
            free(text);
            at = text = read_source(profile, line);
            number = 1;
        } else if (line->line == line[-1].line) {
            continue;
        }
        for (; at && number < line->line; number++)
            if ((at = strchr(at, '\n')))
                at++;
        if (!at)
            continue;

        size_t length = strcspn(at, "\r\n");
        array_push(
            &profile->source_lines,
            (struct profile_source_line){
                line->file, line->line,
                text_format("%.*s", length < LONGEST_LINE ? (int)length : LONGEST_LINE, at)});
    }
    free(text);
    array_free(&lines);
}
