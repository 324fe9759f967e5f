/* Strided copies: orders and joins the loops, then hands the inner three to a kernel. */
#include "base/dtype.h"
#include "simd/nest.h"

typedef void (*copy_kernel)(const aw_copy_loops *loops);

/* NOLINTBEGIN(bugprone-macro-parentheses): two arguments are types */
#define EACH_ELEMENT(loops, to_type, from_type, statement)                                         \
    for (int64_t p = 0; p < (loops)->plane.count; p++)                                             \
        for (int64_t r = 0; r < (loops)->row.count; r++)                                           \
            for (int64_t c = 0; c < (loops)->column.count; c++) {                                  \
                to_type *to = (to_type *)((loops)->to + p * (loops)->plane.to +                    \
                                          r * (loops)->row.to + c * (loops)->column.to);           \
                const from_type *from =                                                            \
                    (const from_type *)((loops)->from + p * (loops)->plane.from +                  \
                                        r * (loops)->row.from + c * (loops)->column.from);         \
                statement;                                                                         \
            }
/* NOLINTEND(bugprone-macro-parentheses) */

static void copy_elements(const aw_copy_loops *given) {
    const aw_copy_loops loops = *given;
    aw_dtype to_type = loops.to_type, from_type = loops.from_type;
    if (to_type == AW_F32 && from_type == AW_F32)
        EACH_ELEMENT(&loops, float, float, *to = *from)
    else if (to_type == AW_F32 && from_type == AW_BF16)
        EACH_ELEMENT(&loops, float, uint16_t, *to = aw_bf16_to_float(*from))
    else if (to_type == AW_BF16 && from_type == AW_F32)
        EACH_ELEMENT(&loops, uint16_t, float, *to = aw_float_to_bf16(*from))
    else if (to_type == AW_F32 && from_type == AW_F16)
        EACH_ELEMENT(&loops, float, uint16_t, *to = aw_f16_to_float(*from))
    else if (to_type == AW_F16 && from_type == AW_F32)
        EACH_ELEMENT(&loops, uint16_t, float, *to = aw_float_to_f16(*from))
    else if (to_type == AW_BF16 && from_type == AW_BF16)
        EACH_ELEMENT(&loops, uint16_t, uint16_t, *to = *from)
    else if (to_type == AW_F64 && from_type == AW_F64)
        EACH_ELEMENT(&loops, double, double, *to = *from)
    else if (to_type == AW_F64 && from_type == AW_I8)
        EACH_ELEMENT(&loops, double, int8_t, *to = *from)
    else
        EACH_ELEMENT(&loops, char, char,
                     aw_set_element(to_type, to, 0, aw_element(from_type, from, 0)))
}

static void clear_elements(const aw_copy_loops *loops) {
    size_t size = aw_dtype_size(loops->to_type);
    aw_copy_loops runs = *loops;
    if (runs.column.to == (int64_t)size) {
        size *= (size_t)runs.column.count;
        runs.column.count = 1;
    }
    if (size == sizeof(float))
        EACH_ELEMENT(&runs, float, char, (void)from; *to = 0)
    else if (size == sizeof(uint16_t))
        EACH_ELEMENT(&runs, uint16_t, char, (void)from; *to = 0)
    else
        EACH_ELEMENT(&runs, char, char, (void)from; memset(to, 0, size))
}

/* Element by element, a short inner loop costs more than a strided one. */
static int long_loop(const aw_nest *nest) {
    return nest->depth > 1 && nest->loop[0].count < 4 && nest->loop[1].count > nest->loop[0].count;
}

/* The first loop that reads with this step, or the nest's depth. */
static int loop_stepping(const aw_nest *nest, int64_t step) {
    int at = 0;
    while (at < nest->depth && nest->loop[at].from != step)
        at++;
    return at;
}

static void run_nest(copy_kernel kernel, aw_copy_loops loops, const aw_nest *nest, int depth) {
    if (!depth) {
        kernel(&loops);
        return;
    }
    const aw_extent *loop = &nest->loop[depth - 1];
    for (int64_t i = 0; i < loop->count; i++, loops.to += loop->to, loops.from += loop->from)
        run_nest(kernel, loops, nest, depth - 1);
}

static bool vector_types(aw_dtype to, aw_dtype from) {
    aw_dtype other = to == AW_F32 ? from : to;
    if (to != AW_F32 && from != AW_F32)
        return to == AW_BF16 && from == AW_BF16;
    return other == AW_F32 || other == AW_F16 || other == AW_BF16;
}

void aw_simd_copy(const aw_simd *simd, char *to, aw_dtype to_type, const char *from,
                  aw_dtype from_type, const aw_extent extents[AW_MAX_EXTENTS]) {
    aw_offsets shift = {0};
    aw_nest nest = aw_nest_of(extents, &shift);
    aw_copy_loops loops = {.to_type = to_type, .from_type = from_type};
    loops.to = to + shift.first;
    loops.from = from + shift.second;
    int64_t element = (int64_t)aw_dtype_size(from_type);
    int close = loop_stepping(&nest, element);
    bool adjacent = close < nest.depth;
    if (!adjacent)
        close = loop_stepping(&nest, 2 * element);
    bool vectors = vector_types(to_type, from_type) && close < nest.depth &&
                   nest.loop[0].to == (int64_t)aw_dtype_size(to_type);

    copy_kernel kernel = !vectors ? copy_elements : close ? simd->transpose : simd->copy;
    loops.column = aw_nest_take(&nest, kernel == copy_elements ? long_loop(&nest) : 0);
    loops.row = aw_nest_take(&nest, kernel == simd->transpose ? close - 1 : 0);
    loops.plane = aw_nest_take(&nest, 0);
    if (kernel == simd->copy && adjacent && to_type == from_type && element == 2 &&
        loops.column.count % 2 == 0) {
        loops.to_type = loops.from_type = AW_F32; /* two at a time, as words */
        loops.column = (aw_extent){loops.column.count / 2, 4, 4};
    }
    run_nest(kernel, loops, &nest, nest.depth);
}

void aw_simd_clear(char *to, aw_dtype type, const aw_extent extents[AW_MAX_EXTENTS]) {
    aw_extent own[AW_MAX_EXTENTS];
    for (int i = 0; i < AW_MAX_EXTENTS; i++) {
        if (!extents[i].count)
            return;
        own[i] = (aw_extent){extents[i].count, extents[i].to, 0};
    }
    aw_copy_loops loops = {.to_type = type};
    loops.from = loops.to = to;
    aw_nest nest = aw_nest_of(own, &(aw_offsets){0});
    loops.column = aw_nest_take(&nest, long_loop(&nest));
    loops.row = aw_nest_take(&nest, 0);
    loops.plane = aw_nest_take(&nest, 0);
    run_nest(clear_elements, loops, &nest, nest.depth);
}
