/* What tests share: a scratch folder, shell commands, and reading CSV.
 * If $ONLY is set, a program runs only the tests whose names begin with a match for that glob. */
#pragma once

#include "base/base.h"
#include "needs.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

/* Valid until the test program ends. */
struct outcome {
    int status; /* 128 + the signal if one killed it */
    const char *out, *err;
};

/* This test program's own folder, made on first use and removed at exit. Anyone may write in it. */
const char *scratch_folder(void);
/* Gives a forked child a folder of its own, with links to the files in its parent's. */
void scratch_branch(void);
const char *scratch_path(const char *name);
void scratch_write(const char *name, const char *text);
/* For a forked child: moves to the folder, which must exist, and sets what `shell` promises. */
bool scratch_enter(void);

/* Runs a line of sh in the scratch folder, and fails the test if it has not ended in two minutes.
 * `fnstat` is on its PATH, and $TESTS is the folder of the tests' sources. */
struct outcome shell(const char *format, ...) PRINTF_LIKE(1);
/* The same, and fails the test unless the status is 0. */
struct outcome shell_ok(const char *format, ...) PRINTF_LIKE(1);
/* In place of the two minutes, such as "15m". */
void shell_set_patience(const char *duration);

/* Frees `memory` when the test program ends, and returns it. */
void *keep(void *memory);

/* The cell under `column` in the first row that starts with the cell `row`. */
const char *csv_text(const char *csv, const char *row, const char *column);
uint64_t csv_number(const char *csv, const char *row, const char *column);

/* The number that follows the first `label`, which must be there. */
uint64_t number_after(const char *text, const char *label);

void assert_contains(const char *text, const char *part);
void assert_lacks(const char *text, const char *part);
