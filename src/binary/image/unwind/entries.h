/* Unwind entries (FDEs), from .eh_frame or .debug_frame. */
#pragma once

#include "binary/image/internal.h"

struct unwind_entry {
    struct address_range range;
    struct cursor common_program, program;
    uint64_t code_factor, data_factor;
    uint8_t address_encoding;
    bool is_of_signal;
    uint64_t exception_table; /* the LSDA, or 0 */
};

bool unwind_eh_frame_entry(struct image *image, uint64_t address, struct unwind_entry *out);
/* Falls back on .debug_frame, which may mean reading debug data. */
bool unwind_entry(struct image *image, uint64_t address, struct unwind_entry *out);
/* Reads a pointer in one of the DW_EH_PE encodings. */
uint64_t unwind_pointer(struct cursor *cursor, uint8_t encoding);
