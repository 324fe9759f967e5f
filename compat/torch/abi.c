#include "abi.h"

#include <dlfcn.h>
#include <string.h>

torch_functions torch;

#define BACKWARD                                                                                   \
    "20convolution_backwardERKNS_6TensorES3_S3_N3c1016OptionalArrayRefIlEENS4_8ArrayRefIlEES8_S8_" \
    "bS8_lSt5arrayIbLm3EE"

static const struct {
    void *slot;
    const char *name;
    bool for_gpu;
} SYMBOLS[] = {
    {&torch.library, "aoti_torch_library_init_impl"},
    {&torch.implement, "torch_library_impl"},
    {&torch.list_size, "torch_list_size"},
    {&torch.list_item, "torch_list_get_item"},
    {&torch.list_delete, "torch_delete_list"},
    {&torch.is_defined, "aoti_torch_is_defined"},
    {&torch.dim, "aoti_torch_get_dim"},
    {&torch.sizes, "aoti_torch_get_sizes"},
    {&torch.strides, "aoti_torch_get_strides"},
    {&torch.dtype, "aoti_torch_get_dtype"},
    {&torch.device_type, "aoti_torch_get_device_type"},
    {&torch.device_index, "aoti_torch_get_device_index"},
    {&torch.data, "torch_get_const_data_ptr"},
    {&torch.empty, "aoti_torch_empty_strided"},
    {&torch.view, "aoti_torch__reinterpret_tensor"},
    {&torch.undefined, "aoti_torch_new_uninitialized_tensor"},
    {&torch.copy, "aoti_torch_copy_"},
    {&torch.tensor_delete, "aoti_torch_delete_tensor_object"},
    {&torch.threads, "torch_get_num_threads"},
    {&torch.parallel_for, "torch_parallel_for"},
    {&torch.current_stream, "aoti_torch_get_current_cuda_stream", .for_gpu = true},
    {&torch.operator_delete, "_ZdlPv"},
    {&torch.context, "_ZN2at13globalContextEv"},
    {&torch.cudnn_benchmark, "_ZNK2at7Context14benchmarkCuDNNEv"},
    {&torch.cudnn_enabled, "_ZNK2at7Context16userEnabledCuDNNEv"},
    {&torch.mkldnn_enabled, "_ZNK2at7Context17userEnabledMkldnnEv"},
    {&torch.precision, "_ZNK2at7Context16float32PrecisionENS_14Float32BackendENS_9Float32OpE"},
    {&torch.conv_backend, "_ZN2at6native19select_conv_backendERKNS_6TensorES3_RKSt8optionalIS1_EN3c"
                          "108ArrayRefINS8_6SymIntEEESB_SB_bSB_SA_NS8_16OptionalArrayRefISA_EE"},
    {&torch.conv_memory_format,
     "_ZN2at6native32_determine_backend_memory_formatERKNS_6TensorES3_NS0_11ConvBackendE"},
    {&torch.convolution, "_ZN2at25compositeexplicitautograd12_convolutionERKNS_6TensorES3_RKSt8opti"
                         "onalIS1_EN3c108ArrayRefIlEESA_SA_bSA_lbbbb"},
    {&torch.convolution_backward[TORCH_CPU], "_ZN2at25compositeexplicitautograd" BACKWARD},
    {&torch.convolution_backward[TORCH_GPU], "_ZN2at4cuda" BACKWARD, .for_gpu = true},
    {&torch.topk[TORCH_CPU], "_ZN2at3cpu4topkERKNS_6TensorEllbb"},
    {&torch.topk[TORCH_GPU], "_ZN2at4cuda4topkERKNS_6TensorEllbb", .for_gpu = true},
};

const char *torch_find_functions(const char *file, bool with_gpu) {
    void *library = dlopen(file, RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        return file;
    for (size_t i = 0; i < sizeof SYMBOLS / sizeof *SYMBOLS; i++) {
        void *function = dlsym(library, SYMBOLS[i].name);
        if (!function && (with_gpu || !SYMBOLS[i].for_gpu))
            return SYMBOLS[i].name;
        memcpy(SYMBOLS[i].slot, &function, sizeof function);
    }
    return NULL;
}
