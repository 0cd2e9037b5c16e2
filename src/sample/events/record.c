#include "record.h"

#include <asm/perf_regs.h>
#include <stdlib.h>
#include <string.h>

enum { WORD = sizeof(uint64_t), ID_SIZE = 3 * WORD };

struct reader {
    const uint8_t *at, *end;
    bool failed;
};

static const uint8_t *take(struct reader *reader, uint64_t size)
{
    const uint8_t *taken = reader->at;

    reader->failed |= size > (uint64_t)(reader->end - reader->at);
    if (reader->failed)
        return NULL;
    reader->at += size;
    return taken;
}

static uint64_t take_number(struct reader *reader, size_t size)
{
    const uint8_t *bytes = take(reader, size);
    uint64_t number = 0;

    if (bytes)
        memcpy(&number, bytes, size);
    return number;
}

static uint64_t take_if(struct reader *reader, uint64_t is_there)
{
    return is_there ? take_number(reader, WORD) : 0;
}

static void take_thread_and_time(struct reader *reader, struct record *record)
{
    record->pid = (pid_t)take_number(reader, sizeof(pid_t));
    record->tid = (pid_t)take_number(reader, sizeof(pid_t));
    record->time_ns = take_number(reader, WORD);
}

struct snapshot *snapshot_new(size_t size)
{
    struct snapshot *snapshot = must_resize(NULL, 1, sizeof *snapshot + size);

    *snapshot = (struct snapshot){.stack = {.size = size, .bytes = snapshot->storage}};
    return snapshot;
}

static struct snapshot *snapshot_of(const uint8_t *bytes, size_t size)
{
    struct snapshot *snapshot = snapshot_new(bytes ? size : 0);

    if (bytes)
        memcpy(snapshot->storage, bytes, size);
    return snapshot;
}

static void take_chain(struct reader *reader, struct record *record)
{
    uint64_t count = take_number(reader, WORD);
    size_t size = count <= UINT16_MAX ? count * WORD : SIZE_MAX;

    record->snapshot = snapshot_of(take(reader, size), size);
    record->snapshot->is_chain = true;
}

static struct frame_registers take_registers(struct reader *reader, uint64_t mask)
{
    static const uint8_t names[PERF_REG_X86_64_MAX] = {
        [PERF_REG_X86_AX] = X86_RAX,  [PERF_REG_X86_BX] = X86_RBX,  [PERF_REG_X86_CX] = X86_RCX,
        [PERF_REG_X86_DX] = X86_RDX,  [PERF_REG_X86_SI] = X86_RSI,  [PERF_REG_X86_DI] = X86_RDI,
        [PERF_REG_X86_BP] = ARCH_FP,  [PERF_REG_X86_SP] = ARCH_SP,  [PERF_REG_X86_IP] = UNWIND_PC,
        [PERF_REG_X86_R8] = X86_R8,   [PERF_REG_X86_R9] = X86_R9,   [PERF_REG_X86_R10] = X86_R10,
        [PERF_REG_X86_R11] = X86_R11, [PERF_REG_X86_R12] = X86_R12, [PERF_REG_X86_R13] = X86_R13,
        [PERF_REG_X86_R14] = X86_R14, [PERF_REG_X86_R15] = X86_R15,
    };
    struct frame_registers registers = {0};

    if (take_number(reader, WORD) == PERF_SAMPLE_REGS_ABI_NONE)
        return registers;
    for (size_t bit = 0; bit < COUNT_OF(names); bit++) {
        if (mask >> bit & 1) {
            registers.of[names[bit]] = take_number(reader, WORD);
            registers.known |= 1U << names[bit];
        }
    }
    return registers;
}

/* The kernel sets aside the size that was asked for, and then says how much it could fill. */
static void take_stack(struct reader *reader, const struct frame_registers *registers,
                       struct record *record)
{
    uint64_t room = take_number(reader, WORD);
    const uint8_t *bytes = take(reader, room);
    uint64_t filled = take_if(reader, room);

    record->snapshot = snapshot_of(bytes, filled < room ? filled : room);
    record->snapshot->registers = *registers;
    record->snapshot->stack.start = registers->of[ARCH_SP];
}

static void keep_bytes(struct record *record, const void *bytes, size_t size)
{
    if (!bytes)
        return;
    record->bytes = must_alloc(size + 1, 1); /* so a name ends */
    record->size = (uint32_t)size;
    memcpy(record->bytes, bytes, size);
}

static void take_sample(struct reader *reader, struct sample_layout layout, struct record *record)
{
    struct frame_registers registers = {0};

    record->event_id = take_number(reader, WORD);
    record->pc = take_if(reader, layout.type & PERF_SAMPLE_IP);
    take_thread_and_time(reader, record);
    record->address = take_if(reader, layout.type & PERF_SAMPLE_ADDR);
    if (layout.type & PERF_SAMPLE_CALLCHAIN) {
        take_chain(reader, record);
    } else if (layout.type & PERF_SAMPLE_RAW) {
        size_t size = take_number(reader, sizeof(uint32_t));
        keep_bytes(record, take(reader, size), size);
    }
    if (layout.type & PERF_SAMPLE_REGS_USER)
        registers = take_registers(reader, layout.registers);
    record->user_pc = registers.of[UNWIND_PC];
    if (layout.type & PERF_SAMPLE_STACK_USER && !record->snapshot)
        take_stack(reader, &registers, record);
    record->weight = take_if(reader, layout.type & PERF_SAMPLE_WEIGHT);
    record->data_source = take_if(reader, layout.type & PERF_SAMPLE_DATA_SRC);
}

/* 0 for a record whose body is not kept. */
static size_t least_size_of(uint32_t type)
{
    switch (type) {
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        return sizeof(struct task_record);
    case PERF_RECORD_COMM:
    case PERF_RECORD_READ:
        return sizeof(struct name_record);
    case PERF_RECORD_MMAP2:
        return sizeof(struct map_record);
    default:
        return 0;
    }
}

static bool take_other(struct reader *reader, const struct perf_event_header *header,
                       struct record *record)
{
    size_t least_size = least_size_of(header->type);

    if (header->size < (least_size ? least_size : sizeof *header) + ID_SIZE)
        return false;

    struct reader id = {reader->end - ID_SIZE, reader->end, false};
    take_thread_and_time(&id, record);
    record->event_id = take_number(&id, WORD);
    if (least_size)
        keep_bytes(record, header, header->size);
    if (header->type == PERF_RECORD_LOST)
        take_number(reader, WORD);
    if (header->type == PERF_RECORD_LOST || header->type == PERF_RECORD_LOST_SAMPLES)
        record->lost = take_number(reader, WORD);
    return least_size || record->lost || header->type == PERF_RECORD_SWITCH ||
           header->type == PERF_RECORD_THROTTLE;
}

bool record_parse(const struct perf_event_header *header, struct sample_layout layout,
                  struct record *record)
{
    struct reader reader = {(const uint8_t *)(header + 1), (const uint8_t *)header + header->size,
                            false};
    bool is_useful = true;

    *record = (struct record){.type = header->type, .misc = header->misc};
    if (header->type == PERF_RECORD_SAMPLE)
        take_sample(&reader, layout, record);
    else
        is_useful = take_other(&reader, header, record);
    if (is_useful && !reader.failed)
        return true;
    record_free(record);
    return false;
}

void record_free(struct record *record)
{
    free(record->snapshot);
    free(record->bytes);
    record->snapshot = NULL;
    record->bytes = NULL;
}

size_t record_footprint(const struct record *record)
{
    return sizeof *record + record->size +
           (record->snapshot ? sizeof *record->snapshot + record->snapshot->stack.size : 0);
}

bool record_is_in_kernel(const struct record *record)
{
    return (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
}

bool record_is_exec(const struct record *record)
{
    return record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC;
}
