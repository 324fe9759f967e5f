/* What the bridge calls in PyTorch 2.10 and later, found by name in the running process.
 *
 * Most of it is PyTorch's stable C interface. That interface swallows exceptions and has no access
 * to the backend flags or to an overridden kernel, so those come from C++ functions, declared here
 * as the Itanium C++ ABI passes their arguments. A mangled name spells out the argument types:
 * where one changes, the lookup fails and nothing is registered.
 */
#ifndef AW_TORCH_ABI_H
#define AW_TORCH_ABI_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The release whose encoding of the stack we read: 2.10. */
#define TORCH_ABI_VERSION (UINT64_C(2) << 56 | UINT64_C(10) << 48)

/* at::Tensor. A pointer to one is the C interface's handle, and C++'s `const Tensor &`. */
typedef struct torch_tensor {
    void *impl;
} torch_tensor;

/* A returned at::Tensor, or a std::tuple of two or three, which libstdc++ stores last first. C++
 * returns these through a hidden pointer, and C does the same for a struct of this size. */
typedef struct torch_results {
    void *impl[3];
} torch_results;

typedef struct torch_optional_tensor {
    void *impl;
    bool present;
} torch_optional_tensor;

/* IntArrayRef, and SymIntArrayRef while its numbers are plain. */
typedef struct torch_ints {
    const int64_t *values;
    size_t count;
} torch_ints;

typedef struct torch_optional_ints {
    torch_ints ints;
    bool present;
} torch_optional_ints;

typedef struct torch_mask {
    bool wanted[3];
} torch_mask;

/* Reads its arguments from the stack and owns them; writes its results over them. */
typedef void (*torch_kernel)(uint64_t *stack, uint64_t arguments, uint64_t results);
typedef void (*torch_range_fn)(int64_t begin, int64_t end, void *context);

/* The first of each pair is for the CPU and the second for GPUs, which ROCm also calls CUDA. */
enum { TORCH_CPU, TORCH_GPU, TORCH_DEVICE_TYPES };
enum { TORCH_I64 = 4, TORCH_F16 = 5, TORCH_F32 = 6, TORCH_F64 = 7, TORCH_BF16 = 15 };
enum { TORCH_BYTE = 0, TORCH_CONTIGUOUS = 0 };
enum { TORCH_BACKEND_CUDA = 1, TORCH_BACKEND_MKLDNN = 2, TORCH_OP_CONV = 1 };
enum { TORCH_PRECISION_TF32 = 2, TORCH_PRECISION_BF16 = 3 };

typedef struct torch_functions {
    /* These give 0 on success. */
    int32_t (*library)(const char *space, const char *key, const char *file, uint32_t line,
                       void **library);
    int32_t (*implement)(void *library, const char *name, torch_kernel kernel, uint64_t version);
    int32_t (*list_size)(void *list, size_t *size);
    int32_t (*list_item)(void *list, size_t index, uint64_t *item);
    int32_t (*list_delete)(void *list);
    int32_t (*is_defined)(torch_tensor *tensor, bool *defined);
    int32_t (*dim)(torch_tensor *tensor, int64_t *rank);
    int32_t (*sizes)(torch_tensor *tensor, const int64_t **sizes);
    int32_t (*strides)(torch_tensor *tensor, const int64_t **strides);
    int32_t (*dtype)(torch_tensor *tensor, int32_t *dtype);
    int32_t (*device_type)(torch_tensor *tensor, int32_t *type);
    int32_t (*device_index)(torch_tensor *tensor, int32_t *index);
    int32_t (*data)(torch_tensor *tensor, const void **data);
    int32_t (*empty)(int64_t rank, const int64_t *sizes, const int64_t *strides, int32_t dtype,
                     int32_t device_type, int32_t device_index, torch_tensor **tensor);
    int32_t (*view)(torch_tensor *base, int64_t rank, const int64_t *sizes, const int64_t *strides,
                    int64_t offset, torch_tensor **view);
    int32_t (*undefined)(torch_tensor **tensor);
    int32_t (*copy)(torch_tensor *to, torch_tensor *from, int32_t non_blocking);
    int32_t (*tensor_delete)(torch_tensor *tensor);
    int32_t (*threads)(uint32_t *count);
    int32_t (*parallel_for)(int64_t begin, int64_t end, int64_t grain, torch_range_fn work,
                            void *context);
    int32_t (*current_stream)(int32_t device_index, void **stream);

    /* These are C++, and may throw. */
    void (*operator_delete)(void *memory);
    const void *(*context)(void);
    bool (*cudnn_benchmark)(const void *context);
    bool (*cudnn_enabled)(const void *context);
    bool (*mkldnn_enabled)(const void *context);
    int (*precision)(const void *context, int backend, int operation);
    int (*conv_backend)(const torch_tensor *x, const torch_tensor *w,
                        const torch_optional_tensor *bias, torch_ints stride, torch_ints padding,
                        torch_ints dilation, bool transposed, torch_ints output_padding,
                        int64_t *groups, torch_optional_ints bias_sizes);
    int8_t (*conv_memory_format)(const torch_tensor *x, const torch_tensor *w, int backend);
    torch_results (*convolution)(const torch_tensor *x, const torch_tensor *w,
                                 const torch_optional_tensor *bias, torch_ints stride,
                                 torch_ints padding, torch_ints dilation, bool transposed,
                                 torch_ints output_padding, int64_t groups, bool benchmark,
                                 bool deterministic, bool cudnn_enabled, bool allow_tf32);
    torch_results (*convolution_backward[TORCH_DEVICE_TYPES])(
        const torch_tensor *dy, const torch_tensor *x, const torch_tensor *w,
        torch_optional_ints bias_sizes, torch_ints stride, torch_ints padding, torch_ints dilation,
        bool transposed, torch_ints output_padding, int64_t groups, torch_mask mask);
    torch_results (*topk[TORCH_DEVICE_TYPES])(const torch_tensor *x, int64_t k, int64_t dim,
                                              bool largest, bool sorted);
} torch_functions;

extern torch_functions torch;

/* Fills `torch` from a loaded file and what it links. Gives the name that is missing, or NULL. */
const char *torch_find_functions(const char *file, bool with_gpu);

#endif
