/* The matrix solver: any pass of any convolution as an implicit matrix product, on any GPU. */
#include "ops/conv/matrix/solver.h"

#include "base/arithmetic.h"
#include "ops/conv/gpu/partials.h"
#include "ops/conv/matrix/fold.h"
#include "ops/conv/matrix/scheme.h"

#include <math.h>

/* As in AW_MATRIX_PARAMETERS. */
enum { CHUNKS, ROWS, COLUMNS, SPLITS, PACK };

enum {
    LONGEST_CHUNKED_SIDE = 1 << 30, /* the chunk kernels count in 32 bits */
    MOST_SPLITS = 1 << 16,
    FEWEST_STEPS_IN_A_SPLIT = 2,
    MOST_EXTRA_ROUNDS = 3,
};

/* With `pack`, an element kernel reads repacked weights. False where the variant cannot serve. */
static bool prepare(aw_scheme *scheme, const aw_conv_spec *conv, const aw_device_info *device,
                    const aw_variant *variant, bool pack) {
    *scheme = (aw_scheme){conv, device, *variant, .splits = 1, .repack_b = pack};
    if (!(variant->wgrad ? aw_wgrad_prepare(scheme) : aw_gather_prepare(scheme)))
        return false;
    const aw_product *product = &scheme->product;
    int64_t longest = aw_max(aw_max(product->rows, product->columns), product->depth);
    if (variant->chunks && fmax((double)longest, aw_scheme_tiles(scheme)) > LONGEST_CHUNKED_SIDE)
        return false;
    return (!scheme->repack_a || aw_factor_can_repack(&scheme->a)) &&
           (!scheme->repack_b || aw_factor_can_repack(&scheme->b));
}

static aw_offer offer_of(aw_scheme scheme, int64_t splits) {
    const aw_variant *variant = &scheme.variant;
    scheme.splits = splits;
    aw_config config = {{[CHUNKS] = aw_variant_loader(variant),
                         [ROWS] = variant->tile.rows,
                         [COLUMNS] = variant->tile.columns,
                         [SPLITS] = (int32_t)splits,
                         [PACK] = scheme.repack_b && !variant->wgrad}};
    return (aw_offer){config, aw_scheme_microseconds(&scheme)};
}

/* The fewest splits that keep every chain of additions short enough. */
static int64_t fewest_splits(const aw_scheme *scheme) {
    if (scheme->variant.long_sums || scheme->conv->dtype == AW_I8)
        return 1;
    double chains = ceil((double)scheme->product.depth * scheme->product.images / AW_LONGEST_CHAIN);
    return (int64_t)fmin(fmax(chains, 1), MOST_SPLITS + 1);
}

static int64_t steps_of(const aw_scheme *scheme) {
    return aw_ceil_div(scheme->product.depth, aw_scheme_step(scheme));
}

static int64_t most_splits(const aw_scheme *scheme) {
    aw_conv_result result = aw_conv_result_of(scheme->conv);
    if (scheme->folds_after || aw_scheme_keeps_sums(scheme) ||
        aw_conv_result_elements(&result) > AW_PARTIALS_MAX_ELEMENTS)
        return 1;
    double most = fmin(MOST_SPLITS, LONGEST_CHUNKED_SIDE / aw_scheme_tiles(scheme));
    return aw_max(aw_min((int64_t)most, steps_of(scheme) / FEWEST_STEPS_IN_A_SPLIT), 1);
}

/* An estimate that is this little worse may still win a search. */
static const double close_call = 1.2;

/* Offers the fewest splits, and the best of the counts that just fill the processors a whole
 * number of times. */
static void offer_splits(const aw_scheme *scheme, aw_offers *offers) {
    int64_t fewest = fewest_splits(scheme), most = most_splits(scheme), last = fewest;
    if (fewest > most)
        return;
    aw_offer least = offer_of(*scheme, fewest), best = least;
    best.microseconds *= close_call;
    double splits_per_fill = scheme->device->processors / aw_scheme_tiles(scheme);
    double fills = floor((double)fewest / splits_per_fill);
    for (int more = 1; more <= MOST_EXTRA_ROUNDS * aw_scheme_resident_blocks(scheme); more++) {
        int64_t splits = aw_min((int64_t)((fills + more) * splits_per_fill), most);
        if (splits <= last)
            continue;
        last = splits;
        /* Rounding the shares up can leave the last splits with nothing. */
        splits =
            aw_max(aw_ceil_div(steps_of(scheme), aw_ceil_div(steps_of(scheme), splits)), fewest);
        aw_offer offer = offer_of(*scheme, splits);
        if (offer.microseconds < best.microseconds)
            best = offer;
    }
    aw_offers_add(offers, least);
    if (best.config.value[SPLITS] != fewest)
        aw_offers_add(offers, best);
}

static aw_variants variants_for(const aw_conv_spec *conv, const aw_device_info *device) {
    return aw_variants_of(device, conv->dtype, conv->tf32, conv->pass == AW_CONV_GRAD_WEIGHT);
}

void aw_matrix_offer(const aw_conv_spec *conv, const aw_device_info *device, bool only_chunks,
                     aw_offers *offers) {
    aw_variants variants = variants_for(conv, device);
    for (int i = 0; i < variants.count; i++) {
        const aw_variant *variant = &variants.variant[i];
        aw_scheme scheme;
        if (only_chunks && !variant->chunks)
            continue;
        if (prepare(&scheme, conv, device, variant, false))
            offer_splits(&scheme, offers);
        if (!variant->chunks && prepare(&scheme, conv, device, variant, true) && scheme.repack_b)
            offer_splits(&scheme, offers);
    }
}

static aw_status offer(const aw_problem *problem, const aw_device_info *device, aw_offers *offers) {
    if (aw_conv_of(problem)->pass == AW_CONV_GRAD_BIAS)
        return AW_REFUSE("a bias gradient is not a matrix product");
    aw_matrix_offer(aw_conv_of(problem), device, false, offers);
    return AW_OK;
}

static aw_status add_steps(aw_program *program, aw_scheme *scheme) {
    if (scheme->repack_b)
        AW_TRY(aw_factor_repack(program, &scheme->b));
    if (scheme->repack_a)
        AW_TRY(aw_factor_repack(program, &scheme->a));
    return scheme->variant.wgrad ? aw_wgrad_add(program, scheme) : aw_gather_add(program, scheme);
}

aw_status aw_matrix_build(const aw_conv_spec *conv, const aw_device_info *device,
                          const aw_config *config, aw_program *program) {
    const int32_t *value = config->value;
    aw_variants variants = variants_for(conv, device);
    for (int i = 0; i < variants.count; i++) {
        const aw_variant *variant = &variants.variant[i];
        aw_scheme scheme;
        if (aw_variant_loader(variant) == value[CHUNKS] && variant->tile.rows == value[ROWS] &&
            variant->tile.columns == value[COLUMNS] &&
            prepare(&scheme, conv, device, variant, value[PACK])) {
            scheme.splits = value[SPLITS];
            return add_steps(program, &scheme);
        }
    }
    return AW_REFUSE("matrix has no %d x %d tile for this problem", value[ROWS], value[COLUMNS]);
}

static aw_status build(const aw_problem *problem, const aw_device_info *device,
                       const aw_config *config, aw_program *program) {
    return aw_matrix_build(aw_conv_of(problem), device, config, program);
}

static aw_status visit_variants(aw_variants variants, aw_kernel_visitor visit, void *context) {
    for (int i = 0; i < variants.count; i++) {
        aw_kernel_spec kernel = aw_variant_kernel(&variants.variant[i]);
        AW_TRY(visit(context, &kernel));
    }
    return AW_OK;
}

aw_status aw_matrix_kernels(const aw_device_info *device, aw_dtype dtype, bool tf32,
                            aw_kernel_visitor visit, void *context) {
    aw_kernel_spec repack = aw_repack_kernel(dtype), sum = aw_partials_kernel(dtype),
                   fold = aw_fold_kernel(dtype);
    AW_TRY(visit_variants(aw_variants_of(device, dtype, tf32, false), visit, context));
    AW_TRY(visit(context, &repack));
    AW_TRY(visit(context, &sum));
    AW_TRY(visit(context, &fold));
    if (dtype == AW_I8) /* which has no weight gradient */
        return AW_OK;
    return visit_variants(aw_variants_of(device, dtype, tf32, true), visit, context);
}

static aw_status kernels(const aw_device_info *device, aw_kernel_visitor visit, void *context) {
    static const aw_dtype dtypes[] = {AW_F16, AW_BF16, AW_F32, AW_F64, AW_I8};
    for (int i = 0; i < AW_COUNT(dtypes); i++)
        AW_TRY(aw_matrix_kernels(device, dtypes[i], false, visit, context));
    bool has_tf32 = aw_matrix_unit_of(device, AW_F32, true).tf32;
    return has_tf32 ? aw_matrix_kernels(device, AW_F32, true, visit, context) : AW_OK;
}

const aw_solver aw_conv_matrix_solver = {
    .name = "matrix",
    .revision = 1,
    .gpu = true,
    .parameters = AW_MATRIX_PARAMETERS,
    .offer = offer,
    .build = build,
    .kernels = kernels,
};
