/* The autoencoders of diffusion models: AutoencoderKL (SD 1.5, SDXL, SD3, FLUX), TAESD and TAEF2.
 *
 * Latents and images are [N, channels, height, width] in the device's memory, in f32, f16 or bf16
 * and with any strides, whatever type the model computes in. Latents are in decoder space: a
 * sampler's scale and shift have been undone.
 */
#ifndef ANYWAVE_VAE_H
#define ANYWAVE_VAE_H

#include <anywave/device.h>

typedef struct aw_vae aw_vae;

typedef struct aw_vae_options {
    size_t size;
    /* Of weights and activations: f32, f16 or bf16. A model that overflows f16 warns once, repeats
     * the work in bf16, and stays there. */
    aw_dtype dtype;
    bool circular[2]; /* wrap around in height, and in width, so that images tile */
    /* Unless 0, the most bytes of the device's memory for the weights, the activations, and one
     * sample's latent and image. Layers that do not fit run in bands, with the same result. A size
     * that cannot fit is AW_OUT_OF_MEMORY, with a message that says what it needs. */
    size_t memory_limit;
    bool allow_tf32; /* in the convolutions of an f32 model */
} aw_vae_options;

/* Checks the keys and shapes of a safetensors file, which holds a decoder, an encoder or both. The
 * file stays open, and each half's weights are read when it is first used. `options` may be NULL.
 */
AW_API aw_status aw_vae_open(aw_device *device, const char *path, const aw_vae_options *options,
                             aw_vae **vae);

/* Waits for its queued work. */
AW_API aw_status aw_vae_destroy(aw_vae *vae);

typedef struct aw_vae_info {
    size_t size;
    aw_dtype dtype; /* in use now */
    bool has_decoder;
    bool has_encoder;
    int64_t latent_channels;
    double black;        /* images run from this, -1 or 0, to 1; decoding does not clamp them */
    size_t device_bytes; /* held now, for weights and activations */
} aw_vae_info;

/* The caller sets info->size. */
AW_API aw_status aw_vae_describe(aw_vae *vae, aw_vae_info *info);

/* One call that a decode or an encode has made. In bands, a layer makes many. */
typedef struct aw_vae_step {
    size_t size;
    const char *layer;  /* as in the file's keys */
    const char *line;   /* the problem, as aw_problem_describe spells it; "" for a copy */
    const char *solver; /* or "copy" */
    double operations;
    double milliseconds;
    double done; /* the share of the sample's work so far, up to 1 */
} aw_vae_step;

/* Called on the thread that decodes, and must not use the model. `step` lasts for the call. */
typedef void (*aw_vae_observer)(void *context, const aw_vae_step *step);

/* From now on the model waits for each sample, and reports its steps as they finish, in place of
 * launching one graph. NULL ends that. */
AW_API aw_status aw_vae_observe(aw_vae *vae, aw_vae_observer observe, void *context);

/* These describe a dense, channels-first result in the input's type. The caller sets its size. */
AW_API aw_status aw_vae_decode_output(const aw_vae *vae, const aw_tensor_desc *latent,
                                      aw_tensor_desc *image);
AW_API aw_status aw_vae_encode_output(const aw_vae *vae, const aw_tensor_desc *image,
                                      aw_tensor_desc *latent);

/* These queue the work, a sample at a time, on a stream that is not being captured. They wait for
 * the device for the first two samples at a new size, and in f16, to look for overflow. Calls
 * on one model run one after another. AutoencoderKL encodes to the mean of its distribution. */
AW_API aw_status aw_vae_decode(aw_vae *vae, aw_stream *stream, const aw_tensor_desc *latent_desc,
                               const void *latent, const aw_tensor_desc *image_desc, void *image);
AW_API aw_status aw_vae_encode(aw_vae *vae, aw_stream *stream, const aw_tensor_desc *image_desc,
                               const void *image, const aw_tensor_desc *latent_desc, void *latent);

#endif
