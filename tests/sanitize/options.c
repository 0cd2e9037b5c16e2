/* Linked into fnstat and the tests by `make sanitize`, to send each report to a file that fails
 * the run. Options in the environment would also reach the programs that fnstat measures. */
#ifndef SANITIZER_REPORTS
#define SANITIZER_REPORTS "."
#endif

#define TO_A_FILE "log_path=" SANITIZER_REPORTS "/report:log_exe_name=1"

const char *__asan_default_options(void)
{
    return TO_A_FILE ":detect_stack_use_after_return=1";
}

const char *__ubsan_default_options(void)
{
    return TO_A_FILE ":print_stacktrace=1";
}
