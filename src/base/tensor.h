/* Checks and measures of tensor descriptors. */
#ifndef AW_BASE_TENSOR_H
#define AW_BASE_TENSOR_H

#include "base/status.h"

/* The widest access that any kernel makes: more alignment than this gains nothing. */
enum { AW_VECTOR_BYTES = 16 };

/* Copies and checks a caller's descriptor. In the copy, `alignment` is explicit and at most
 * AW_VECTOR_BYTES, and every count and offset of the tensor, in bytes, fits 62 bits. */
aw_status aw_tensor_read(aw_tensor_desc *tensor, const aw_tensor_desc *given, const char *name);

int64_t aw_tensor_elements(const aw_tensor_desc *tensor);

/* The lowest offset, and one past the highest, in elements from element 0. Both 0 when empty. */
void aw_tensor_span(const aw_tensor_desc *tensor, int64_t *begin, int64_t *end);

/* Refuses an output whose strides could put two elements at one address. */
aw_status aw_tensor_check_writable(const aw_tensor_desc *tensor, const char *name);

/* Whether it is dense in that layout, whatever the strides of its axes of size 1. */
bool aw_tensor_has_layout(const aw_tensor_desc *tensor, aw_layout layout);

/* The `alignment` that an address has. */
size_t aw_address_alignment(const void *address);

typedef struct aw_shape_text {
    char text[AW_MAX_RANK * 22 + 3];
} aw_shape_text;

/* "[2, 3, 5]", for messages: `aw_shape(x->rank, x->shape).text`. */
aw_shape_text aw_shape(int rank, const int64_t *values);

#endif
