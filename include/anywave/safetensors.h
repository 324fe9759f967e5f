/* Reading safetensors files. Opening one reads and checks only its header. */
#ifndef ANYWAVE_SAFETENSORS_H
#define ANYWAVE_SAFETENSORS_H

#include <anywave/core.h>

typedef struct aw_safetensors aw_safetensors;

AW_API aw_status aw_safetensors_open(const char *path, aw_safetensors **file);
AW_API aw_status aw_safetensors_close(aw_safetensors *file);

/* The keys in strcmp's order; NULL past the last. They last as long as the file is open. */
AW_API const char *aw_safetensors_key(const aw_safetensors *file, int64_t index);

/* A tensor as it is stored, which must be in f32, f16, bf16 or f64. AW_NOT_FOUND if the file has no
 * such key. The caller sets tensor->size. */
AW_API aw_status aw_safetensors_describe(const aw_safetensors *file, const char *key,
                                         aw_tensor_desc *tensor);

/* Reads a tensor of exactly `count` elements into host memory, in row-major order. */
AW_API aw_status aw_safetensors_read(aw_safetensors *file, const char *key, float *values,
                                     size_t count);

#endif
