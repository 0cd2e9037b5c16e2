/* The memory that a program shares with us. We hand it out in chunks, and keep the books here,
 * where the target cannot write. A forked child gets a pool of its own, so that it can do nothing
 * to its parent. */
#pragma once

#include "state.h"

enum { FIRST_ARENA = 8 << 10 }; /* for a thread's ledger */

/* Maps as much of the run's call numbers as the rows so far need. */
bool pool_cover_rows(struct thread *via, struct error *err);
/* Their address, or 0. */
uint64_t pool_call_numbers(const struct program *program);
/* At least `size` zeroed bytes. */
bool pool_take(struct thread *via, size_t size, struct chunk *chunk, struct error *err);
void pool_give_back(struct program *program, chunk_list *chunks);
/* Copies from an address of the target's, if all of that is in one of the chunks. */
bool pool_read(const chunk_list *chunks, uint64_t address, void *bytes, size_t size);
/* Our own address for the same, or NULL. */
void *pool_find(const chunk_list *chunks, uint64_t address, size_t size);
bool pool_map(struct thread *via, struct space_file *files, size_t count, struct error *err);
bool pool_unmap_all(struct thread *via, struct error *err);
void pool_close(struct program *program);
