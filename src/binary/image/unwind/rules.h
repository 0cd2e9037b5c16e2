/* The rules that an unwind entry gives for one instruction. */
#pragma once

#include "entries.h"

enum rule_kind {
    RULE_SAME,
    RULE_UNDEFINED,
    RULE_AT_OFFSET, /* from the frame address */
    RULE_IS_OFFSET,
    RULE_REGISTER, /* plus the offset */
    RULE_AT_EXPRESSION,
    RULE_IS_EXPRESSION,
};

struct rule {
    uint8_t kind;
    uint8_t base;
    uint32_t expression_size;
    union {
        uint64_t offset;
        const uint8_t *expression;
    };
};

struct frame_rules {
    struct rule frame;
    struct rule of[UNWIND_REGISTERS];
    bool is_of_signal;
};

bool frame_rules_at(struct image *image, uint64_t address, struct frame_rules *out);

static inline struct cursor rule_expression(const struct rule *rule)
{
    return (struct cursor){.at = rule->expression, .left = rule->expression_size};
}
