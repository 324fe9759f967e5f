/* Hopper's asynchronous instructions (sm_90a), a thin wrapper for each. Shared memory is named by
 * its 32-bit address. It follows element.cuh, in a kernel that defines WGMMA_COLUMNS,
 * WGMMA_A_TRANSPOSED and WGMMA_B_TRANSPOSED, and WGMMA_FROM_REGISTERS if it needs that form. */
#ifndef AW_TILE_HOPPER_CUH
#define AW_TILE_HOPPER_CUH

/* Lets a kernel take the address of its arguments, as tensor maps need. */
#define IN_PLACE __grid_constant__

DEVICE void mbarrier_init(u32 barrier, u32 arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals)
                 : "memory");
}

DEVICE void fence_mbarrier_inits(void) {
    asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
}

DEVICE void mbarrier_arrive(u32 barrier) {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

/* Arrives, and holds the phase open until bulk copies have delivered `bytes`. */
DEVICE void mbarrier_arrive_expecting(u32 barrier, u32 bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
                 : "memory");
}

/* Arrives once this thread's earlier cp.async copies have landed. */
DEVICE void mbarrier_arrive_after_copies(u32 barrier) {
    asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(barrier) : "memory");
}

/* Returns once the phase of that parity is over. A new barrier's phase 1 counts as over. */
DEVICE void mbarrier_wait(u32 barrier, u32 parity) {
    asm volatile("{ .reg .pred over;\n"
                 "again: mbarrier.try_wait.parity.shared::cta.b64 over, [%0], %1;\n"
                 "@!over bra again; }" ::"r"(barrier),
                 "r"(parity)
                 : "memory");
}

/* Makes this thread's earlier writes to shared memory visible to wgmma and to bulk copies. */
DEVICE void fence_for_async_units(void) {
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

DEVICE void warpgroup_barrier(void) {
    asm volatile("bar.sync %0, 128;" ::"r"(1 + thread_id() / 128) : "memory");
}

/* Of the first two warpgroups. */
DEVICE void consumers_barrier(void) {
    asm volatile("bar.sync 8, 256;" ::: "memory");
}

/* Of the whole block, whose waves may each reach it at a different place in the code. */
DEVICE void roles_barrier(void) {
    asm volatile("barrier.sync 0;" ::: "memory");
}

DEVICE void prefetch_tensor_map(const void *map) {
    asm volatile("prefetch.tensormap [%0];" ::"l"(map));
}

/* Copy the box that starts at the coordinates, with zeros for whatever lies outside the tensor. */
DEVICE void load_box_3d(u32 to, const void *map, u32 barrier, int c0, int c1, int c2) {
    asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 " [%0], [%1, {%3, %4, %5}], [%2];" ::"r"(to),
                 "l"(map), "r"(barrier), "r"(c0), "r"(c1), "r"(c2)
                 : "memory");
}

/* The L2 cache evicts what `streams` before anything else. The rest gets no policy at all: with
 * evict_normal, data that many blocks read comes far more slowly. */
DEVICE void load_box_5d(u32 to, const void *map, u32 barrier, int c0, int c1, int c2, int c3,
                        int c4, bool streams) {
#define LOAD_BOX_5D(hint, policy)                                                                  \
    asm volatile(                                                                                  \
        "{ .reg .b64 first; createpolicy.fractional.L2::evict_first.b64 first;\n"                  \
        "cp.async.bulk.tensor.5d.shared::cluster.global.mbarrier::complete_tx::bytes" hint         \
        " [%0], [%1, {%3, %4, %5, %6, %7}], [%2]" policy "; }" ::"r"(to),                          \
        "l"(map), "r"(barrier), "r"(c0), "r"(c1), "r"(c2), "r"(c3), "r"(c4)                        \
        : "memory")
    if (streams)
        LOAD_BOX_5D(".L2::cache_hint", ", first");
    else
        LOAD_BOX_5D("", "");
#undef LOAD_BOX_5D
}

/* The other way. Whatever lies outside the tensor is left out, but no coordinate may be negative.
 */
DEVICE void store_box_5d(const void *map, u32 from, int c0, int c1, int c2, int c3, int c4) {
    asm volatile("cp.async.bulk.tensor.5d.global.shared::cta.bulk_group"
                 " [%0, {%2, %3, %4, %5, %6}], [%1];" ::"l"(map),
                 "r"(from), "r"(c0), "r"(c1), "r"(c2), "r"(c3), "r"(c4)
                 : "memory");
}

/* Both addresses and the size are multiples of 16. It counts as a box. */
DEVICE void store_bytes(void *to, u32 from, u32 bytes) {
    asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;" ::"l"(to), "r"(from),
                 "r"(bytes)
                 : "memory");
}

DEVICE void commit_box_stores(void) {
    asm volatile("cp.async.bulk.commit_group;" ::: "memory");
}

/* Returns once this thread's committed stores are done with shared memory. */
DEVICE void wait_until_boxes_are_read(void) {
    asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
}

/* Four 8x8 matrices of 16-bit elements; lane l names row l % 8 of matrix l / 8. */
#define STMATRIX(form)                                                                             \
    asm volatile("stmatrix.sync.aligned.m8n8.x4" form                                              \
                 ".shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(ptx_shared_address(row)),             \
                 "r"(word[0]), "r"(word[1]), "r"(word[2]), "r"(word[3])                            \
                 : "memory")

DEVICE void store_matrices(void *row, const u32 word[4]) {
    STMATRIX("");
}

DEVICE void store_matrices_transposed(void *row, const u32 word[4]) {
    STMATRIX(".trans");
}

/* Macros, because the count is part of the instruction. The whole warpgroup takes part. */
#define give_up_registers(left) asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(left))
#define take_registers(total) asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(total))
#define wgmma_wait(pending)                                                                        \
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(pending) : "memory")

DEVICE void wgmma_begin(void) {
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

DEVICE void wgmma_commit(void) {
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

/* Keeps the compiler from moving a use of the sums across a wgmma_begin or a wgmma_wait. */
DEVICE void pin_values(float *sums, int count) {
    UNROLL for (int i = 0; i < count; i++) {
        asm volatile("" : "+f"(sums[i])::"memory");
    }
}

DEVICE void pin_sums(float sums[WGMMA_COLUMNS / 2]) {
    pin_values(sums, WGMMA_COLUMNS / 2);
}

/* The instruction names each of its registers. Operands 0 and 1 are the descriptors. */
#define WGMMA_NAMES_8 "%2, %3, %4, %5"
#define WGMMA_NAMES_16 WGMMA_NAMES_8 ", %6, %7, %8, %9"
#define WGMMA_NAMES_32 WGMMA_NAMES_16 ", %10, %11, %12, %13, %14, %15, %16, %17"
#define WGMMA_NAMES_48 WGMMA_NAMES_32 ", %18, %19, %20, %21, %22, %23, %24, %25"
#define WGMMA_NAMES_64 WGMMA_NAMES_48 ", %26, %27, %28, %29, %30, %31, %32, %33"
#define WGMMA_NAMES_96                                                                             \
    WGMMA_NAMES_64 ", %34, %35, %36, %37, %38, %39, %40, %41"                                      \
                   ", %42, %43, %44, %45, %46, %47, %48, %49"
#define WGMMA_NAMES_112 WGMMA_NAMES_96 ", %50, %51, %52, %53, %54, %55, %56, %57"
#define WGMMA_NAMES_128 WGMMA_NAMES_112 ", %58, %59, %60, %61, %62, %63, %64, %65"
#define WGMMA_NAMES_160                                                                            \
    WGMMA_NAMES_128 ", %66, %67, %68, %69, %70, %71, %72, %73"                                     \
                    ", %74, %75, %76, %77, %78, %79, %80, %81"
#define WGMMA_NAMES_192                                                                            \
    WGMMA_NAMES_160 ", %82, %83, %84, %85, %86, %87, %88, %89"                                     \
                    ", %90, %91, %92, %93, %94, %95, %96, %97"
#define WGMMA_NAMES_256                                                                            \
    WGMMA_NAMES_192 ", %98, %99, %100, %101, %102, %103, %104, %105"                               \
                    ", %106, %107, %108, %109, %110, %111, %112, %113"                             \
                    ", %114, %115, %116, %117, %118, %119, %120, %121"                             \
                    ", %122, %123, %124, %125, %126, %127, %128, %129"
#define WGMMA_4(i) "+f"(sums[i]), "+f"(sums[(i) + 1]), "+f"(sums[(i) + 2]), "+f"(sums[(i) + 3])
#define WGMMA_8(i) WGMMA_4(i), WGMMA_4((i) + 4)
#define WGMMA_16(i) WGMMA_8(i), WGMMA_8((i) + 8)
#define WGMMA_SUMS_8 WGMMA_4(0)
#define WGMMA_SUMS_16 WGMMA_8(0)
#define WGMMA_SUMS_32 WGMMA_16(0)
#define WGMMA_SUMS_48 WGMMA_SUMS_32, WGMMA_8(16)
#define WGMMA_SUMS_64 WGMMA_SUMS_32, WGMMA_16(16)
#define WGMMA_SUMS_96 WGMMA_SUMS_64, WGMMA_16(32)
#define WGMMA_SUMS_112 WGMMA_SUMS_96, WGMMA_8(48)
#define WGMMA_SUMS_128 WGMMA_SUMS_96, WGMMA_16(48)
#define WGMMA_SUMS_160 WGMMA_SUMS_128, WGMMA_16(64)
#define WGMMA_SUMS_192 WGMMA_SUMS_160, WGMMA_16(80)
#define WGMMA_SUMS_256 WGMMA_SUMS_192, WGMMA_16(96), WGMMA_16(112)

#define WGMMA_QUOTE(text) #text
#define WGMMA_TEXT(macro) WGMMA_QUOTE(macro)
#define WGMMA_PASTE(list, columns) list##columns
#define WGMMA_LIST(list, columns) WGMMA_PASTE(list, columns)

#if ELEMENT == F32
#define WGMMA_TYPES "k8.f32.tf32.tf32"
#define WGMMA_LAYOUTS ""
#define WGMMA_B_LAYOUT ""
#else
#if ELEMENT == F16
#define WGMMA_TYPES "k16.f32.f16.f16"
#else
#define WGMMA_TYPES "k16.f32.bf16.bf16"
#endif
#define WGMMA_B_LAYOUT ", " WGMMA_TEXT(WGMMA_B_TRANSPOSED)
#define WGMMA_LAYOUTS ", " WGMMA_TEXT(WGMMA_A_TRANSPOSED) WGMMA_B_LAYOUT
#endif

/* Starts sums += a x b, 64 rows by WGMMA_COLUMNS by 32 bytes deep. Sum i of a thread is in row
 * 16 * warp + lane / 4 + 8 * (i / 2 % 2) and column 8 * (i / 4) + 2 * (lane % 4) + i % 2. */
DEVICE void wgmma(float sums[WGMMA_COLUMNS / 2], u64 a, u64 b) {
    /* clang-format off */
    asm volatile("wgmma.mma_async.sync.aligned.m64n" WGMMA_TEXT(WGMMA_COLUMNS) WGMMA_TYPES
                 " {" WGMMA_LIST(WGMMA_NAMES_, WGMMA_COLUMNS) "}, %0, %1, 1, 1, 1" WGMMA_LAYOUTS ";"
                 : "+l"(a), "+l"(b), WGMMA_LIST(WGMMA_SUMS_, WGMMA_COLUMNS));
    /* clang-format on */
}

/* The operand after the sums. */
#define WGMMA_NEXT_16 "%10"
#define WGMMA_NEXT_32 "%18"
#define WGMMA_NEXT_64 "%34"
#define WGMMA_NEXT_128 "%66"
#define WGMMA_NEXT_160 "%82"
#define WGMMA_NEXT_256 "%130"

#ifdef WGMMA_FROM_REGISTERS
/* The same with the first operand in registers, which must stay as they are until the product is
 * done. Word i has row lane / 4 + 8 * (i % 2) of the wave's 16, and word lane % 4 + 4 * (i / 2) of
 * the depth. */
DEVICE void wgmma_from_registers(float sums[WGMMA_COLUMNS / 2], const u32 a[4], u64 b) {
    u64 low = a[0] | (u64)a[1] << 32, high = a[2] | (u64)a[3] << 32;
    /* clang-format off */
    asm volatile("{ .reg .b32 a<4>; mov.b64 {a0, a1}, %0; mov.b64 {a2, a3}, %1;"
                 " wgmma.mma_async.sync.aligned.m64n" WGMMA_TEXT(WGMMA_COLUMNS) WGMMA_TYPES
                 " {" WGMMA_LIST(WGMMA_NAMES_, WGMMA_COLUMNS) "}, {a0, a1, a2, a3}, "
                 WGMMA_LIST(WGMMA_NEXT_, WGMMA_COLUMNS) ", 1, 1, 1" WGMMA_B_LAYOUT "; }"
                 : "+l"(low), "+l"(high), WGMMA_LIST(WGMMA_SUMS_, WGMMA_COLUMNS)
                 : "l"(b));
    /* clang-format on */
}
#endif

DEVICE void pin_word(u32 *word) {
    asm volatile("" : "+r"(*word)::"memory");
}

/* The bits of the element at a shared address. */
DEVICE u32 load_element(u32 address) {
    u32 bits;
    if (ELEMENT_BYTES == 2)
        asm volatile("ld.shared.u16 %0, [%1];" : "=r"(bits) : "r"(address) : "memory");
    else
        asm volatile("ld.shared.u32 %0, [%1];" : "=r"(bits) : "r"(address) : "memory");
    return bits;
}

/* Two 16-bit values as a word, the first in its low half unless `reversed`. */
DEVICE u32 join_halves(u32 first, u32 second, bool reversed) {
    return __byte_perm(first, second, reversed ? 0x1054 : 0x5410);
}

#if ELEMENT != F32
/* A second form for kernels that need two: 64 columns, with neither operand transposed. */
DEVICE void wgmma_64(float sums[32], u64 a, u64 b) {
    asm volatile("wgmma.mma_async.sync.aligned.m64n64" WGMMA_TYPES " {" WGMMA_NAMES_64
                 "}, %0, %1, 1, 1, 1, 0, 0;"
                 : "+l"(a), "+l"(b), WGMMA_SUMS_64);
}
#endif

#endif
