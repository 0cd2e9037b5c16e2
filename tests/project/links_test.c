/* Every relative link in a Markdown file, and every page under docs/ that another file names, leads
 * to a file that exists and to a heading that it has. */
#include "support/support.h"

#include <ctype.h>
#include <unistd.h>

/* What GitHub makes of a heading. */
static const char *anchor_of(const char *heading)
{
    char *anchor = keep(text_copy(heading));
    char *end = anchor;

    for (const char *at = heading + strspn(heading, "#") + 1; *at; at++)
        if (isalnum((unsigned char)*at) || strchr(" -_", *at))
            *end++ = (char)(*at == ' ' ? '-' : tolower((unsigned char)*at));
    *end = '\0';
    return anchor;
}

static bool has_anchor(const char *path, const char *anchor)
{
    char *text = keep(file_read_text("%s", path));

    for (const char *line; (line = strsep(&text, "\n"));)
        if (line[0] == '#' && line[strspn(line, "#")] == ' ' &&
            strcmp(anchor_of(line), anchor) == 0)
            return true;
    return false;
}

/* `mention` is the file that has it, a colon, and either "](LINK" or a path from the root. */
static bool leads_somewhere(const char *root, const char *mention)
{
    char *anchor = keep(text_copy(mention));
    const char *file = strsep(&anchor, ":");
    const char *target = strsep(&anchor, "#");

    if (strcmp(target, "](") == 0)
        target = file;
    else if (text_starts_with(target, "]("))
        target = keep(
            text_format("%.*s%s", (int)(text_file_name(file) - file), file, target + strlen("](")));

    const char *path = keep(text_format("%s/%s", root, target));
    return access(path, F_OK) == 0 && (!anchor || has_anchor(path, anchor));
}

/* Returns a line for each. A link with a colon is to the web. */
static const char *broken_links(const char *root, size_t *checked)
{
    const char *broken = "";
    struct outcome found =
        shell_ok("cd '%s' && search() { grep -rIoP --exclude-dir=.git --exclude-dir=build "
                 "--exclude-dir=node_modules \"$@\" .; } && "
                 "{ search --include='*.md' '\\]\\([^):]+(?=\\))'; "
                 "search --exclude='*.md' --exclude=links_test.c "
                 "'(?<![\\w/])docs/[\\w/-]+\\.md(#[\\w-]+)?'; "
                 "} | LC_ALL=C sort",
                 root);
    char *mentions = keep(text_copy(found.out));

    for (const char *mention; (mention = strsep(&mentions, "\n")) && *mention; ++*checked)
        if (!leads_somewhere(root, mention))
            broken = keep(text_format("%s%s\n", broken, mention));
    return broken;
}

static void every_link_leads_somewhere(void **state)
{
    size_t checked = 0;

    (void)state;
    assert_string_equal(broken_links(SOURCE_ROOT, &checked), "");
    assert_true(checked > 100);
}

static void missing_files_and_headings_are_found(void **state)
{
    size_t checked = 0;

    (void)state;
    shell_ok("mkdir -p tree/docs/guide tree/src");
    scratch_write("tree/README.md", "# Top\n"
                                    "[a](docs/guide/a.md#if---all-is-na) [b](docs/guide/b.md)\n"
                                    "[web](https://example.com/c.md) [d](#top) [e](#bottom)\n");
    scratch_write("tree/docs/guide/a.md", "## If `--all` is n/a\n"
                                          "[f](../../README.md) [g](README.md)\n");
    scratch_write("tree/src/a.c",
                  "/* See docs/guide/a.md, docs/a.md and docs/guide/a.md#all. */\n");
    assert_string_equal(broken_links(scratch_path("tree"), &checked),
                        "./README.md:](#bottom\n"
                        "./README.md:](docs/guide/b.md\n"
                        "./docs/guide/a.md:](README.md\n"
                        "./src/a.c:docs/a.md\n"
                        "./src/a.c:docs/guide/a.md#all\n");
    assert_int_equal(checked, 9);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_link_leads_somewhere),
        cmocka_unit_test(missing_files_and_headings_are_found),
    };

    return cmocka_run_group_tests_name("links", tests, NULL, NULL);
}
