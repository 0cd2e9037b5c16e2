/* The tree has the shape that docs/internals/architecture.md gives it: the groups depend one way,
 * no includes go round in a circle, and only arch/x86 knows x86. */
#include "support/support.h"

#include <regex.h>

#define X86_WORDS                                                                                  \
    "\\b(r[abcd]x|r[sd]i|r[sb]p|rip|r[89]|r1[0-5]|orig_rax|eflags|[fg]s[ _]base|int3|rdtscp?|"     \
    "rdpmc|cpuid|user_regs_struct|0xcc|0xe9|Zydis[A-Z]\\w*|__builtin_ia32\\w*|"                    \
    "(\\w+_)?X86_\\w+)\\b|\\\\x(cc|0f|48|65)|__asm__( volatile|\\(\"[a-z])"

struct source {
    char *path; /* from the root */
    const char *text;
};

struct edge {
    const char *from, *to;
};

typedef ARRAY(struct edge) edges;

struct project {
    const char *table;
    ARRAY(struct source) sources;
    edges between_units, between_modules;
    FILE *faults;
};

static const char *below_top(const char *path)
{
    return strchr(path, '/') + 1;
}

static const char *group_of(const char *path)
{
    return keep(text_copy_part(below_top(path), strcspn(below_top(path), "/")));
}

static const char *row_of(const struct project *project, const char *name)
{
    return strstr(project->table, keep(text_format("\n| `%s` |", name)));
}

/* A group is one module, unless the table lists several in it. A module's public headers are
 * MODULE.h, MODULE_PART.h or MODULE/PART.h. */
static const char *module_of(const struct project *project, const char *path)
{
    char *name = keep(text_copy(below_top(path)));

    for (size_t end = strlen(name); end > 0; end--) {
        if (!strchr("/_.", name[end]))
            continue;
        name[end] = '\0';
        if (row_of(project, name))
            return name;
    }
    return NULL;
}

/* A source file and its header are one unit. */
static const char *unit_of(const char *path)
{
    return keep(text_copy_part(below_top(path), strcspn(below_top(path), ".")));
}

static const char *find_source(const struct project *project, const char *path)
{
    array_each (source, &project->sources)
        if (strcmp(source->path, path) == 0)
            return source->path;
    return NULL;
}

static const char *resolve(const struct project *project, const char *from, const char *header)
{
    const char *folders[] = {keep(text_copy_part(from, strrchr(from, '/') - from)), "include",
                             "include/arch/x86", "src"};
    const char *found = NULL;

    for (size_t i = 0; !found && i < COUNT_OF(folders); i++)
        found = find_source(project, keep(text_format("%s/%s", folders[i], header)));
    return found;
}

static bool is_a_path(const char *group)
{
    return strstr(" count sample compare ", keep(text_format(" %s ", group)));
}

static const char *fault_of(const struct project *project, const char *from, const char *to)
{
    if (!to || !module_of(project, to))
        return "is in no module";
    if (strcmp(group_of(from), group_of(to)) != 0 && is_a_path(group_of(from)) &&
        is_a_path(group_of(to)))
        return "belongs to another path";
    if (row_of(project, group_of(to)) > row_of(project, group_of(from)))
        return "is in a group below it";
    /* The agent is compiled as one unit with the ledger's sources, whose quick paths it inlines. */
    if (text_starts_with(from, "src/count/agent/") && strcmp(to, "src/count/ledger/quick.h") == 0)
        return NULL;
    if (text_starts_with(to, "src/") &&
        (text_starts_with(from, "include/") ||
         strcmp(module_of(project, from), module_of(project, to)) != 0))
        return "is private";
    return NULL;
}

static void add_edge(edges *list, const char *from, const char *to)
{
    if (strcmp(from, to) != 0)
        array_push(list, {from, to});
}

static void check_includes(struct project *project, const struct source *source)
{
    static const char directive[] = "\n#include \"";

    for (const char *at = keep(text_format("\n%s", source->text)); (at = strstr(at, directive));) {
        at += strlen(directive);

        const char *header = keep(text_copy_part(at, strcspn(at, "\"")));
        const char *to = resolve(project, source->path, header);
        const char *fault = fault_of(project, source->path, to);
        if (fault) {
            fprintf(project->faults, "%s includes %s, which %s\n", source->path, header, fault);
            continue;
        }
        add_edge(&project->between_units, unit_of(source->path), unit_of(to));
        add_edge(&project->between_modules, module_of(project, source->path),
                 module_of(project, to));
    }
}

static void check_for_x86(const struct project *project, const struct source *source)
{
    regex_t words;
    regmatch_t match;

    assert_int_equal(regcomp(&words, X86_WORDS, REG_EXTENDED), 0);
    if (!text_starts_with(below_top(source->path), "arch/x86/") &&
        regexec(&words, source->text, 1, &match, 0) == 0)
        fprintf(project->faults, "%s has %.*s, which is x86\n", source->path,
                (int)(match.rm_eo - match.rm_so), source->text + match.rm_so);
    regfree(&words);
}

/* tsort names each circle on its standard error. */
static void check_for_circles(const struct project *project, const edges *list, const char *what)
{
    FILE *pairs = fopen(scratch_path("pairs"), "w");

    assert_non_null(pairs);
    array_each (edge, list)
        fprintf(pairs, "%s %s\n", edge->from, edge->to);
    assert_int_equal(fclose(pairs), 0);
    if (shell("LC_ALL=C tsort pairs 2>circles >/dev/null").status != 0)
        fprintf(project->faults, "these %s include each other: %s\n", what,
                shell_ok("sed -n 's/^tsort: \\([^ ]*\\)$/\\1/p' circles | LC_ALL=C sort -u | "
                         "tr '\\n' ' '")
                    .out);
}

static void check_table(const struct project *project, const char *root)
{
    static const char row[] = "\n| `";

    for (const char *at = project->table; (at = strstr(at, row));) {
        at += strlen(row);

        int length = (int)strcspn(at, "`");
        if (shell("test -d '%s/src/%.*s'", root, length, at).status != 0)
            fprintf(project->faults, "%.*s is only in the table\n", length, at);
    }
}

/* A line for each. */
static const char *faults_in(const char *root)
{
    char *faults = NULL;
    size_t size = 0;
    char *page = keep(file_read_text("%s/docs/internals/architecture.md", root));
    char *table = strstr(page, "\n| Folder |");
    char *paths = keep(text_copy(
        shell_ok("cd '%s' && find src include -regex '.*[.]\\(c\\|cc\\|h\\|S\\)' | LC_ALL=C sort",
                 root)
            .out));
    struct project project = {table, .faults = text_stream(&faults, &size)};

    assert_non_null(table);
    *strstr(table, "\n\n") = '\0';
    for (char *path; (path = strsep(&paths, "\n")) && *path;)
        array_push(&project.sources, {path, keep(file_read_text("%s/%s", root, path))});
    check_table(&project, root);
    array_each (source, &project.sources) {
        if (!module_of(&project, source->path)) {
            fprintf(project.faults, "%s is in no module\n", source->path);
            continue;
        }
        check_includes(&project, source);
        check_for_x86(&project, source);
    }
    check_for_circles(&project, &project.between_modules, "modules");
    check_for_circles(&project, &project.between_units, "files");
    array_free(&project.sources);
    array_free(&project.between_units);
    array_free(&project.between_modules);
    text_stream_close(project.faults);
    return keep(faults);
}

static void the_tree_has_its_shape(void **state)
{
    (void)state;
    const char *faults = faults_in(SOURCE_ROOT);

    (void)fputs(faults, stdout); /* cmocka would cut it short */
    assert_true(*faults == '\0');
}

static void each_kind_of_fault_is_seen(void **state)
{
    (void)state;
    shell_ok("mkdir -p docs/internals include/base include/count src/base src/count/one "
             "src/count/two src/sample src/stray && touch include/base/base.h include/count/one.h "
             "include/count/two.h src/base/own.h src/stray/lost.c src/sample/a.h src/sample/b.h");
    scratch_write("docs/internals/architecture.md",
                  "Text\n\n| Folder | Holds |\n|---|---|\n| `base` | |\n| `count` | |\n"
                  "| `count/one` | |\n| `count/two` | |\n| `sample` | |\n| `gone` | |\n\n"
                  "| `stray` | |\n");
    scratch_write("src/base/a.c", "#include \"own.h\"\n#include \"count/one.h\"\n");
    scratch_write("src/count/one/a.c", "#include \"base/own.h\"\n#include \"count/two.h\"\n");
    scratch_write("src/count/two/a.c", "#include \"count/one.h\"\nlong pc = regs.rip;\n");
    scratch_write("src/sample/a.c", "#include \"b.h\"\n#include \"count/one.h\"\n");
    scratch_write("src/sample/b.c", "#include \"a.h\"\n#include \"base/base.h\"\n");
    assert_string_equal(faults_in(scratch_folder()),
                        "gone is only in the table\n"
                        "src/base/a.c includes count/one.h, which is in a group below it\n"
                        "src/count/one/a.c includes base/own.h, which is private\n"
                        "src/count/two/a.c has rip, which is x86\n"
                        "src/sample/a.c includes count/one.h, which belongs to another path\n"
                        "src/stray/lost.c is in no module\n"
                        "these modules include each other: count/one count/two \n"
                        "these files include each other: sample/a sample/b \n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tree_has_its_shape),
        cmocka_unit_test(each_kind_of_fault_is_seen),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
