/* A profile's directory: what is saved comes back, and what cannot be read is explained. */
#include "support/full_profile.h"
#include "support/support.h"

#include "model/profile/file_format.h"

#include <unistd.h>

#define SAVED SOURCE_ROOT "/tests/saved/profile-1"

static void load(const char *path, struct profile *profile)
{
    struct error err;

    *profile = (struct profile){0};
    if (!profile_load(path, profile, &err))
        fail_msg("%s", err.text);
}

static void assert_refused(const char *name, const char *message)
{
    struct profile profile = {0};
    struct error err;

    if (profile_load(scratch_path(name), &profile, &err))
        fail_msg("%s loaded, though it should say: %s", name, message);
    profile_free(&profile);
    assert_contains(err.text, message);
}

/* ---- Saving and loading ---- */

static void every_byte_of_a_name_and_every_bit_of_a_number_comes_back(void **state)
{
    struct made_profile made;
    struct profile loaded;
    char name[256] = {0};

    (void)state;
    for (size_t i = 0; i + 1 < sizeof name; i++)
        name[i] = (char)(i + 1);
    made_begin(&made, INT64_MAX);
    made_thread(&made, name, 1, INT64_MAX);
    array_push(&made.profile.command, text_copy(""));
    array_push(&made.profile.resident_bytes, (struct profile_reading){0, UINT64_MAX});
    array_push(&made.profile.resident_bytes,
               (struct profile_reading){INT64_MAX, (uint64_t)1 << 63});
    made.profile.exit_status = -1;
    made.profile.attached_pid = INT32_MAX;
    made.profile.samples_outside = 12;
    array_push(&made.profile.regions, text_copy("f"));
    made_save(&made, "extremes");

    load(scratch_path("extremes"), &loaded);
    assert_string_equal(loaded.threads.items[0].name, name);
    assert_int_equal(loaded.threads.items[0].ended_ns, INT64_MAX);
    assert_string_equal(loaded.command.items[1], "");
    assert_null(loaded.access_source);
    assert_int_equal(loaded.resident_bytes.items[0].value, UINT64_MAX);
    assert_int_equal(loaded.resident_bytes.items[1].value, (uint64_t)1 << 63);
    assert_int_equal(loaded.exit_status, -1);
    assert_int_equal(loaded.attached_pid, INT32_MAX);
    assert_int_equal(loaded.samples_outside, 12);
    assert_string_equal(loaded.regions.items[0], "f");
    profile_free(&loaded);
}

static void the_first_format_opens_whole(void **state)
{
    struct made_profile made;
    struct profile loaded;

    (void)state;
    made_full(&made);
    made_save(&made, "fresh");
    load(SAVED, &loaded);
    made_write(&loaded, "saved-again");
    profile_free(&loaded);
    shell_ok("cmp fresh/profile.data saved-again/profile.data");
}

static void a_stack_may_be_as_deep_as_the_limit_and_no_deeper(void **state)
{
    struct made_profile made;
    struct error err;

    (void)state;
    made_begin(&made, MS);
    made_samples(&made, made_thread(&made, "one", 0, MS), "f", 1, 0);
    struct profile *profile = made_finish(&made);
    for (uint32_t parent = 0; parent + 1 < PROFILE_DEEPEST_STACK; parent++)
        array_push(&profile->stacks, (struct profile_stack){parent, 0});
    profile->samples.items[0].stack = PROFILE_DEEPEST_STACK - 1;
    made_write(profile, "deep");
    assert_string_equal(shell_ok("fnstat report deep --folded | tr -cd f | wc -c").out, "65536\n");
    shell_ok("for format in '' --json --pprof; do fnstat report deep $format -o /dev/null || exit; "
             "done");

    /* Spelt out, these would take 2^31 frames. */
    for (uint32_t stack = 0; stack < PROFILE_DEEPEST_STACK; stack++)
        array_push(&profile->samples, (struct profile_sample){0, 0, stack});
    assert_false(profile_check(profile, &err));
    assert_contains(err.text, "too many different stacks that are very deep");

    array_push(&profile->stacks, (struct profile_stack){PROFILE_DEEPEST_STACK - 1, 0});
    assert_false(profile_check(profile, &err));
    assert_contains(err.text, "deeper than the limit of 65536 frames");
    profile_free(profile);
}

/* ---- What is refused ---- */

static void each_kind_of_bad_directory_has_its_message(void **state)
{
    static const char *const spoilers[][2] = {
        {"rm -r ../bad", "bad: No such file or directory"},
        {"rm -r ../bad && cd .. && touch bad", "bad is not a directory"},
        {"rm *", "is not a profile: it has no profile.json"},
        {"echo '{\"name\": 1}' >profile.json", "is not a profile: fnstat did not write"},
        {"truncate -s 1G profile.json", "is not a profile: fnstat did not write"},
        {"rm profile.json", "is incomplete: it has no profile.json"},
        {"rm profile.data", "is incomplete: it has no profile.data"},
        {"truncate -s 40 profile.json", "is truncated: profile.json ends early"},
        {"truncate -s 0 profile.json", "is truncated: profile.json ends early"},
        {"truncate -s 100 profile.data", "is truncated: profile.data has 100 of its"},
        {"echo '<html>' >profile.json", "is damaged: profile.json is not JSON"},
        {"sed -i /crc32/d profile.json", "is damaged: profile.json does not give"},
        {"sed -i 's/\"crc32\": [0-9]*/\"crc32\": 1/' profile.json", "does not match its checksum"},
        {"sed -i 's/_bytes\": [0-9]*/_bytes\": 10/' profile.json", "does not match its checksum"},
        {"printf x | dd of=profile.data bs=1 seek=700 conv=notrunc", "does not match its checksum"},
        {"echo >>profile.data", "does not match its checksum"},
        {"sed -i 's/_profile\": 1/_profile\": 2/' profile.json",
         "it has format 2, from fnstat 0.1.0"},
        {"sed -i 's/_bytes\": [0-9]*/_bytes\": 3000000000/' profile.json", "the limit of 2 GiB"},
        {"sed -i 's/_bytes\": [0-9]*/_bytes\": 300000000/' profile.json",
         "too much for a file of its size"},
        {"rm profile.data && mkfifo profile.data", "profile.data: it is not a regular file"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(spoilers); i++) {
        shell_ok("rm -rf bad && cp -r '%s' bad && cd bad && %s", SAVED, spoilers[i][0]);
        assert_refused("bad", spoilers[i][1]);
    }
    struct outcome run = shell("fnstat report bad");
    assert_int_equal(run.status, STATUS_FAILED);
    assert_string_equal(run.out, "");
}

/* Saves the full profile with one member changed. */
#define assert_flaw_is_found(member, wrong, message)                                               \
    do {                                                                                           \
        __typeof__(profile->member) right = profile->member;                                       \
        const char *name = keep(text_format("flaw-%d", __LINE__));                                 \
        profile->member = wrong;                                                                   \
        made_write(profile, name);                                                                 \
        profile->member = right;                                                                   \
        assert_refused(name, message);                                                             \
    } while (0)

static void a_broken_promise_is_found_behind_a_good_checksum(void **state)
{
    struct made_profile made;

    (void)state;
    made_full(&made);
    struct profile *profile = made_finish(&made);
    char *huge =
        keep(memset(must_alloc(PROFILE_LONGEST_TEXT + 2, 1), 'x', PROFILE_LONGEST_TEXT + 1));

    assert_flaw_is_found(event, NULL, "run[0].event is missing");
    assert_flaw_is_found(exit_status, -2, "exit status is negative");
    assert_flaw_is_found(duration_ns, UINT64_MAX, "2^63 ns or more");
    assert_flaw_is_found(sample_ns, INT64_MAX, "samples add up to 2^63");
    assert_flaw_is_found(functions.items[1].name, huge, "functions[1].name is longer than");
    assert_flaw_is_found(functions.items[0].object, 1, "functions[0].object is out of range");
    assert_flaw_is_found(frames.items[2].function, PROFILE_NONE, "frames[2].function is out of");
    assert_flaw_is_found(stacks.items[1].parent, 1, "stacks[1].parent does not come before it");
    assert_flaw_is_found(samples.items[5].thread, 2, "samples[5].thread is out of range");
    assert_flaw_is_found(samples.items[5].time_ns, 0, "samples[5].time_ns is out of order");
    assert_flaw_is_found(samples.items[999].time_ns, 1000 * MS + 1, "is after the end");
    assert_flaw_is_found(threads.items[1].ended_ns, 0, "threads[1].ended_ns is before its");
    assert_flaw_is_found(states.items[0].amount, 1, "but its states add up to 750000001");
    assert_flaw_is_found(states.items[0].kind, THREAD_STATES, "states[0].state is out of range");
    assert_flaw_is_found(states.items[0].stack, 0, "the thread was not waiting");
    assert_flaw_is_found(faults.items[0].ended_ns, 0, "faults[0].ended_ns is before its");
    assert_flaw_is_found(faults.items[0].amount, INT64_MAX, "faults[1].amount brings the sum");
    assert_flaw_is_found(faults.items[0].kind, 2, "faults[0].mapping is out of range");
    assert_flaw_is_found(accesses.items[0].access.level, ACCESS_LEVELS, "level is out of range");
    profile_free(profile);
}

static byte_buffer saved_columns(void)
{
    byte_buffer columns = {0};
    uint8_t chunk[4096];

    shell_ok("gzip -dc <'%s/profile.data' >columns", SAVED);
    FILE *file = fopen(scratch_path("columns"), "re");
    assert_non_null(file);
    for (size_t got; (got = fread(chunk, 1, sizeof chunk, file)) > 0;)
        buffer_append(&columns, chunk, got);
    fclose(file);
    return columns;
}

/* Returns the error, or "". */
static const char *decode(const byte_buffer *columns, size_t size, uint64_t most_memory)
{
    static struct error err;
    struct profile profile = {0};
    bool ok = columns_read(columns->items, size, most_memory, &profile, &err);

    profile_free(&profile);
    return ok ? "" : err.text;
}

static void columns_cut_anywhere_are_refused(void **state)
{
    byte_buffer columns = saved_columns();

    (void)state;
    for (size_t size = 0; size < columns.count; size += 7)
        assert_string_not_equal(decode(&columns, size, UINT64_MAX), "");
    assert_string_equal(decode(&columns, columns.count, UINT64_MAX), "");
    assert_contains(decode(&columns, columns.count, 10000), "too much memory");
    free(columns.items);
}

static void a_later_releases_column_is_passed_over_but_none_may_come_twice(void **state)
{
    static const char added[] = "\010samples\004cpuq\001\002zz",
                      again[] = "\004run\005cpusn\001\001\010";
    byte_buffer columns = saved_columns();

    (void)state;
    buffer_append(&columns, added, strlen(added));
    assert_string_equal(decode(&columns, columns.count, UINT64_MAX), "");
    buffer_append(&columns, again, strlen(again));
    assert_string_equal(decode(&columns, columns.count, UINT64_MAX),
                        "the column run.cpus is there twice");
    free(columns.items);
}

/* ---- Making the directory ---- */

static struct folder *claim(const char *path)
{
    struct error err;
    struct folder *directory = profile_directory_new(path, &err);

    if (!directory)
        fail_msg("%s", err.text);
    return directory;
}

static void assert_not_claimed(const char *name, const char *message)
{
    struct error err;

    assert_null(profile_directory_new(scratch_path(name), &err));
    assert_contains(err.text, message);
}

static bool save_into(struct folder *directory, struct error *err)
{
    struct made_profile made;

    made_begin(&made, MS);
    bool ok = profile_save(made_finish(&made), directory, err);
    profile_free(&made.profile);
    folder_release(directory);
    return ok;
}

static void a_directory_with_files_or_in_use_is_refused(void **state)
{
    (void)state;
    shell_ok("mkdir taken empty && touch taken/.hidden plain");
    assert_not_claimed("taken", "it has files in it");
    assert_not_claimed("plain", "Not a directory");
    assert_not_claimed("plain/below", "Not a directory");

    struct folder *first = claim(scratch_path("empty//"));
    assert_string_equal(folder_path(first), scratch_path("empty"));
    assert_not_claimed("empty", "another process is writing there");
    folder_release(first);
    shell_ok("test -d empty");
}

static void what_was_made_for_nothing_is_removed(void **state)
{
    struct folder *directory = claim(scratch_path("new/and/deep"));

    (void)state;
    shell_ok("test -d new/and/deep");
    folder_release(directory);
    shell_ok("test ! -e new");
}

static void runs_in_one_second_get_different_names(void **state)
{
    struct folder *directories[4];
    struct error err;

    (void)state;
    assert_int_equal(chdir(scratch_folder()), 0);
    for (size_t i = 0; i < COUNT_OF(directories); i++)
        directories[i] = claim(NULL);
    for (size_t i = 0; i < COUNT_OF(directories); i++)
        assert_true(save_into(directories[i], &err));
    assert_string_equal(
        shell_ok("ls .fnstat/*/* | grep -cE '/run_[0-9]{8}_[0-9]{6}(_[2-4])?/profile.json$'").out,
        "4\n");
}

static void where_no_directory_can_be_made_the_remedy_is_named(void **state)
{
    (void)state;
    assert_contains(shell("mkdir blocked && cd blocked && touch .fnstat && fnstat run true").err,
                    "Not a directory; choose another with -o DIR");
}

static void a_directory_that_the_program_removed_is_made_again(void **state)
{
    struct folder *directory = claim(scratch_path("cleaned/out"));
    struct error err;

    (void)state;
    shell_ok("rm -r cleaned");
    assert_true(save_into(directory, &err));
    shell_ok("fnstat report cleaned/out --folded");
}

static void a_directory_that_another_took_the_place_of_is_left_alone(void **state)
{
    struct folder *directory = claim(scratch_path("replaced"));
    struct error err;

    (void)state;
    shell_ok("rmdir replaced && cp -r '%s' replaced", SAVED);
    assert_false(save_into(directory, &err));
    shell_ok("diff -r '%s' replaced", SAVED);
}

static void under_sudo_all_that_is_made_is_the_users(void **state)
{
    struct error err;

    (void)state;
    need_root();
    assert_int_equal(setenv("SUDO_UID", "4321", 1) | setenv("SUDO_GID", "8765", 1), 0);
    bool saved = save_into(claim(scratch_path("theirs/run")), &err);
    assert_int_equal(unsetenv("SUDO_UID") | unsetenv("SUDO_GID"), 0);
    assert_true(saved);
    assert_string_equal(shell_ok("find theirs -user 4321 -group 8765 | wc -l").out, "4\n");
}

static void root_follows_no_planted_link_to_make_it(void **state)
{
    (void)state;
    need_root();
    shell_ok("mkdir -m 755 roots && ln -s roots planted && chown -h 4321 planted");
    assert_not_claimed("planted/run", "a symbolic link of user 4321");
    assert_not_claimed("planted/a/b", "a symbolic link of user 4321");
    assert_not_claimed("planted", "a symbolic link of user 4321");
    assert_string_equal(shell_ok("ls -A roots").out, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_byte_of_a_name_and_every_bit_of_a_number_comes_back),
        cmocka_unit_test(the_first_format_opens_whole),
        cmocka_unit_test(a_stack_may_be_as_deep_as_the_limit_and_no_deeper),
        cmocka_unit_test(each_kind_of_bad_directory_has_its_message),
        cmocka_unit_test(a_broken_promise_is_found_behind_a_good_checksum),
        cmocka_unit_test(columns_cut_anywhere_are_refused),
        cmocka_unit_test(a_later_releases_column_is_passed_over_but_none_may_come_twice),
        cmocka_unit_test(a_directory_with_files_or_in_use_is_refused),
        cmocka_unit_test(what_was_made_for_nothing_is_removed),
        cmocka_unit_test(runs_in_one_second_get_different_names),
        cmocka_unit_test(where_no_directory_can_be_made_the_remedy_is_named),
        cmocka_unit_test(a_directory_that_the_program_removed_is_made_again),
        cmocka_unit_test(a_directory_that_another_took_the_place_of_is_left_alone),
        cmocka_unit_test(under_sudo_all_that_is_made_is_the_users),
        cmocka_unit_test(root_follows_no_planted_link_to_make_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
