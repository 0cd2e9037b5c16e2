/* Reading the records out of a ring that the kernel writes. */
#include "linux/perf/sampling.h"

#include <stdlib.h>
#include <string.h>

void counter_drain_ring(struct perf_event_mmap_page *control, size_t data_bytes, uint32_t type,
                        counter_record_taker *take, void *context)
{
    const uint8_t *data = (const uint8_t *)control + MEMORY_PAGE;
    uint64_t head = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE);

    for (uint64_t tail = control->data_tail; tail < head;) {
        size_t offset = tail & (data_bytes - 1), to_end = data_bytes - offset;
        const struct perf_event_header *header = (const void *)(data + offset);
        size_t size = header->size;

        if (size < sizeof *header || size > head - tail)
            break;
        tail += size;
        if (type && header->type != type)
            continue;
        if (size <= to_end) {
            take(context, header);
            continue;
        }
        uint8_t *joined = must_alloc(size, 1);
        memcpy(joined, header, to_end);
        memcpy(joined + to_end, data, size - to_end);
        take(context, (const void *)joined);
        free(joined);
    }
    __atomic_store_n(&control->data_tail, head, __ATOMIC_RELEASE);
}
