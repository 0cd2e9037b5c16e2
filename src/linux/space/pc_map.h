/* A stub area's PC map entries. A forked child shares those that its parent had. NULL is none. */
#pragma once

#include "arch/emit.h"

struct pc_map;

/* They are added by address. */
void pc_map_add(struct pc_map **pc_map, struct pc_map_entry entry);
/* NULL, or valid until any owner adds one. */
const struct pc_map_entry *pc_map_find(struct pc_map *pc_map, uint64_t pc);
/* For one more owner. */
void pc_map_share(struct pc_map *pc_map);
void pc_map_release(struct pc_map *pc_map);
