/* anywave: convolution and its runtime for NVIDIA GPUs, AMD GPUs and CPUs. */
#ifndef ANYWAVE_ANYWAVE_H
#define ANYWAVE_ANYWAVE_H

#include <anywave/activate.h>
#include <anywave/attention.h>
#include <anywave/batch_norm.h>
#include <anywave/conv.h>
#include <anywave/core.h>
#include <anywave/device.h>
#include <anywave/elementwise.h>
#include <anywave/graph.h>
#include <anywave/index.h>
#include <anywave/kernel.h>
#include <anywave/kmeans.h>
#include <anywave/knn.h>
#include <anywave/line.h>
#include <anywave/matmul.h>
#include <anywave/norm.h>
#include <anywave/plan.h>
#include <anywave/pool.h>
#include <anywave/pooling.h>
#include <anywave/safetensors.h>
#include <anywave/settings.h>
#include <anywave/target.h>
#include <anywave/topk.h>
#include <anywave/trial.h>
#include <anywave/tuning.h>
#include <anywave/vae.h>

#endif
