/* Decompression of untrusted bytes. The caller frees the data, which is NULL if the input is
 * damaged or would grow beyond what real debug data does. */
#ifndef FNSTAT_BINARY_IMAGE_ELF_DECOMPRESS_H
#define FNSTAT_BINARY_IMAGE_ELF_DECOMPRESS_H

#include "base/cursor.h"

struct bytes decompress_zstd(struct bytes packed, uint64_t size);
struct bytes decompress_xz(struct bytes packed);

#endif
