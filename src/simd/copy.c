/* Strided copies: orders and joins the loops, then hands the inner three to a kernel. */
#include "base/arithmetic.h"
#include "base/dtype.h"
#include "simd/simd.h"

typedef void (*copy_kernel)(const aw_copy_loops *loops);

typedef struct loop_nest {
    int depth;
    aw_extent loop[AW_MAX_EXTENTS]; /* innermost first */
} loop_nest;

static const aw_extent once = {1, 0, 0};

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

static void copy_elements(const aw_copy_loops *given) {
    const aw_copy_loops loops = *given;
    aw_dtype to_type = loops.to_type, from_type = loops.from_type;
    if (to_type == AW_F32 && from_type == AW_F32)
        EACH_ELEMENT(&loops, float, float, *to = *from)
    else if (to_type == AW_F32 && from_type == AW_BF16)
        EACH_ELEMENT(&loops, float, uint16_t, *to = aw_bf16_to_float(*from))
    else if (to_type == AW_BF16 && from_type == AW_F32)
        EACH_ELEMENT(&loops, uint16_t, float, *to = aw_float_to_bf16(*from))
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
        runs.column = once;
    }
    if (size == sizeof(float))
        EACH_ELEMENT(&runs, float, char, (void)from; *to = 0)
    else
        EACH_ELEMENT(&runs, char, char, (void)from; memset(to, 0, size))
}

/* Reads forwards, in the order of the addresses written, with as few loops as possible. */
static loop_nest nest_of(aw_copy_loops *loops, const aw_extent *extents) {
    loop_nest sorted = {0}, joined = {0};
    for (int i = 0; i < AW_MAX_EXTENTS; i++) {
        aw_extent extent = extents[i];
        if (extent.count == 1)
            continue;
        if (extent.from < 0) {
            loops->to += (extent.count - 1) * extent.to;
            loops->from += (extent.count - 1) * extent.from;
            extent = (aw_extent){extent.count, -extent.to, -extent.from};
        }
        int at = sorted.depth++;
        for (; at > 0 && aw_abs(sorted.loop[at - 1].to) > aw_abs(extent.to); at--)
            sorted.loop[at] = sorted.loop[at - 1];
        sorted.loop[at] = extent;
    }
    for (int i = 0; i < sorted.depth; i++) {
        aw_extent *last = &joined.loop[aw_max(joined.depth - 1, 0)], next = sorted.loop[i];
        if (joined.depth && next.to == last->count * last->to &&
            next.from == last->count * last->from)
            last->count *= next.count;
        else
            joined.loop[joined.depth++] = next;
    }
    return joined;
}

static aw_extent take_loop(loop_nest *nest, int at) {
    if (at >= nest->depth)
        return once;
    aw_extent taken = nest->loop[at];
    for (nest->depth--; at < nest->depth; at++)
        nest->loop[at] = nest->loop[at + 1];
    return taken;
}

/* Element by element, a short inner loop costs more than a strided one. */
static int long_loop(const loop_nest *nest) {
    return nest->depth > 1 && nest->loop[0].count < 4 && nest->loop[1].count > nest->loop[0].count;
}

static void run_nest(copy_kernel kernel, aw_copy_loops loops, const loop_nest *nest, int depth) {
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
    return (to == AW_F32 || from == AW_F32) &&
           (other == AW_F32 || other == AW_F16 || other == AW_BF16);
}

void aw_simd_copy(const aw_simd *simd, char *to, aw_dtype to_type, const char *from,
                  aw_dtype from_type, const aw_extent extents[AW_MAX_EXTENTS]) {
    aw_copy_loops loops = {.to = to, .from = from, .to_type = to_type, .from_type = from_type};
    loop_nest nest = nest_of(&loops, extents);
    int64_t element = (int64_t)aw_dtype_size(from_type);
    int adjacent = 0;
    while (adjacent < nest.depth && nest.loop[adjacent].from != element)
        adjacent++;
    bool vectors = vector_types(to_type, from_type) && nest.depth &&
                   nest.loop[0].to == (int64_t)aw_dtype_size(to_type);

    copy_kernel kernel = copy_elements;
    if (vectors && adjacent > 0 && adjacent < nest.depth)
        kernel = simd->transpose;
    else if (vectors && (adjacent == 0 || nest.loop[0].from == 2 * element))
        kernel = simd->copy;
    loops.column = take_loop(&nest, kernel == copy_elements ? long_loop(&nest) : 0);
    loops.row = take_loop(&nest, kernel == simd->transpose ? adjacent - 1 : 0);
    loops.plane = take_loop(&nest, 0);
    run_nest(kernel, loops, &nest, nest.depth);
}

void aw_simd_clear(char *to, aw_dtype type, const aw_extent extents[AW_MAX_EXTENTS]) {
    aw_extent own[AW_MAX_EXTENTS];
    for (int i = 0; i < AW_MAX_EXTENTS; i++) {
        if (!extents[i].count)
            return;
        own[i] = (aw_extent){extents[i].count, extents[i].to, 0};
    }
    aw_copy_loops loops = {.to = to, .from = to, .to_type = type};
    loop_nest nest = nest_of(&loops, own);
    loops.column = take_loop(&nest, long_loop(&nest));
    loops.row = take_loop(&nest, 0);
    loops.plane = take_loop(&nest, 0);
    run_nest(clear_elements, loops, &nest, nest.depth);
}
