/* The other symbols that PyTorch imports, without which it would not load. The header leaves them
 * out, so that a new program learns of the gap when it is compiled. In every C ABI that anywave
 * runs on, a function may ignore its arguments. */
#include "status.h"

#define NOT_IMPLEMENTED(name)                                                                      \
    MIOPEN_API miopenStatus_t name(void);                                                          \
    miopenStatus_t name(void) {                                                                    \
        return MI_FAIL(miopenStatusNotImplemented, "anywave does not provide %s", #name);          \
    }

/* clang-format off */
/* Recurrent networks */
NOT_IMPLEMENTED(miopenCreateRNNDescriptor)
NOT_IMPLEMENTED(miopenDestroyRNNDescriptor)
NOT_IMPLEMENTED(miopenSetRNNDescriptor)
NOT_IMPLEMENTED(miopenSetRNNDescriptor_V2)
NOT_IMPLEMENTED(miopenGetRNNParamsSize)
NOT_IMPLEMENTED(miopenGetRNNWorkspaceSize)
NOT_IMPLEMENTED(miopenGetRNNTrainingReserveSize)
NOT_IMPLEMENTED(miopenGetRNNLayerParam)
NOT_IMPLEMENTED(miopenGetRNNLayerParamSize)
NOT_IMPLEMENTED(miopenGetRNNLayerParamOffset)
NOT_IMPLEMENTED(miopenGetRNNLayerBias)
NOT_IMPLEMENTED(miopenGetRNNLayerBiasSize)
NOT_IMPLEMENTED(miopenGetRNNLayerBiasOffset)
NOT_IMPLEMENTED(miopenRNNForwardTraining)
NOT_IMPLEMENTED(miopenRNNForwardInference)
NOT_IMPLEMENTED(miopenRNNBackwardData)
NOT_IMPLEMENTED(miopenRNNBackwardWeights)

/* Their dropout */
NOT_IMPLEMENTED(miopenCreateDropoutDescriptor)
NOT_IMPLEMENTED(miopenDestroyDropoutDescriptor)
NOT_IMPLEMENTED(miopenSetDropoutDescriptor)
NOT_IMPLEMENTED(miopenRestoreDropoutDescriptor)
NOT_IMPLEMENTED(miopenDropoutGetStatesSize)

/* The CTC loss */
NOT_IMPLEMENTED(miopenCreateCTCLossDescriptor)
NOT_IMPLEMENTED(miopenDestroyCTCLossDescriptor)
NOT_IMPLEMENTED(miopenSetCTCLossDescriptor)
NOT_IMPLEMENTED(miopenGetCTCLossWorkspaceSize)
NOT_IMPLEMENTED(miopenCTCLoss)

/* Fusion plans */
NOT_IMPLEMENTED(miopenCreateFusionPlan)
NOT_IMPLEMENTED(miopenDestroyFusionPlan)
NOT_IMPLEMENTED(miopenCompileFusionPlan)
NOT_IMPLEMENTED(miopenExecuteFusionPlan)
NOT_IMPLEMENTED(miopenCreateOpConvForward)
NOT_IMPLEMENTED(miopenCreateOpBiasForward)
NOT_IMPLEMENTED(miopenCreateOpActivationForward)
NOT_IMPLEMENTED(miopenCreateOperatorArgs)
NOT_IMPLEMENTED(miopenDestroyOperatorArgs)
NOT_IMPLEMENTED(miopenSetOpArgsConvForward)
NOT_IMPLEMENTED(miopenSetOpArgsBiasForward)
NOT_IMPLEMENTED(miopenSetOpArgsActivForward)
/* clang-format on */
