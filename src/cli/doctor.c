/* Each check tries the real thing, since settings alone do not tell what the kernel will allow. */
#include "doctor.h"

#include "arch/processor.h"
#include "commands.h"
#include "destination.h"
#include "linux/perf.h"
#include "linux/tracee.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    TRIAL_PAGES = 64,
    TRIAL_CALLS = 100,
    TRIAL_INSTRUCTIONS = 20 * 1000 * 1000,
    /* The limits should do for this many live threads, with the default events. */
    WANTED_THREADS = 1000,
    DESCRIPTORS_A_THREAD = 5,
    LINE_WIDTH = 80,
};

static const char usage[] =
    "Usage: fnstat doctor\n"
    "\n"
    "Tries each thing that fnstat needs from this machine, as this user. For each\n"
    "one that fails, it gives the cause and the command that mends it. It changes\n"
    "nothing.\n"
    "\n"
    "  -h, --help  show this help\n"
    "\n"
    "The exit status is 0 if regions can be counted here, and 1 if not, whether or\n"
    "not programs can be sampled.\n";

/* ---- Work whose counts are known ---- */

static void touch_pages(void *pages)
{
    for (size_t i = 0; i < TRIAL_PAGES; i++)
        ((volatile char *)pages)[i * MEMORY_PAGE] = 1;
}

static void have_kernel_touch_pages(void *pages)
{
    for (size_t i = 0; i < TRIAL_PAGES; i++)
        if (getrandom((char *)pages + i * MEMORY_PAGE, 1, 0) != 1)
            return; /* the count will be short, and reported so */
}

static void run_loop(void *unused)
{
    (void)unused;
    arch_run_instructions(TRIAL_INSTRUCTIONS);
}

static void make_system_calls(void *unused)
{
    (void)unused;
    for (int i = 0; i < TRIAL_CALLS; i++)
        syscall(SYS_getppid);
}

/* ---- The checks for counting ---- */

/* The code around the work may add a little. */
static bool counts_about(const char *event, void (*work)(void *), void *context, uint64_t expected,
                         uint64_t slack, struct error *finding)
{
    uint64_t count = 0;

    if (!counter_measure(event, work, context, &count, finding))
        return false;
    error_set(finding, "%s read %" PRIu64 " for a known %" PRIu64, event, count, expected);
    return (count >= expected && count <= expected + slack) ||
           error_append(finding, ", so it cannot be trusted; stop other profilers, or check the "
                                 "hypervisor's support for counters");
}

static bool counts_faults(const char *event, void (*work)(void *), struct error *finding)
{
    size_t size = TRIAL_PAGES * MEMORY_PAGE;
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (pages == MAP_FAILED)
        return error_from_errno(finding, "cannot map pages to try it on");
    (void)madvise(pages, size, MADV_NOHUGEPAGE); /* fails only where there are none */
    bool ok = counts_about(event, work, pages, TRIAL_PAGES, TRIAL_PAGES / 4, finding);
    (void)munmap(pages, size);
    return ok;
}

static bool check_software(struct error *finding)
{
    return counts_faults("page-faults", touch_pages, finding);
}

static bool check_hardware(struct error *finding)
{
    return counts_about("instructions", run_loop, NULL, TRIAL_INSTRUCTIONS,
                        TRIAL_INSTRUCTIONS / 100, finding);
}

static bool check_kernel(struct error *finding)
{
    return counts_faults("page-faults:k", have_kernel_touch_pages, finding);
}

static bool check_tracepoints(struct error *finding)
{
    return counts_about("syscalls:sys_enter_getppid", make_system_calls, NULL, TRIAL_CALLS, 0,
                        finding);
}

/* A run raises its soft limits to the hard ones, so those are what count. */
static uint64_t hard_limit(int resource)
{
    struct rlimit limit = {0};

    (void)getrlimit(resource, &limit); /* fails only for a bad resource */
    return limit.rlim_max;
}

static bool check_descriptors(struct error *finding)
{
    uint64_t limit = hard_limit(RLIMIT_NOFILE), threads = limit / DESCRIPTORS_A_THREAD;

    error_set(finding, "%" PRIu64 " allowed, enough for about %" PRIu64 " live threads", limit,
              threads);
    return threads >= WANTED_THREADS ||
           error_append(finding, "; for more, run `sudo prlimit --pid $$ --nofile=65536`");
}

static bool check_locked_memory(struct error *finding)
{
    uint64_t limit = hard_limit(RLIMIT_MEMLOCK);

    error_set(finding, "no limit");
    if (limit == RLIM_INFINITY)
        return true;

    /* The kernel gives each user this much for each CPU before it looks at the limit. */
    uint64_t allowance_kb = file_read_number(0, "/proc/sys/kernel/perf_event_mlock_kb");
    uint64_t bytes = limit + allowance_kb * 1024 * sysconf(_SC_NPROCESSORS_ONLN);
    error_set(finding, "%" PRIu64 " KiB allowed, enough for about %" PRIu64 " live threads",
              bytes / 1024, bytes / COUNTER_LOCKED_BYTES);
    return bytes / COUNTER_LOCKED_BYTES >= WANTED_THREADS ||
           error_append(finding, "; further ones are timed less precisely unless you are root, so "
                                 "run `sudo sysctl kernel.perf_event_mlock_kb=16384`");
}

static const struct check counting_checks[] = {
    {"ptrace", tracee_can_seize_child, true, "a program that fnstat starts is traced"},
    {"attaching", tracee_can_seize_other, false, "-p can trace a running process"},
    {"software events", check_software, false, NULL},
    {"hardware counters", check_hardware, false, NULL},
    {"kernel counting", check_kernel, false, NULL},
    {"tracepoints", check_tracepoints, false, NULL},
    {"switch records", counter_can_record_switches, false,
     "times leave out fnstat's own delays, and profiles show when threads wait"},
    {"file descriptors", check_descriptors, false, NULL},
    {"locked memory", check_locked_memory, false, NULL},
    {0},
};

/* ---- Output ---- */

/* A `command` counts as one word, so that it can be copied from one line. */
static int word_length(const char *text)
{
    int length = 0;

    for (bool quoted = false; text[length] && (quoted || text[length] != ' '); length++)
        quoted ^= text[length] == '`';
    return length;
}

static void print_wrapped(const char *text, int indent)
{
    for (int column = indent; *text; text += strspn(text, " ")) {
        int length = word_length(text);
        if (column > indent && column + 1 + length > LINE_WIDTH) {
            printf("\n%*s", indent, "");
            column = indent;
        }
        column += printf("%s%.*s", column > indent ? " " : "", length, text);
        text += length;
    }
    putchar('\n');
}

struct verdict {
    bool is_possible, is_whole;
};

static struct verdict run_list(const struct check *checks)
{
    struct verdict verdict = {true, true};

    for (const struct check *check = checks; check->name; check++) {
        struct error finding = {0};
        (void)fflush(stdout); /* checks fork; a failure is caught at the end */
        bool passes = check->passes(&finding);
        int indent = printf("%-3s %-18s ", passes ? "ok" : "NO", check->name);
        print_wrapped(passes && check->success ? check->success : finding.text, indent);
        verdict.is_whole &= passes;
        verdict.is_possible &= passes || !check->is_essential;
    }
    putchar('\n');
    return verdict;
}

static void conclude(struct verdict verdict, const char *success, const char *failure)
{
    if (verdict.is_possible)
        printf("%s%s.\n", success, verdict.is_whole ? "" : ", without what is marked NO");
    else
        puts(failure);
}

/* Only counting decides the result. */
static bool run_checks(void)
{
    struct verdict counting = run_list(counting_checks), sampling = run_list(sampling_checks);

    conclude(counting, "Regions can be counted here",
             "Regions cannot be counted here until ptrace works.");
    conclude(sampling, "Programs can be sampled here",
             "Programs cannot be sampled here until the sampling event works.");
    return counting.is_possible;
}

int doctor_command(int argc, char **argv)
{
    bool wants_help = argc > 1 && (strcmp(argv[1], "-h") == 0 || strcmp(argv[1], "--help") == 0);
    struct error err;

    if (argc > 1 && !wants_help) {
        error_set(&err, "doctor takes no argument, but got '%s'; see `fnstat doctor --help`",
                  argv[1]);
        return say_failure(&err);
    }
    if (wants_help)
        fputs(usage, stdout);
    return finish_printing(wants_help || run_checks() ? EXIT_SUCCESS : EXIT_FAILURE);
}
