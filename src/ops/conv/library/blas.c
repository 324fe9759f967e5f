/* Convolution by a vendor's GEMM, on patches that are unfolded a bufferful at a time.
 *
 *     forward and data gradient:  result[pixel, channel] = patches[pixel, :] . filters[channel, :]
 *     weight gradient:            dw[channel, :] = sum over pixels of dy[pixel, channel] * patches
 */
#include "base/arithmetic.h"
#include "base/log.h"
#include "driver/gemm.h"
#include "ops/conv/gather.h"
#include "ops/conv/library/window.h"
#include "plan/solver.h"
#include "tile/divide.h"
#include "tile/family.h"

enum { LIBRARY, MEBIBYTES };
enum { ROW_MULTIPLE = 64, MOST_ROUNDS = 512, MOST_SCRATCH_BYTES = 32 << 20 };

static const int buffer_mebibytes[] = {1, 8, 32, 256};

/* The share of the peak that a library reaches, and what each step adds. */
static const double EFFICIENCY = 0.7, STEP_MICROSECONDS = 3;

/* One product: a whole weight gradient, or one phase of a gather. */
typedef struct product {
    aw_windowed patches;
    aw_windowed other; /* the filters, or dy */
    aw_windowed result;
    bool empty; /* it meets no tap */
} product;

typedef struct builder {
    const aw_conv_spec *conv;
    aw_program *program;
    aw_gemm_backend backend;
    int64_t rows; /* in one round */
    aw_place patches, other, sums, scratch;
    size_t scratch_bytes;
} builder;

static bool is_wgrad(const aw_conv_spec *conv) {
    return conv->pass == AW_CONV_GRAD_WEIGHT;
}

static aw_dtype sum_type(const aw_conv_spec *conv) {
    return conv->dtype == AW_F64 ? AW_F64 : AW_F32;
}

static aw_window_axis positions(int64_t count, int64_t start, int64_t step, int64_t size) {
    return (aw_window_axis){aw_divisor64_of(count), aw_divisor64_of(1), start, step, .size = size};
}

static aw_window_axis with_taps(aw_window_axis axis, int64_t taps, int64_t step, int64_t pad_mode) {
    axis.taps = aw_divisor64_of(aw_max(taps, 1));
    axis.tap_step = step;
    axis.pad_mode = pad_mode;
    return axis;
}

static aw_windowed images(const aw_conv_spec *conv, const aw_conv_view *view, int64_t channels) {
    return (aw_windowed){*view,
                         {.outers = conv->batch, .channels = channels, .group_channels = channels}};
}

static product gather_product(const aw_conv_spec *conv, int64_t phase) {
    aw_gather gather = aw_gather_of(conv);
    product p = {images(conv, gather.input, gather.in_channels),
                 {conv->w, {.outers = gather.out_channels, .channels = gather.in_channels}},
                 images(conv, gather.output, gather.out_channels)};
    p.other.view.outer = gather.w_out;
    p.other.view.channel = gather.w_in;
    if (conv->pass == AW_CONV_FORWARD)
        p.other.window.group_outers = conv->out_channels;
    else
        p.other.window.group_channels = conv->out_channels;
    for (int i = 2; i >= 0; phase /= gather.phases[i--]) {
        aw_gather_axis a = aw_gather_phase(conv, i, phase % gather.phases[i]);
        p.patches.window.axis[i] =
            with_taps(positions(a.outputs, a.in_start, a.in_step, gather.in_size[i]), a.taps,
                      a.in_tap_step, conv->axis[i].pad_mode);
        p.other.window.axis[i] = with_taps(positions(1, a.tap_start, 0, conv->axis[i].filter),
                                           a.taps, a.tap_step, AW_PAD_ZERO);
        p.result.window.axis[i] = positions(a.outputs, a.out_start, a.out_step, gather.out_size[i]);
        p.empty |= !a.taps;
    }
    return p;
}

static product wgrad_product(const aw_conv_spec *conv) {
    product p = {images(conv, &conv->x, conv->in_channels),
                 images(conv, &conv->y, conv->out_channels),
                 {conv->w,
                  {.outers = conv->out_channels,
                   .channels = conv->in_channels,
                   .group_outers = conv->out_channels}}};
    for (int i = 0; i < 3; i++) {
        const aw_conv_axis *a = &conv->axis[i];
        p.patches.window.axis[i] = with_taps(positions(a->out, -a->pad_low, a->stride, a->in),
                                             a->filter, a->dilation, a->pad_mode);
        p.other.window.axis[i] = positions(a->out, 0, 1, a->out);
        p.result.window.axis[i] = positions(a->filter, 0, 1, a->filter);
    }
    return p;
}

static int64_t product_count(const aw_conv_spec *conv) {
    aw_gather gather = aw_gather_of(conv);
    return is_wgrad(conv) ? 1 : gather.phases[0] * gather.phases[1] * gather.phases[2];
}

static product product_of(const aw_conv_spec *conv, int64_t index) {
    return is_wgrad(conv) ? wgrad_product(conv) : gather_product(conv, index);
}

/* Whether the library can write the result itself. */
static bool writes_in_place(const aw_conv_spec *conv, const product *p, int64_t first,
                            aw_matrices *result) {
    return !is_wgrad(conv) && !p->empty && !aw_conv_has(&conv->bias) &&
           !aw_conv_has(&conv->residual) && conv->alpha == 1 && conv->beta == 0 &&
           conv->activation == AW_IDENTITY && aw_window_in_place(&p->result, first, result);
}

/* The most that one row of any product takes in each buffer, in bytes, over all groups. */
typedef struct footprint {
    int64_t rows, patches, other, sums;
} footprint;

static int64_t row_bytes(const aw_conv_spec *conv, const aw_windowed *tensor, aw_dtype dtype) {
    return conv->groups * aw_window_column_count(tensor) * (int64_t)aw_dtype_size(dtype);
}

static footprint footprint_of(const aw_conv_spec *conv) {
    footprint most = {.rows = 1};
    for (int64_t i = 0; i < product_count(conv); i++) {
        product p = product_of(conv, i);
        aw_matrices unused;
        most.rows = aw_max(most.rows, aw_window_row_count(&p.patches));
        if (!aw_window_in_place(&p.patches, 0, &unused))
            most.patches = aw_max(most.patches, row_bytes(conv, &p.patches, conv->dtype));
        if (is_wgrad(conv) && !aw_window_in_place(&p.other, 0, &unused))
            most.other = row_bytes(conv, &p.other, conv->dtype);
        if (!is_wgrad(conv) && !writes_in_place(conv, &p, 0, &unused))
            most.sums = row_bytes(conv, &p.result, sum_type(conv));
    }
    return most;
}

static int64_t rows_in_a_round(const footprint *f, int mebibytes) {
    int64_t bytes = f->patches + f->other + f->sums;
    int64_t rows = bytes ? ((int64_t)mebibytes << 20) / bytes : INT32_MAX;
    return aw_min(f->rows, aw_max(rows / ROW_MULTIPLE, 1) * ROW_MULTIPLE);
}

static aw_status warn_if_unsupported(aw_status status) {
    if (status == AW_UNSUPPORTED)
        aw_warn_once("gemm_backend", "the builtin kernels take the place of gemm_backend: %s",
                     aw_last_error());
    return status;
}

static aw_status prepare_gemm(aw_device *device, void *gemm) {
    return warn_if_unsupported(aw_gemm_prepare(&device->info, device->context, gemm));
}

static aw_status run_gemm(aw_stream *stream, const void *gemm) {
    return aw_gemm_run(&stream->device->info, stream->device->context, stream->native, gemm);
}

/* A row-major matrix is its own transpose to BLAS. */
static aw_status add_gemm(const builder *b, aw_gemm gemm, const aw_matrices operands[3]) {
    aw_gemm_matrix *matrices[] = {&gemm.a, &gemm.b, &gemm.c};
    aw_step step = {.call = run_gemm,
                    .prepare = prepare_gemm,
                    .arguments = &gemm,
                    .argument_bytes = sizeof gemm};
    gemm.backend = b->backend;
    gemm.dtype = b->conv->dtype;
    gemm.tf32 = b->conv->tf32;
    gemm.batches = b->conv->groups;
    gemm.scratch_bytes = b->scratch_bytes;
    aw_step_bind(&step, &gemm.scratch, b->scratch);
    for (int i = 0; i < 3; i++) {
        matrices[i]->pitch = operands[i].pitch;
        matrices[i]->batch_stride = operands[i].group_stride;
        aw_step_bind(&step, &matrices[i]->address, operands[i].place);
    }
    return aw_program_add(b->program, &step);
}

/* Some rows of a tensor as matrices: where they lie, or else unfolded into `buffer`. */
static aw_status lower(const builder *b, const aw_windowed *tensor, int64_t first, int64_t rows,
                       aw_place buffer, aw_matrices *matrices) {
    if (buffer.slot != AW_SLOT_PACKED && aw_window_in_place(tensor, first, matrices))
        return AW_OK;
    *matrices = aw_window_buffer(tensor, buffer, rows);
    return aw_window_add_unfold(b->program, b->conv, tensor, first, rows, buffer);
}

static aw_status add_gather(const builder *b, const product *p) {
    const aw_conv_spec *conv = b->conv;
    int64_t pixels = aw_window_row_count(&p->result), channels = p->result.window.channels;
    aw_matrices m[3]; /* filters, patches, result */
    if (p->empty)
        return aw_window_add_finish(b->program, conv, &p->result, 0, pixels, (aw_place){0});
    aw_place packed =
        aw_program_packed(b->program, channels * row_bytes(conv, &p->other, conv->dtype));
    AW_TRY(lower(b, &p->other, 0, channels, packed, &m[0]));
    for (int64_t first = 0; first < pixels; first += b->rows) {
        int64_t rows = aw_min(b->rows, pixels - first);
        bool in_place = writes_in_place(conv, p, first, &m[2]);
        if (!in_place)
            m[2] = aw_window_buffer(&p->result, b->sums, rows);
        AW_TRY(lower(b, &p->patches, first, rows, b->patches, &m[1]));
        aw_gemm gemm = {.result_dtype = in_place ? conv->dtype : sum_type(conv),
                        .m = channels,
                        .n = rows,
                        .k = m[0].pitch,
                        .a.transposed = true};
        AW_TRY(add_gemm(b, gemm, m));
        if (!in_place)
            AW_TRY(aw_window_add_finish(b->program, conv, &p->result, first, rows, b->sums));
    }
    return AW_OK;
}

static aw_status add_wgrad(const builder *b, const product *p) {
    const aw_conv_spec *conv = b->conv;
    int64_t pixels = aw_window_row_count(&p->patches), channels = conv->out_channels;
    aw_place sums =
        aw_program_workspace(b->program, channels * row_bytes(conv, &p->patches, sum_type(conv)));
    aw_matrices m[3] = {[2] = aw_window_buffer(&p->patches, sums, channels)}; /* patches, dy, dw */
    for (int64_t first = 0; first < pixels; first += b->rows) {
        int64_t rows = aw_min(b->rows, pixels - first);
        AW_TRY(lower(b, &p->patches, first, rows, b->patches, &m[0]));
        AW_TRY(lower(b, &p->other, first, rows, b->other, &m[1]));
        aw_gemm gemm = {.result_dtype = sum_type(conv),
                        .accumulate = first > 0,
                        .m = m[2].pitch,
                        .n = channels,
                        .k = rows,
                        .b.transposed = true};
        AW_TRY(add_gemm(b, gemm, m));
    }
    return aw_window_add_finish(b->program, conv, &p->result, 0, aw_window_row_count(&p->result),
                                sums);
}

static aw_status build(const aw_problem *problem, const aw_device_info *device,
                       const aw_config *config, aw_program *program) {
    (void)device;
    const aw_conv_spec *conv = aw_conv_of(problem);
    footprint f = footprint_of(conv);
    builder b = {conv, program, config->value[LIBRARY],
                 rows_in_a_round(&f, config->value[MEBIBYTES])};
    b.scratch_bytes =
        (size_t)aw_min(MOST_SCRATCH_BYTES, ((int64_t)config->value[MEBIBYTES] << 20) / 4);
    b.scratch = aw_program_workspace(program, (int64_t)b.scratch_bytes + AW_GEMM_ALIGNMENT);
    b.patches = aw_program_workspace(program, b.rows * f.patches);
    b.other = aw_program_workspace(program, b.rows * f.other);
    b.sums = aw_program_workspace(program, b.rows * f.sums);
    for (int64_t i = 0; i < product_count(conv); i++) {
        product p = product_of(conv, i);
        AW_TRY(is_wgrad(conv) ? add_wgrad(&b, &p) : add_gather(&b, &p));
    }
    return AW_OK;
}

static aw_status check_backend(const aw_device_info *device, aw_gemm_backend *backend) {
    aw_settings settings;
    AW_TRY(aw_settings_read(&settings));
    *backend = settings.gemm_backend;
    if (*backend == AW_GEMM_BUILTIN)
        return AW_REFUSE("gemm_backend is builtin; set it to blas or blaslt");
    return warn_if_unsupported(aw_gemm_available(device, *backend));
}

static aw_status check_problem(const aw_conv_spec *conv) {
    if (conv->pass == AW_CONV_GRAD_BIAS || conv->dtype == AW_I8 || !conv->batch)
        return AW_REFUSE("it needs a filter, a floating-point type and at least one sample");
    if (conv->pass == AW_CONV_GRAD_INPUT && !aw_conv_pads_with_zeros(conv))
        return AW_REFUSE("its data gradient pads only with zeros");
    if (product_count(conv) > MOST_ROUNDS)
        return AW_REFUSE("the stride gives more than %d phases", MOST_ROUNDS);
    /* These keep the libraries' sizes, and the threads of a launch, within 32 bits. */
    double padded = (double)conv->groups * (double)(conv->in_channels + 8) *
                    (double)(conv->out_channels + ROW_MULTIPLE) * (double)aw_conv_taps(conv);
    if (padded > INT32_MAX)
        return AW_REFUSE("the filter is too large for 32-bit sizes");
    return AW_OK;
}

static aw_status offer(const aw_problem *problem, const aw_device_info *device, aw_offers *offers) {
    const aw_conv_spec *conv = aw_conv_of(problem);
    aw_gemm_backend backend = AW_GEMM_BUILTIN;
    AW_TRY(check_backend(device, &backend));
    AW_TRY(check_problem(conv));
    footprint f = footprint_of(conv);
    double peak = aw_matrix_unit_of(device, conv->dtype, conv->tf32).products_per_microsecond;
    double traffic = 2.0 * (double)f.rows * (double)(f.patches + f.other + f.sums);
    double work = aw_conv_products(conv) / (EFFICIENCY * peak * device->processors) +
                  traffic / aw_bytes_per_microsecond(device);
    for (int i = 0; i < AW_COUNT(buffer_mebibytes); i++) {
        int64_t rows = rows_in_a_round(&f, buffer_mebibytes[i]);
        int64_t rounds = product_count(conv) * aw_ceil_div(f.rows, rows);
        if (rounds <= MOST_ROUNDS)
            aw_offers_add(offers, (aw_offer){{{(int32_t)backend, buffer_mebibytes[i]}},
                                             work + STEP_MICROSECONDS * (double)(1 + 3 * rounds),
                                             .tuning_only = true});
    }
    return offers->count ? AW_OK : AW_REFUSE("it would take more than %d rounds", MOST_ROUNDS);
}

const aw_solver aw_conv_blas_solver = {
    .name = "blas",
    .revision = 1,
    .gpu = true,
    .parameters = {"library", "mebibytes"},
    .offer = offer,
    .build = build,
};
