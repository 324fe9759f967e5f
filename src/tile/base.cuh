/* What every kernel starts from. No vendor header is used.
 *
 * ptx.cuh and amdgcn.cuh are the only files that hold instructions or builtins. Both define:
 *
 *     DEVICE                         begins a function, which is always inlined
 *     KERNEL(threads, blocks)        begins an entry point, `KERNEL(256, 2) name(args a)`, whose
 *                                    registers leave room for that many blocks on a processor
 *     arguments_at(a)                the address of that one argument, for a large one
 *     in_device_memory(address)      the same address, with that fact told to the compiler
 *     shared_memory()                the block's dynamic shared memory, aligned to 128 bytes
 *     thread_id(), block_x(), block_y(), block_z()
 *     barrier()                      for the block; orders shared memory
 *     wave_barrier()                 the same for one wave
 *     shuffle(word, lane)            that lane's word; the whole wave must call it
 *     multiply_high(a, b), multiply_high64(a, b)
 *     fast_exp2(x), fast_reciprocal(x)
 *     f16_to_float(bits), pack_f16(low, high), pack_bf16(low, high)
 *     wait_for_previous_kernel()     before a kernel launched with early_start touches memory
 *     let_next_kernel_start()
 */
#ifndef AW_TILE_BASE_CUH
#define AW_TILE_BASE_CUH

/* hipRTC's releases disagree about the standard names. */
typedef signed char i8;
typedef unsigned char u8;
typedef unsigned short u16;
typedef int i32;
typedef unsigned int u32;
typedef long long i64;
typedef unsigned long long u64;

/* The widest access of one thread. */
#define CHUNK_BYTES 16
typedef struct alignas(CHUNK_BYTES) chunk {
    u32 word[4];
} chunk;

#define UNROLL _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")

/* For constants and values alike. The arguments are evaluated twice. */
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define CEIL_DIV(a, b) (((a) + (b)-1) / (b))

#ifdef __CUDA_ARCH__
#include "tile/ptx.cuh"
#else
#include "tile/amdgcn.cuh"
#endif

DEVICE int lane_id(void) {
    return (int)((u32)thread_id() % AW_WAVE_SIZE);
}

DEVICE int wave_id(void) {
    return (int)((u32)thread_id() / AW_WAVE_SIZE);
}

typedef union float_word {
    u32 bits;
    float value;
} float_word;

DEVICE float float_from_bits(u32 bits) {
    float_word word;
    word.bits = bits;
    return word.value;
}

DEVICE u32 float_bits(float value) {
    float_word word;
    word.value = value;
    return word.bits;
}

DEVICE float shuffle_float(float value, int lane) {
    return float_from_bits(shuffle(float_bits(value), lane));
}

DEVICE chunk zero_chunk(void) {
    chunk zero = {{0, 0, 0, 0}};
    return zero;
}

#endif
