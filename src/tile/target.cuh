/* What the target has. family.h tells the host the same; the two must agree. */
#ifndef AW_TILE_TARGET_CUH
#define AW_TILE_TARGET_CUH

#ifdef __CUDA_ARCH__
#define HAS_MMA (__CUDA_ARCH__ >= 750)
#define HAS_MMA_SM80 (__CUDA_ARCH__ >= 800) /* bf16, TF32, and twice the depth */
#define HAS_ASYNC_COPY (__CUDA_ARCH__ >= 800)
#define HAS_DP4A (__CUDA_ARCH__ >= 610)
#else
#define HAS_MMA 0
#define HAS_MMA_SM80 0
#define HAS_ASYNC_COPY 0
#define HAS_DP4A 0
#endif

#if defined(__gfx90a__) || defined(__gfx942__) || defined(__gfx950__)
#define HAS_MFMA 1
#else
#define HAS_MFMA 0
#endif

#if defined(__GFX11__) && AW_WAVE_SIZE == 32
#define HAS_WMMA 11
#elif defined(__GFX12__) && AW_WAVE_SIZE == 32
#define HAS_WMMA 12
#else
#define HAS_WMMA 0
#endif

#if HAS_MFMA || HAS_WMMA || defined(__gfx1030__) || defined(__gfx1031__) ||                        \
    defined(__gfx1032__) || defined(__gfx1033__) || defined(__gfx1034__) ||                        \
    defined(__gfx1035__) || defined(__gfx1036__)
#define HAS_PACKED_DOT 1
#else
#define HAS_PACKED_DOT 0
#endif

#endif
