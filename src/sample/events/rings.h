/* Ring buffers, and the thread that empties them, so that slow work on a record loses no others. */
#pragma once

#include "record.h"

struct rings;

/* Maps the largest that locked memory allows, on each CPU, for each channel that has a layout. */
struct rings *rings_open(const struct sample_layout layouts[CHANNELS], const int *cpus,
                         size_t cpu_count, struct error *err);
size_t rings_size(const struct rings *rings, enum channel channel);
/* What an event's output is to be set to. */
int rings_fd(const struct rings *rings, enum channel channel, size_t cpu_index);

/* `preview` sees each record as it is collected, out of order and from any thread. */
bool rings_start(struct rings *rings, void (*preview)(void *context, const struct record *record),
                 void *context, struct error *err);
/* Appends what has been collected; with `at_once`, all that the rings hold too. Returns the time
 * before which no more is to be expected. */
uint64_t rings_take(struct rings *rings, bool at_once, record_list *out);
/* Takes NULL. */
void rings_close(struct rings *rings);
