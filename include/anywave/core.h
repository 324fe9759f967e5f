/* Statuses, element types and tensor descriptors.
 *
 * Every function may be called from any thread. Every descriptor begins with its own size, which
 * the caller sets to sizeof; it only ever grows at the end, and a field left zero means the
 * default.
 */
#ifndef ANYWAVE_CORE_H
#define ANYWAVE_CORE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define AW_API extern "C" __attribute__((visibility("default")))
#else
#define AW_API extern __attribute__((visibility("default")))
#endif

#define AW_VERSION "0.1.0"

typedef enum aw_status {
    AW_OK = 0,
    AW_INVALID = 1,       /* an argument or an input file is wrong */
    AW_UNSUPPORTED = 2,   /* valid, but not possible with this device, solver or limit */
    AW_NO_DEVICE = 3,     /* the device, its driver or its compiler is absent */
    AW_OUT_OF_MEMORY = 4, /* on the host or the device; the caller may free some and go on */
    AW_DRIVER_ERROR = 5,  /* the vendor's runtime reported a failure */
    AW_COMPILE_ERROR = 6, /* the message holds the compiler's log */
    AW_IO_ERROR = 7,
    AW_NOT_FOUND = 8,
} aw_status;

/* The version of the library that is loaded, which may be later than AW_VERSION. */
AW_API const char *aw_version(void);
AW_API const char *aw_status_name(aw_status status);

/* The cause of this thread's latest failure. Valid until the thread's next call. */
AW_API const char *aw_last_error(void);

typedef enum aw_dtype {
    AW_F32 = 0,
    AW_F16 = 1,
    AW_BF16 = 2,
    AW_F64 = 3,
    AW_I8 = 4,
    AW_I32 = 5,
    AW_I64 = 6,
    AW_U8 = 7,
} aw_dtype;

/* Bytes in one element; 0 for a value that is no type. */
AW_API size_t aw_dtype_size(aw_dtype dtype);
AW_API const char *aw_dtype_name(aw_dtype dtype);

#define AW_MAX_RANK 8

/* The shape and layout of a tensor, without its address. */
typedef struct aw_tensor_desc {
    size_t size;
    aw_dtype dtype;
    int32_t rank;
    int64_t shape[AW_MAX_RANK];   /* batch, channels, then space, whatever the layout */
    int64_t strides[AW_MAX_RANK]; /* in elements; an input's may be zero or negative */
    /* A power of two that the address of element 0 will be a multiple of, in bytes; 0 means 16.
     * GPU plans rely on it and refuse to run on other addresses. CPU plans ignore it. */
    size_t alignment;
} aw_tensor_desc;

typedef enum aw_layout {
    AW_CHANNELS_FIRST = 0, /* row-major: NCHW */
    AW_CHANNELS_LAST = 1,  /* axis 1 varies fastest: NHWC */
} aw_layout;

/* Describes a dense tensor. */
AW_API aw_status aw_tensor_init(aw_tensor_desc *desc, size_t desc_size, aw_dtype dtype,
                                int32_t rank, const int64_t *shape, aw_layout layout);

/* The bytes from the tensor's lowest element to the end of its highest; 0 when it is empty. */
AW_API aw_status aw_tensor_bytes(const aw_tensor_desc *desc, size_t *bytes);

typedef enum aw_activation {
    AW_IDENTITY = 0,
    AW_RELU = 1,
    AW_LEAKY_RELU = 2,
    AW_SILU = 3,
    AW_GELU = 4, /* the exact form, with erf */
} aw_activation;

#endif
