#include "record.h"

#include <stdlib.h>
#include <sys/param.h>

enum { WORD = sizeof(uint64_t), ID_SIZE = 3 * WORD };

static uint64_t take_if(struct cursor *reader, uint64_t is_there)
{
    return is_there ? cursor_unsigned(reader, WORD) : 0;
}

static void take_thread_and_time(struct cursor *reader, struct record *record)
{
    record->pid = (pid_t)cursor_unsigned(reader, sizeof(pid_t));
    record->tid = (pid_t)cursor_unsigned(reader, sizeof(pid_t));
    record->time_ns = cursor_unsigned(reader, WORD);
}

struct snapshot *snapshot_new(size_t size)
{
    struct snapshot *snapshot = must_resize(NULL, 1, sizeof *snapshot + size);

    *snapshot = (struct snapshot){.stack = {.size = size, .bytes = snapshot->storage}};
    return snapshot;
}

static struct snapshot *snapshot_of(struct cursor bytes)
{
    struct snapshot *snapshot = snapshot_new(bytes.left);

    cursor_copy(&bytes, snapshot->storage, bytes.left);
    return snapshot;
}

static void take_chain(struct cursor *reader, struct record *record)
{
    uint64_t count = cursor_unsigned(reader, WORD);
    size_t size = count <= UINT16_MAX ? count * WORD : SIZE_MAX;

    record->snapshot = snapshot_of(cursor_take(reader, size));
    record->snapshot->is_chain = true;
}

/* The kernel sets aside the size that was asked for, and then says how much it could fill. */
static void take_stack(struct cursor *reader, const struct frame_registers *registers,
                       struct record *record)
{
    uint64_t room = cursor_unsigned(reader, WORD);
    struct cursor bytes = cursor_take(reader, room);
    uint64_t filled = take_if(reader, room);

    bytes.left = MIN(bytes.left, filled);
    record->snapshot = snapshot_of(bytes);
    record->snapshot->registers = *registers;
    record->snapshot->stack.start = registers->of[ARCH_SP];
}

static void keep_bytes(struct record *record, const void *bytes, size_t size)
{
    record->bytes = must_alloc(size + 1, 1); /* so a name ends */
    record->size = (uint32_t)size;
    memcpy(record->bytes, bytes, size);
}

static void take_sample(struct cursor *reader, struct sample_layout layout, struct record *record)
{
    struct frame_registers registers = {0};

    record->event_id = cursor_unsigned(reader, WORD);
    record->pc = take_if(reader, layout.type & PERF_SAMPLE_IP);
    take_thread_and_time(reader, record);
    record->address = take_if(reader, layout.type & PERF_SAMPLE_ADDR);
    if (layout.type & PERF_SAMPLE_CALLCHAIN) {
        take_chain(reader, record);
    } else if (layout.type & PERF_SAMPLE_RAW) {
        struct cursor raw = cursor_take(reader, cursor_unsigned(reader, sizeof(uint32_t)));
        keep_bytes(record, raw.at, raw.left);
    }
    if (layout.type & PERF_SAMPLE_REGS_USER &&
        cursor_unsigned(reader, WORD) != PERF_SAMPLE_REGS_ABI_NONE)
        registers = arch_read_sampled_registers(reader, layout.registers);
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

static bool take_other(struct cursor *reader, const struct perf_event_header *header,
                       struct record *record)
{
    size_t least_size = least_size_of(header->type);

    if (header->size < (least_size ? least_size : sizeof *header) + ID_SIZE)
        return false;

    struct cursor id =
        cursor_in((struct bytes){(const uint8_t *)header, header->size}, header->size - ID_SIZE);
    take_thread_and_time(&id, record);
    record->event_id = cursor_unsigned(&id, WORD);
    if (least_size)
        keep_bytes(record, header, header->size);
    if (header->type == PERF_RECORD_LOST)
        cursor_unsigned(reader, WORD);
    if (header->type == PERF_RECORD_LOST || header->type == PERF_RECORD_LOST_SAMPLES)
        record->lost = cursor_unsigned(reader, WORD);
    return least_size || record->lost || header->type == PERF_RECORD_SWITCH ||
           header->type == PERF_RECORD_THROTTLE;
}

bool record_parse(const struct perf_event_header *header, struct sample_layout layout,
                  struct record *record)
{
    struct cursor reader =
        cursor_in((struct bytes){(const uint8_t *)header, header->size}, sizeof *header);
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
