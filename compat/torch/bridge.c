#include "bridge.h"

#include "kernels.h"
#include "queue.h"

atomic_bool routing;

static const struct {
    const char *name;
    torch_kernel kernel;
} KERNELS[] = {
    {"_convolution", convolution_kernel},
    {"convolution_backward", convolution_backward_kernel},
    {"topk", topk_kernel},
};

static const char *register_for(const char *dispatch_key) {
    void *library = NULL;
    if (torch.library("aten", dispatch_key, "anywave.torch", 0, &library))
        return dispatch_key;
    for (size_t i = 0; i < sizeof KERNELS / sizeof *KERNELS; i++)
        if (torch.implement(library, KERNELS[i].name, KERNELS[i].kernel, TORCH_ABI_VERSION))
            return KERNELS[i].name;
    return NULL;
}

const char *aw_torch_register(const char *file, aw_backend gpu) {
    gpu_backend = gpu;
    const char *missing = torch_find_functions(file, gpu != AW_CPU);
    if (!missing)
        missing = register_for("CPU");
    if (!missing && gpu != AW_CPU)
        missing = register_for("CUDA");
    return missing;
}

void aw_torch_route(bool on) {
    routing = on;
    if (on)
        queue_adopt_threads();
    else
        aw_cpu_use_threads(NULL, NULL, 0);
}

void aw_torch_forget(void) {
    routes_clear();
}

bool aw_torch_tally(int32_t index, bool reset, const char **name, const char **reason,
                    int64_t *calls) {
    tally *found = tally_at(index);
    if (!found || !found->name)
        return false;
    *name = found->name;
    *reason = found->reason;
    *calls = reset ? atomic_exchange(&found->calls, 0) : found->calls;
    return true;
}
