#include "ops/conv/library/window.h"

#include "base/arithmetic.h"
#include "base/tensor.h"
#include "ops/conv/gpu/epilogue.h"
#include "tile/divide.h"

static int64_t chunk_elements(const aw_windowed *tensor) {
    return AW_VECTOR_BYTES / (int64_t)aw_dtype_size(tensor->view.dtype);
}

int64_t aw_window_row_count(const aw_windowed *tensor) {
    int64_t rows = tensor->window.outers;
    for (int i = 0; i < 3; i++)
        rows *= (int64_t)tensor->window.axis[i].positions.value;
    return rows;
}

int64_t aw_window_column_count(const aw_windowed *tensor) {
    int64_t columns = aw_round_up(tensor->window.channels, chunk_elements(tensor));
    for (int i = 0; i < 3; i++)
        columns *= (int64_t)tensor->window.axis[i].taps.value;
    return columns;
}

aw_matrices aw_window_buffer(const aw_windowed *tensor, aw_place place, int64_t rows) {
    int64_t pitch = aw_window_column_count(tensor);
    return (aw_matrices){place, pitch, rows * pitch};
}

/* Adds an index to the rows, outside those so far; false unless the rows stay evenly spaced. */
static bool extend_rows(int64_t count, int64_t stride, int64_t *rows, int64_t *pitch) {
    if (count == 1)
        return true;
    if (*rows == 1)
        *pitch = stride;
    bool even = stride == *rows * *pitch;
    *rows *= count;
    return even;
}

bool aw_window_in_place(const aw_windowed *tensor, int64_t first, aw_matrices *matrices) {
    const aw_window *window = &tensor->window;
    const aw_conv_view *view = &tensor->view;
    int64_t rows = 1, pitch = window->channels;
    if (!aw_view_has_channel_chunks(view, window->channels))
        return false;
    for (int i = 2; i >= 0; i--) {
        const aw_window_axis *axis = &window->axis[i];
        int64_t positions = (int64_t)axis->positions.value;
        if (axis->taps.value > 1 || axis->start || (positions - 1) * axis->step >= axis->size ||
            !extend_rows(positions, axis->step * view->space[i], &rows, &pitch))
            return false;
    }
    int64_t group_stride = window->group_outers * view->outer + window->group_channels;
    if (!extend_rows(window->outers, view->outer, &rows, &pitch) || pitch < window->channels ||
        pitch > INT32_MAX || group_stride < 0)
        return false;
    *matrices = (aw_matrices){view->place, pitch, group_stride};
    matrices->place.offset += first * pitch * (int64_t)aw_dtype_size(view->dtype);
    return true;
}

static aw_step step_for(const char *entry, const aw_conv_spec *conv, const aw_windowed *tensor,
                        int64_t first, int64_t rows, aw_window_rows *part) {
    int64_t row_chunks = aw_window_column_count(tensor) / chunk_elements(tensor);
    *part = (aw_window_rows){
        .window = tensor->window,
        .first = first,
        .chunks = conv->groups * rows * row_chunks,
        .rows = aw_divisor64_of(rows),
        .row_chunks = aw_divisor64_of(row_chunks),
        .tap_chunks = aw_divisor64_of(aw_ceil_div(tensor->window.channels, chunk_elements(tensor))),
        .rows_first = tensor->view.channel != 1,
    };
    aw_step step = {.kernel = {"ops/conv/library/window.cu", entry},
                    .shape = {{(uint32_t)aw_ceil_div(part->chunks, AW_WINDOW_THREADS), 1, 1},
                              AW_WINDOW_THREADS}};
    aw_kernel_define(&step.kernel, "ELEMENT", conv->dtype);
    return step;
}

aw_status aw_window_add_unfold(aw_program *program, const aw_conv_spec *conv,
                               const aw_windowed *tensor, int64_t first, int64_t rows,
                               aw_place to) {
    aw_unfold_args args = {
        .strides = aw_strides_of(&tensor->view),
        .chunked = aw_view_has_channel_chunks(&tensor->view, tensor->window.channels),
    };
    aw_step step = step_for("unfold", conv, tensor, first, rows, &args.part);
    step.packs = to.slot == AW_SLOT_PACKED;
    step.arguments = &args;
    step.argument_bytes = sizeof args;
    aw_step_bind(&step, &args.tensor, tensor->view.place);
    aw_step_bind(&step, &args.matrices, to);
    return aw_program_add(program, &step);
}

aw_status aw_window_add_finish(aw_program *program, const aw_conv_spec *conv,
                               const aw_windowed *result, int64_t first, int64_t rows,
                               aw_place sums) {
    aw_finish_args args = {.chunked =
                               aw_epilogue_has_channel_chunks(conv, result->window.channels)};
    aw_step step = step_for("finish", conv, result, first, rows, &args.part);
    step.arguments = &args;
    step.argument_bytes = sizeof args;
    aw_epilogue_bind(&step, &args.epilogue, conv);
    aw_step_bind(&step, &args.sums, sums);
    return aw_program_add(program, &step);
}
