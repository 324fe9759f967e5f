/* What is done for each channel, in plain C that the CPU's solver includes too. The file that
 * includes it defines DEVICE, inverse_root, read_vector and write_vector. */
#ifndef AW_OPS_BATCH_NORM_CHANNEL_CUH
#define AW_OPS_BATCH_NORM_CHANNEL_CUH

#include "ops/batch_norm/channel_args.h"

enum { TRAINING, INFERENCE, BACKWARD }; /* as aw_batch_norm_pass */

typedef struct coefficients {
    float plane[AW_COEFFICIENTS];
} coefficients;

DEVICE float vector_at(const aw_channel_args *args, int which, long long channel, float absent) {
    return args->vector[which].base ? read_vector(&args->vector[which], channel) : absent;
}

DEVICE void set_vector(const aw_channel_args *args, int which, long long channel, float value) {
    if (args->vector[which].base)
        write_vector(&args->vector[which], channel, value);
}

DEVICE void move_running(const aw_channel_args *args, int which, long long channel, float value) {
    float old = args->momentum == 1 ? 0 : vector_at(args, which, channel, 0);
    set_vector(args, which, channel, (1 - args->momentum) * old + args->momentum * value);
}

/* `mean` and `variance` are the batch's, where it has been measured. */
DEVICE coefficients prepare_channel(const aw_channel_args *args, long long channel, float mean,
                                    float variance) {
    if (args->pass == INFERENCE) {
        mean = vector_at(args, AW_RUNNING_MEANS, channel, 0);
        variance = vector_at(args, AW_RUNNING_VARIANCES, channel, 0);
    }
    float scale = inverse_root(variance + args->epsilon);
    if (args->pass == BACKWARD) {
        mean = vector_at(args, AW_SAVED_MEANS, channel, mean);
        scale = vector_at(args, AW_SAVED_SCALES, channel, scale);
    } else if (args->pass == TRAINING) {
        set_vector(args, AW_SAVED_MEANS, channel, mean);
        set_vector(args, AW_SAVED_SCALES, channel, scale);
        move_running(args, AW_RUNNING_MEANS, channel, mean);
        move_running(args, AW_RUNNING_VARIANCES, channel, variance * args->unbiasing);
    }
    coefficients all = {{mean, scale * vector_at(args, AW_WEIGHTS, channel, 1),
                         vector_at(args, AW_BIASES, channel, 0), 0, scale}};
    return all;
}

/* From the sums of dy and of dy * (x - mean). */
DEVICE coefficients conclude_channel(const aw_channel_args *args, long long channel, float sum,
                                     float moment) {
    const float *from = args->coefficients + channel * args->copies;
    long long plane = args->channels * args->copies;
    float gain = from[AW_GAINS * plane], scale = from[AW_SCALES * plane];
    set_vector(args, AW_DBIASES, channel, sum);
    set_vector(args, AW_DWEIGHTS, channel, moment * scale);
    coefficients all = {{from[AW_MEANS * plane], gain, -gain * (sum * args->inverse_count),
                         -gain * scale * (moment * scale * args->inverse_count), scale}};
    return all;
}

#endif
