/* The language that CUDA and HIP share, on the host. Every kernel is built after this file. */
#ifndef SIM_DIALECT_H
#define SIM_DIALECT_H

#include "models/instructions.h"

#define __device__
#define __host__
#define __global__
#define __grid_constant__
#define __forceinline__ inline
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __shared__ __attribute__((section(".shared"))) static

/* Unrolling only makes the build slow. */
#define _Pragma(text)

/* The bound becomes that many bytes of padding before the function, which entry.h measures. No
 * other attribute carries a constant expression into the object file. */
#define SIM_LAUNCH_BOUND(threads) patchable_function_entry(threads, threads)
#define __launch_bounds__(threads, ...) __attribute__((SIM_LAUNCH_BOUND(threads)))

#define threadIdx (sim_now.thread)
#define blockIdx (sim_now.block)
#define blockDim (sim_now.block_size)
#define gridDim (sim_now.grid_size)
#define warpSize (sim_now.wave_size)

typedef __SIZE_TYPE__ size_t;

inline void __syncthreads() {
    sim_barrier_sync(0, (int)blockDim.x);
}

#define SIM_MATH(name)                                                                             \
    extern "C" double name(double);                                                                \
    extern "C" float name##f(float);

SIM_MATH(erf)
SIM_MATH(erfc)
SIM_MATH(exp)
SIM_MATH(exp2)
SIM_MATH(fabs)
SIM_MATH(log)
SIM_MATH(sqrt)
SIM_MATH(tanh)
extern "C" double fma(double, double, double), fmax(double, double), fmin(double, double);
extern "C" float fmaf(float, float, float), fmaxf(float, float), fminf(float, float);

namespace sim {

/* Element `index` of a register that holds several. */
template <class Element> Element unpack(unsigned word, int index) {
    Element elements[sizeof word / sizeof(Element)];
    __builtin_memcpy(elements, &word, sizeof word);
    return elements[index];
}

inline int dot4(unsigned a, unsigned b, int sum) {
    for (int i = 0; i < 4; i++)
        sum += unpack<signed char>(a, i) * unpack<signed char>(b, i);
    return sum;
}

inline float flush_subnormal(float x) {
    return __builtin_fabsf(x) < __FLT_MIN__ ? __builtin_copysignf(0, x) : x;
}

} // namespace sim

/* What the checks that standin/build-kernel adds call. */
extern "C" {

void __ubsan_handle_type_mismatch_v1_abort(const void *, const void *address) {
    sim_fault("a misaligned access at %p", address);
}

void __ubsan_handle_out_of_bounds_abort(const void *, int index) {
    sim_fault("index %d is outside its array", index);
}

__attribute__((always_inline)) void sim_check_copy(const void *to, size_t to_alignment,
                                                   const void *from, size_t from_alignment) {
    if ((size_t)to % to_alignment | (size_t)from % from_alignment)
        sim_fault("a misaligned access in a copy from %p to %p", from, to);
}
}

#endif
