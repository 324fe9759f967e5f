/* cpu_topk: a selector for each row. Where threads outnumber the rows, each part of a row has one,
 * and a second step selects among what they kept. */
#include "base/arithmetic.h"
#include "ops/common/strided.h"
#include "ops/select/selector.h"
#include "ops/topk/topk.h"

#include <math.h>

enum { X = AW_TOPK_X, VALUES = AW_TOPK_VALUES, INDICES = AW_TOPK_INDICES };
enum { PARTS };
enum { PIECE = 4096, SHORTEST_PART = 1 << 16 };

typedef struct job {
    const aw_simd *simd;
    aw_topk_desc desc;
    aw_topk_shape shape;
    int64_t parts, task_rows;
    char *address[AW_TOPK_OPERANDS];
    aw_dtype dtype[AW_TOPK_OPERANDS];
    aw_entry *kept; /* [rows, parts, k] */
} job;

static void offer_piece(const job *all, aw_selector *selector, int64_t row_offset, int64_t first,
                        int64_t end, float *buffer) {
    int64_t stride = all->shape.columns.stride[X];
    aw_strided piece = {
        all->address[X], all->dtype[X], row_offset + first * stride, 1, end - first, 0, stride};
    aw_selector_offer_values(selector, aw_strided_read(all->simd, &piece, buffer).at, end - first,
                             (uint32_t)first, !all->desc.smallest);
}

/* Whether each of a few elements, spread over the range, beats the one before. */
static bool seems_to_improve(const job *all, int64_t row_offset, int64_t begin, int64_t end) {
    enum { PROBES = 6 };
    aw_entry before = AW_NO_ENTRY;
    for (int i = 0; i <= PROBES; i++) {
        int64_t column = begin + (end - 1 - begin) * i / PROBES;
        double value = aw_element(all->dtype[X], all->address[X],
                                  row_offset + column * all->shape.columns.stride[X]);
        aw_entry entry = aw_make_entry((float)value, 0, !all->desc.smallest);
        if (entry >= before)
            return false;
        before = entry;
    }
    return true;
}

/* In a row that improves, every element would pass the bound; so its end goes first. */
static aw_selector scan(const job *all, int64_t row_offset, int64_t begin, int64_t end,
                        float *scratch) {
    aw_selector selector = aw_selector_start((aw_entry *)(scratch + PIECE), all->shape.k);
    int64_t length = end - begin;
    bool end_first = length > 4 * selector.room && seems_to_improve(all, row_offset, begin, end);
    int64_t turn = end_first ? end - selector.room : end;
    for (int64_t first = turn; first < end; first += PIECE)
        offer_piece(all, &selector, row_offset, first, aw_min(first + PIECE, end), scratch);
    aw_selector_trim(&selector);
    for (int64_t first = begin; first < turn; first += PIECE)
        offer_piece(all, &selector, row_offset, first, aw_min(first + PIECE, turn), scratch);
    return selector;
}

static void copy_value(const job *all, int64_t to, int64_t from) {
    if (all->dtype[X] == AW_F32)
        ((uint32_t *)all->address[VALUES])[to] = ((const uint32_t *)all->address[X])[from];
    else
        ((uint16_t *)all->address[VALUES])[to] = ((const uint16_t *)all->address[X])[from];
}

static void write_row(const job *all, const int64_t *offsets, aw_selector *selector) {
    const int64_t *stride = all->shape.columns.stride;
    int64_t found = aw_selector_finish(selector);
    for (int64_t i = 0; i < all->shape.k; i++) {
        int64_t column = i < found ? (int64_t)aw_entry_index(selector->entries[i]) : -1;
        int64_t value = offsets[VALUES] + i * stride[VALUES];
        int64_t index = offsets[INDICES] + i * stride[INDICES];
        if (i < found)
            copy_value(all, value, offsets[X] + column * stride[X]);
        else
            aw_set_element(all->dtype[X], all->address[VALUES], value,
                           all->desc.smallest ? INFINITY : -INFINITY);
        if (all->dtype[INDICES] == AW_I64)
            ((int64_t *)all->address[INDICES])[index] = column + all->desc.first_index;
        else
            ((int32_t *)all->address[INDICES])[index] = (int32_t)(column + all->desc.first_index);
    }
}

static void select_rows(const void *arguments, int64_t task, void *scratch) {
    const job *all = arguments;
    int64_t end = aw_min((task + 1) * all->task_rows, aw_loops_volume(&all->shape.rows));
    for (int64_t row = task * all->task_rows; row < end; row++) {
        int64_t offsets[AW_LOOP_TENSORS];
        aw_loops_offsets(&all->shape.rows, row, offsets);
        aw_selector selector = scan(all, offsets[X], 0, all->shape.columns.size, scratch);
        write_row(all, offsets, &selector);
    }
}

static void select_part(const void *arguments, int64_t task, void *scratch) {
    const job *all = arguments;
    int64_t offsets[AW_LOOP_TENSORS], part = task % all->parts, columns = all->shape.columns.size;
    aw_loops_offsets(&all->shape.rows, task / all->parts, offsets);
    aw_selector selector = scan(all, offsets[X], columns * part / all->parts,
                                columns * (part + 1) / all->parts, scratch);
    aw_selector_trim(&selector);
    for (int64_t i = 0; i < selector.k; i++)
        all->kept[task * selector.k + i] = i < selector.count ? selector.entries[i] : AW_NO_ENTRY;
}

static void merge_parts(const void *arguments, int64_t row, void *scratch) {
    const job *all = arguments;
    int64_t offsets[AW_LOOP_TENSORS], count = all->parts * all->shape.k;
    aw_loops_offsets(&all->shape.rows, row, offsets);
    aw_selector selector = aw_selector_start(scratch, all->shape.k);
    for (int64_t i = 0; i < count; i++)
        aw_selector_offer(&selector, all->kept[row * count + i]);
    write_row(all, offsets, &selector);
}

static aw_status offer(const aw_problem *problem, const aw_device_info *device, aw_offers *offers) {
    aw_topk_shape shape = aw_topk_shape_of(aw_spec_of(problem));
    int64_t rows = aw_max(aw_loops_volume(&shape.rows), 1), threads = device->processors;
    int64_t parts = aw_min(threads / aw_gcd(threads, rows),
                           shape.columns.size / aw_max(SHORTEST_PART, 16 * shape.k));
    const int64_t choices[] = {1, parts};
    for (int i = 0; i < 1 + (parts > 1); i++) {
        double length = (double)shape.columns.size / (double)choices[i], k = (double)shape.k;
        double each = length + 16 * k * (2 + log2(1 + length / (k + 1)));
        double turns = (double)aw_ceil_div(rows * choices[i], threads);
        aw_offers_add(offers, (aw_offer){{{[PARTS] = (int32_t)choices[i]}},
                                         aw_cpu_pass_microseconds(turns * each, 1) + 2 * i});
    }
    return AW_OK;
}

static aw_status add_step(aw_program *program, const aw_spec *spec, job all, aw_task_fn task,
                          int64_t tasks, aw_place kept) {
    aw_step step = {.task = task, .tasks = tasks, .arguments = &all, .argument_bytes = sizeof all};
    for (int t = 0; t < AW_TOPK_OPERANDS; t++) {
        all.dtype[t] = aw_spec_tensor(spec, t)->dtype;
        aw_step_bind(&step, &all.address[t], aw_spec_place(spec, t));
    }
    aw_step_bind(&step, &all.kept, kept);
    return aw_program_add(program, &step);
}

static aw_status build(const aw_problem *problem, const aw_device_info *device,
                       const aw_config *config, aw_program *program) {
    const aw_spec *spec = aw_spec_of(problem);
    job all = {aw_simd_for(device->target), spec->desc.topk, aw_topk_shape_of(spec),
               config->value[PARTS]};
    int64_t rows = aw_loops_volume(&all.shape.rows);
    all.task_rows = aw_ceil_div(AW_PATCH_ELEMENTS, all.shape.columns.size + 16 * all.shape.k);
    if (all.parts == 1)
        return add_step(program, spec, all, select_rows, aw_ceil_div(rows, all.task_rows),
                        (aw_place){AW_SLOT_NONE});
    aw_place kept =
        aw_program_workspace(program, rows * all.parts * all.shape.k * (int64_t)sizeof(aw_entry));
    AW_TRY(add_step(program, spec, all, select_part, rows * all.parts, kept));
    return add_step(program, spec, all, merge_parts, rows, kept);
}

const aw_solver aw_topk_cpu_solver = {.name = "cpu_topk",
                                      .revision = 1,
                                      .parameters = {[PARTS] = "parts"},
                                      .offer = offer,
                                      .build = build};
