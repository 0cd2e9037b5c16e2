/* Running fnstat without privileges, whoever runs the tests. */
#pragma once

/* What to write in place of `fnstat` in a line of shell. Skips the test unless
 * perf_event_paranoid is 2. */
const char *fnstat_as_ordinary_user(void);
/* The same for a user that runs nothing else, and so has all of perf_event_mlock_kb. */
const char *fnstat_as_lone_user(void);
