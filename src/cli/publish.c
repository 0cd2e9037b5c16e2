#include "publish.h"

#include "destination.h"
#include "linux/supervisor.h"
#include "output/html.h"
#include "output/profile_summary.h"

#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FEWEST_COLUMNS = 80, USUAL_COLUMNS = 100, MOST_COLUMNS = 120 };

bool publish_as(profile_writer *format, const struct profile *profile, const char *path,
                struct error *err)
{
    struct output *output = output_open(path, err);

    if (output)
        format(profile, output_stream(output));
    return output_finish(output, err);
}

static size_t summary_columns(void)
{
    struct winsize window;

    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) != 0 || window.ws_col == 0)
        return USUAL_COLUMNS;
    return MIN(MAX(window.ws_col, FEWEST_COLUMNS), MOST_COLUMNS);
}

static bool print_summary(const struct profile *profile, const char *page_path, struct error *err)
{
    struct output *output = output_open(NULL, err);

    if (output)
        profile_summary_write(profile, page_path, summary_columns(), output_stream(output));
    return output_finish(output, err);
}

/* A directory from somebody else may hold a link to any of our files under that name. */
static bool check_usual_page(const char *path, struct error *err)
{
    struct stat status;

    return lstat(path, &status) != 0 || S_ISREG(status.st_mode) ||
           error_set(err, "will not write %s: it is not a regular file; remove it, or use -o",
                     path);
}

bool publish_profile(const struct profile *profile, const char *directory, const char *page_path,
                     struct error *err)
{
    char *usual =
        text_format("%s%s" HTML_REPORT_FILE, directory, text_ends_with(directory, "/") ? "" : "/");
    const char *path = page_path ? page_path : usual;
    bool has_summary = !destinations_collide(path, NULL);
    bool ok = (page_path || check_usual_page(path, err)) &&
              publish_as(html_write_profile, profile, path, err);
    struct error second;

    if (has_summary)
        ok = print_summary(profile, ok ? path : NULL, ok ? err : &second) && ok;
    free(usual);
    return ok;
}

/* A second signal would otherwise leave the data without its head. */
static bool save_whole(const struct profile *profile, struct folder *directory, struct error *err)
{
    supervisor_block_events(true);

    bool is_saved = profile_save(profile, directory, err);
    supervisor_block_events(false);
    return is_saved;
}

bool publish_new_profile(const struct profile *profile, struct folder *directory, struct error *err)
{
    struct error second;

    if (save_whole(profile, directory, err))
        return publish_profile(profile, folder_path(directory), NULL, err);
    (void)print_summary(profile, NULL, &second);
    return false;
}
