/* MIOpen's C interface, as far as anywave provides it. docs/miopen.md lists the differences.
 *
 * Sizes are in the order N, C, space whatever the layout, and strides are in elements. Data and
 * workspaces are on the handle's device. alpha and beta point to floats on the host, or to doubles
 * for miopenDouble tensors.
 */
#ifndef AW_MIOPEN_MIOPEN_H
#define AW_MIOPEN_MIOPEN_H

#include <miopen/activation.h>
#include <miopen/batch_norm.h>
#include <miopen/convolution.h>
#include <miopen/core.h>
#include <miopen/pooling.h>
#include <miopen/tensor.h>
#include <miopen/version.h>

#endif
