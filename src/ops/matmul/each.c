/* cpu_matmul and gpu_matmul: each product of a batch in turn, by convolution's solvers. */
#include "ops/common/part.h"
#include "ops/common/spec.h"

static int64_t batch_of(const aw_spec *spec) {
    return aw_spec_tensor(spec, AW_MATMUL_C)->shape[0];
}

static aw_status solve_one(const aw_spec *spec, const aw_device_info *device, aw_part *part) {
    aw_tensor_desc tensors[AW_MATMUL_OPERANDS];
    const aw_tensor_desc *present[AW_MATMUL_OPERANDS] = {0};
    for (int i = 0; i < AW_MATMUL_OPERANDS; i++) {
        const aw_tensor_desc *given = aw_spec_tensor(spec, i);
        if (!aw_spec_has(spec, i))
            continue;
        tensors[i] = i == AW_MATMUL_BIAS ? *given : aw_matrix_within(given);
        present[i] = &tensors[i];
    }
    aw_problem *problem = NULL;
    AW_TRY(aw_matmul_problem(&spec->desc.matmul, present, AW_MATMUL_OPERANDS, &problem));
    return aw_part_solve(part, problem, device);
}

static aw_status offer(const aw_problem *problem, const aw_device_info *device, aw_offers *offers) {
    int64_t batch = batch_of(aw_spec_of(problem));
    if (batch > AW_MOST_REPEATS)
        return AW_REFUSE("it takes a batch of at most %d, got %lld", AW_MOST_REPEATS,
                         (long long)batch);
    aw_part part = {0};
    aw_status status = solve_one(aw_spec_of(problem), device, &part);
    if (status == AW_OK)
        aw_offers_add(offers, (aw_offer){.microseconds = (double)batch * part.microseconds});
    aw_program_free(&part.program);
    return status;
}

static aw_status add_each(aw_program *program, const aw_spec *spec, const aw_part *part) {
    aw_place scratch = aw_program_workspace(program, aw_part_scratch_bytes(part));
    for (int64_t entry = 0; entry < batch_of(spec); entry++) {
        aw_place places[AW_MATMUL_OPERANDS];
        for (int i = 0; i < AW_MATMUL_OPERANDS; i++) {
            const aw_tensor_desc *tensor = aw_spec_tensor(spec, i);
            int64_t offset = i == AW_MATMUL_BIAS ? 0 : entry * tensor->strides[0];
            places[i] = aw_place_at(aw_spec_place(spec, i), tensor->dtype, offset);
        }
        AW_TRY(aw_part_add(program, part, places, scratch));
    }
    return AW_OK;
}

static aw_status build(const aw_problem *problem, const aw_device_info *device,
                       const aw_config *config, aw_program *program) {
    (void)config;
    aw_part part = {0};
    aw_status status = solve_one(aw_spec_of(problem), device, &part);
    if (status == AW_OK)
        status = add_each(program, aw_spec_of(problem), &part);
    aw_program_free(&part.program);
    return status;
}

const aw_solver aw_matmul_cpu_solver = {
    .name = "cpu_matmul", .revision = 1, .offer = offer, .build = build};

/* Its kernels are in the closed lists of convolution's solvers. */
const aw_solver aw_matmul_gpu_solver = {
    .name = "gpu_matmul", .revision = 1, .gpu = true, .offer = offer, .build = build};
