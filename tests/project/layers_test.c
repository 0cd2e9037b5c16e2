/* Modules depend one way, in the order of the table in docs/internals/architecture.md. */
#include "support/support.h"

#include <fcntl.h>
#include <unistd.h>

struct project {
    const char *root;
    text_list modules; /* in the table's order */
    FILE *faults;
};

static text_list names_in(const struct project *project, const char *folder)
{
    text_list names = {0};

    assert_true(
        file_list_folder(AT_FDCWD, keep(text_format("%s/%s", project->root, folder)), &names));
    return names;
}

static bool exists(const struct project *project, const char *folder, const char *name)
{
    return access(keep(text_format("%s/%s/%s", project->root, folder, name)), F_OK) == 0;
}

static void read_table(struct project *project)
{
    static const char row[] = "\n| `";
    char *page = keep(file_read_text("%s/docs/architecture.md", project->root));
    char *table = page ? strstr(page, "\n| Module |") : NULL;

    for (char *at = table; at && (at = strchr(at + 1, '\n')) && at[1] == '|';)
        if (text_starts_with(at, row))
            array_push(&project->modules,
                       text_copy_part(at + strlen(row), strcspn(at + strlen(row), "`")));
}

/* A header in include/ is MODULE.h or MODULE_PART.h. Takes a module's own name too. */
static size_t rank_of(const struct project *project, const char *name)
{
    size_t length = strcspn(name, "_.");

    for (size_t rank = 0; rank < project->modules.count; rank++)
        if (strlen(project->modules.items[rank]) == length &&
            text_starts_with(name, project->modules.items[rank]))
            return rank;
    return SIZE_MAX;
}

static const char *fault_of(const struct project *project, const char *folder, size_t rank,
                            const char *header)
{
    if (strchr(header, '/'))
        return "private to another module";
    if (exists(project, "include", header) &&
        (strcmp(folder, "include") == 0 || !exists(project, folder, header)))
        return rank_of(project, header) > rank ? "not above it" : NULL;
    return exists(project, folder, header) ? NULL : "private to another module";
}

static void check_file(const struct project *project, const char *folder, const char *name,
                       size_t rank)
{
    static const char directive[] = "#include \"";
    char *path = keep(text_format("%s/%s", folder, name));

    /* The agent is compiled as one unit with the ledger's sources, whose quick paths it inlines. */
    bool is_with_ledger = strcmp(folder, "src/agent") == 0;
    const char *text = keep(file_read_text("%s/%s", project->root, path)); /* NULL for a folder */

    for (const char *at = text; at && (at = strstr(at, directive));) {
        at += strlen(directive);

        const char *header = keep(text_copy_part(at, strcspn(at, "\"")));
        const char *fault = fault_of(project, folder, rank, header);
        if (fault && !(is_with_ledger && strcmp(header, "../ledger/quick.h") == 0))
            fprintf(project->faults, "%s includes %s, which is %s\n", path, header, fault);
    }
}

static void check_module(const struct project *project, const char *module)
{
    const char *folder = keep(text_format("src/%s", module));
    text_list files = names_in(project, folder);

    if (rank_of(project, module) == SIZE_MAX)
        fprintf(project->faults, "%s is missing from the table\n", folder);
    array_each (file, &files)
        check_file(project, folder, *file, rank_of(project, module));
    text_list_free(&files);
}

/* A line for each. */
static const char *faults_in(const char *root)
{
    char *faults = NULL;
    size_t size = 0;
    struct project project = {root, .faults = text_stream(&faults, &size)};
    text_list modules = names_in(&project, "src"), headers = names_in(&project, "include");

    read_table(&project);
    array_each (module, &project.modules)
        if (!exists(&project, "src", *module))
            fprintf(project.faults, "%s is only in the table\n", *module);
    array_each (module, &modules)
        check_module(&project, *module);
    array_each (header, &headers) {
        if (rank_of(&project, *header) == SIZE_MAX)
            fprintf(project.faults, "include/%s is no module's\n", *header);
        check_file(&project, "include", *header, rank_of(&project, *header));
    }
    text_list_free(&headers);
    text_list_free(&modules);
    text_list_free(&project.modules);
    text_stream_close(project.faults);
    return keep(faults);
}

static void each_module_uses_only_those_above_it(void **state)
{
    (void)state;
    assert_string_equal(faults_in(SOURCE_ROOT), "");
}

static void each_kind_of_fault_is_seen(void **state)
{
    (void)state;
    shell_ok("mkdir -p docs include src/first src/second src/stray && "
             "touch include/second.h include/loose.h src/first/own.h");
    scratch_write("docs/internals/architecture.md",
                  "Text\n\n| Module | Job |\n|---|---|\n| `first` | |\n"
                  "| `second` | |\n| `gone` | |\n\n| `stray` | |\n");
    scratch_write("include/first.h", "#include \"second.h\"\n");
    scratch_write("src/first/a.c",
                  "#include \"own.h\"\n#include \"first.h\"\n#include \"second.h\"\n");
    scratch_write("src/second/b.c", "#include \"first.h\"\n#include \"../first/own.h\"\n");
    assert_string_equal(
        faults_in(scratch_folder()),
        "gone is only in the table\n"
        "src/first/a.c includes second.h, which is not above it\n"
        "src/second/b.c includes ../first/own.h, which is private to another module\n"
        "src/stray is missing from the table\n"
        "include/first.h includes second.h, which is not above it\n"
        "include/loose.h is no module's\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_module_uses_only_those_above_it),
        cmocka_unit_test(each_kind_of_fault_is_seen),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
