/* Restartable sequences, which the kernel knows by their addresses. Programs list them in the
 * section __rseq_cs, for debuggers to keep out of. */
#include "binary/image/internal.h"

#include <gelf.h>
#include <linux/rseq.h>
#include <sys/param.h>

/* The instruction before a sequence announces it, and the kernel forgets that if it preempts the
 * thread anywhere between them. A signature comes just before the code that handles an abort. */
static void add_sequence(struct image *image, uint64_t descriptor, address_ranges *out)
{
    uint64_t start = 0, length = 0, handler = 0;

    if (!image_pointer(image, descriptor + offsetof(struct rseq_cs, start_ip), &start) ||
        !image_pointer(image, descriptor + offsetof(struct rseq_cs, post_commit_offset), &length) ||
        !image_pointer(image, descriptor + offsetof(struct rseq_cs, abort_ip), &handler))
        return;

    struct address_range parts[] = {{start - 1, start + length},
                                    {handler - sizeof(uint32_t), handler}};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i].start < parts[i].end && image_holds_code(image, parts[i]))
            array_push(out, parts[i]);
}

bool image_is_restartable(struct image *image, struct address_range code)
{
    address_ranges *sequences = &image->restartable_sequences;
    GElf_Shdr header;
    size_t size = 0;

    if (!image->facts.has_restartable_sequences)
        return false;
    if (!image->looked_for_sequences &&
        gelf_getshdr(elf_file_section(image->file, "__rseq_cs"), &header) &&
        image_bytes(image, header.sh_addr, &size)) {
        for (uint64_t at = 0; at + sizeof(struct rseq_cs) <= MIN(size, header.sh_size);
             at += sizeof(struct rseq_cs))
            add_sequence(image, header.sh_addr + at, sequences);
        ranges_tidy(sequences);
    }
    image->looked_for_sequences = true;

    size_t before = array_count_up_to(sequences, code.end - 1);
    return before && sequences->items[before - 1].end > code.start;
}
