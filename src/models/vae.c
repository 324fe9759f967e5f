/* The public autoencoder: two networks, each with its weights and the pass of its latest size. */
#include "base/arithmetic.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/os.h"
#include "base/tensor.h"
#include "models/watch.h"

#include <anywave/norm.h>

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { DECODER, ENCODER, HALVES };
enum { STATISTICS = 3, MEAN = 1 }; /* of AW_GROUP_NORM_MEASURE */

static const double MOST_PIXELS = 0x1p36; /* which keeps every count of bytes in range */

typedef struct half {
    aw_network net;
    aw_weights weights;
    aw_pass pass;
    size_t sample_bytes; /* that the pass has left for the caller's tensors, under a limit */
} half;

struct aw_vae {
    aw_mutex lock;
    char *path;
    aw_safetensors *file;
    aw_setup setup;
    aw_event *idle; /* after the latest call's work, which the next must not overtake */
    void *statistics;
    aw_vae_observer observe;
    void *observer_context;
    half halves[HALVES];
};

/* One of the caller's tensors. */
typedef struct view {
    aw_tensor_desc desc;
    const char *memory;
} view;

static aw_status find_networks(aw_vae *vae) {
    static const char *const prefixes[] = {"first_stage_model.", "vae.", ""};
    static void (*const families[HALVES][2])(aw_network *, const char *) = {
        [DECODER] = {aw_kl_decoder, aw_tiny_decoder}, [ENCODER] = {aw_kl_encoder, aw_tiny_encoder}};
    for (int side = 0; side < HALVES; side++) {
        aw_network *net = &vae->halves[side].net;
        net->file = vae->file;
        net->path = vae->path;
        for (int i = 0; i < AW_COUNT(prefixes); i++)
            for (int family = 0; family < AW_COUNT(families[side]) && !net->count; family++)
                families[side][family](net, prefixes[i]);
        AW_TRY(net->status);
    }
    if (!vae->halves[DECODER].net.count && !vae->halves[ENCODER].net.count)
        return AW_FAIL(AW_INVALID,
                       "%s holds no AutoencoderKL or TAESD: it has no key like "
                       "decoder.mid.block_1.conv1.weight or 18.conv.0.weight",
                       vae->path);
    return AW_OK;
}

static aw_status start(aw_vae *vae, const char *path, const aw_vae_options *options) {
    aw_setup *setup = &vae->setup;
    if (options)
        AW_TRY(aw_desc_read(&setup->options, sizeof setup->options, options, "options"));
    aw_dtype dtype = setup->options.dtype;
    if (dtype != AW_F32 && dtype != AW_F16 && dtype != AW_BF16)
        return AW_FAIL(AW_INVALID, "a VAE's dtype must be f32, f16 or bf16");
    vae->path = aw_host_copy(path, strlen(path) + 1);
    if (!vae->path)
        return AW_OUT_OF_MEMORY;
    AW_TRY(aw_safetensors_open(path, &vae->file));
    AW_TRY(find_networks(vae));
    AW_TRY(aw_stream_create(setup->device, &setup->stream));
    AW_TRY(aw_event_create(setup->device, &vae->idle));
    AW_TRY(aw_event_record(vae->idle, setup->stream));
    return aw_malloc(setup->device, STATISTICS * sizeof(float), &vae->statistics);
}

aw_status aw_vae_open(aw_device *device, const char *path, const aw_vae_options *options,
                      aw_vae **vae) {
    AW_REQUIRE(vae);
    *vae = NULL;
    AW_REQUIRE(device);
    AW_REQUIRE(path);
    aw_vae *fresh = aw_host_new(sizeof *fresh);
    if (!fresh)
        return AW_OUT_OF_MEMORY;
    fresh->lock = (aw_mutex)AW_MUTEX_INIT;
    fresh->setup.device = device;
    aw_status status = start(fresh, path, options);
    if (status == AW_OK)
        *vae = fresh;
    else
        aw_vae_destroy(fresh);
    return status;
}

/* All but `kept`, which may be NULL. */
static void unload(aw_vae *vae, const half *kept) {
    for (half *it = vae->halves; it < vae->halves + HALVES; it++) {
        if (it == kept)
            continue;
        aw_pass_free(&it->pass);
        aw_weights_free(&it->weights, vae->setup.device);
    }
}

aw_status aw_vae_destroy(aw_vae *vae) {
    if (!vae)
        return AW_OK;
    aw_status status = vae->idle ? aw_event_synchronize(vae->idle) : AW_OK;
    unload(vae, NULL);
    aw_free(vae->setup.device, vae->statistics);
    aw_event_destroy(vae->idle);
    aw_stream_destroy(vae->setup.stream);
    aw_safetensors_close(vae->file);
    aw_host_free(vae->path);
    aw_host_free(vae);
    return status;
}

aw_status aw_vae_describe(aw_vae *vae, aw_vae_info *info) {
    AW_REQUIRE(vae);
    AW_REQUIRE(info);
    const aw_network *decoder = &vae->halves[DECODER].net, *encoder = &vae->halves[ENCODER].net;
    aw_vae_info ours = {
        .size = sizeof ours,
        .has_decoder = decoder->count > 0,
        .has_encoder = encoder->count > 0,
        .latent_channels = decoder->count ? decoder->layers[0].channels : encoder->outputs,
        .black = decoder->count ? decoder->black : encoder->black,
    };
    aw_lock(&vae->lock);
    ours.dtype = vae->setup.options.dtype;
    for (const half *it = vae->halves; it < vae->halves + HALVES; it++)
        ours.device_bytes += it->weights.bytes + aw_pass_bytes(&it->pass);
    aw_unlock(&vae->lock);
    return aw_desc_write(info, &ours, sizeof ours, "info");
}

aw_status aw_vae_observe(aw_vae *vae, aw_vae_observer observe, void *context) {
    AW_REQUIRE(vae);
    aw_lock(&vae->lock);
    vae->observe = observe;
    vae->observer_context = context;
    aw_unlock(&vae->lock);
    return AW_OK;
}

static aw_status describe_result(const aw_vae *vae, int side, const aw_tensor_desc *given,
                                 aw_tensor_desc *result) {
    AW_REQUIRE(vae);
    AW_REQUIRE(given);
    AW_REQUIRE(result);
    const aw_network *net = &vae->halves[side].net;
    const char *name = side == DECODER ? "the latent" : "the image";
    if (!net->count)
        return AW_FAIL(AW_INVALID, "%s has no %s", vae->path,
                       side == DECODER ? "decoder" : "encoder");
    aw_tensor_desc x;
    AW_TRY(aw_tensor_read(&x, given, name));
    if (x.rank != 4 || x.shape[1] != net->layers[0].channels)
        return AW_FAIL(AW_INVALID, "%s is %s; %s takes [N, %" PRId64 ", height, width]", name,
                       aw_shape(x.rank, x.shape).text, vae->path, net->layers[0].channels);
    const int64_t shape[] = {x.shape[0], net->outputs, aw_network_length(net, x.shape[2]),
                             aw_network_length(net, x.shape[3])};
    if (!shape[2] || !shape[3])
        return AW_FAIL(AW_INVALID, "%s is %s, too small to give one pixel", name,
                       aw_shape(x.rank, x.shape).text);
    if ((double)aw_max(shape[2], x.shape[2]) * (double)aw_max(shape[3], x.shape[3]) > MOST_PIXELS)
        return AW_FAIL(AW_INVALID, "%s is %s, too large for any device", name,
                       aw_shape(x.rank, x.shape).text);
    return aw_tensor_init(result, result->size, x.dtype, 4, shape, AW_CHANNELS_FIRST);
}

aw_status aw_vae_decode_output(const aw_vae *vae, const aw_tensor_desc *latent,
                               aw_tensor_desc *image) {
    return describe_result(vae, DECODER, latent, image);
}

aw_status aw_vae_encode_output(const aw_vae *vae, const aw_tensor_desc *image,
                               aw_tensor_desc *latent) {
    return describe_result(vae, ENCODER, image, latent);
}

static size_t bytes_of(view sample) {
    return (size_t)aw_tensor_elements(&sample.desc) * aw_dtype_size(sample.desc.dtype);
}

static aw_status prepare(aw_vae *vae, half *it, aw_stream *stream, view from, view to) {
    const int64_t *size = from.desc.shape + 2;
    bool limited = vae->setup.options.memory_limit > 0;
    size_t sample_bytes = limited ? bytes_of(from) + bytes_of(to) : 0;
    bool same = it->pass.state != AW_PASS_UNSIZED && sample_bytes <= it->sample_bytes &&
                !memcmp(it->pass.input_desc.shape + 2, size, 2 * sizeof *size);
    if (same && it->pass.state == AW_PASS_SETTLED)
        return AW_OK;
    AW_TRY(aw_stream_synchronize(stream)); /* which follows all of the model's earlier work */
    if (limited)
        unload(vae, it);
    if (!it->weights.bytes) {
        aw_weights_free(&it->weights, vae->setup.device);
        AW_TRY(aw_weights_load(&it->weights, &it->net, &vae->setup));
    }
    it->sample_bytes = sample_bytes;
    if (!same)
        aw_pass_resize(&it->pass, &it->net, &it->weights, &vae->setup, size);
    return same || limited || vae->observe ? aw_pass_settle(&it->pass, &vae->setup, sample_bytes)
                                           : aw_pass_draft(&it->pass, &vae->setup);
}

static aw_status convert(aw_stream *stream, const aw_elementwise_desc *how, view from, view to) {
    const aw_tensor_desc *tensors[] = {&from.desc, &to.desc};
    const void *operands[] = {from.memory, to.memory};
    return aw_elementwise(stream, how, tensors, operands, AW_COUNT(operands));
}

/* One infinity or NaN spoils the mean, so only that has to reach the host. */
static aw_status is_finite(aw_vae *vae, aw_stream *stream, view x, bool *finite) {
    aw_group_norm_desc norm = {sizeof norm};
    aw_tensor_desc desc;
    const int64_t shape[] = {1, 1, 1, STATISTICS};
    AW_TRY(aw_tensor_init(&desc, sizeof desc, AW_F32, 4, shape, AW_CHANNELS_FIRST));
    const aw_tensor_desc *tensors[] = {&x.desc, [AW_GROUP_NORM_STATISTICS] = &desc};
    const void *operands[] = {x.memory, [AW_GROUP_NORM_STATISTICS] = vae->statistics};
    AW_TRY(aw_group_norm(stream, AW_GROUP_NORM_MEASURE, &norm, tensors, operands,
                         AW_GROUP_NORM_OPERANDS));
    float statistics[STATISTICS];
    AW_TRY(aw_copy(stream, statistics, vae->statistics, sizeof statistics));
    AW_TRY(aw_stream_synchronize(stream));
    *finite = isfinite(statistics[MEAN]);
    return AW_OK;
}

static aw_status run_sample(aw_vae *vae, half *it, aw_stream *stream, view from, view to) {
    AW_TRY(prepare(vae, it, stream, from, to));
    aw_pass *pass = &it->pass;
    AW_TRY(convert(stream, &it->net.entry, from, (view){pass->input_desc, pass->input}));
    AW_TRY(vae->observe
               ? aw_pass_watch(pass, vae->setup.device, stream, vae->observe, vae->observer_context)
               : aw_pass_launch(pass, &vae->setup, stream));
    AW_TRY(convert(stream, &it->net.exit, (view){pass->output_desc, pass->output}, to));
    if (vae->setup.options.dtype != AW_F16)
        return AW_OK;
    bool good_result = false, good_input = false;
    AW_TRY(is_finite(vae, stream, to, &good_result));
    if (!good_result)
        AW_TRY(is_finite(vae, stream, from, &good_input));
    if (good_result || !good_input)
        return AW_OK;
    aw_warn_once(vae->path, "%s overflows f16, so it runs in bf16; ask for bf16 to save the retry",
                 vae->path);
    unload(vae, NULL);
    vae->setup.options.dtype = AW_BF16;
    return run_sample(vae, it, stream, from, to);
}

static view sample_of(view batch, int64_t index) {
    batch.memory += index * batch.desc.strides[0] * (int64_t)aw_dtype_size(batch.desc.dtype);
    batch.desc.shape[0] = 1;
    return batch;
}

static aw_status run_batch(aw_vae *vae, int side, aw_stream *stream, const aw_tensor_desc *x_desc,
                           const void *x, const aw_tensor_desc *y_desc, void *y) {
    AW_REQUIRE(stream);
    AW_REQUIRE(y_desc);
    aw_tensor_desc wanted = {sizeof wanted};
    view from = {.memory = x}, to = {.memory = y};
    AW_TRY(describe_result(vae, side, x_desc, &wanted));
    AW_TRY(aw_tensor_read(&from.desc, x_desc, "the input"));
    AW_TRY(aw_tensor_read(&to.desc, y_desc, "the result"));
    if (to.desc.rank != 4 || memcmp(to.desc.shape, wanted.shape, 4 * sizeof *wanted.shape) != 0)
        return AW_FAIL(AW_INVALID, "the result is %s; it must be %s",
                       aw_shape(to.desc.rank, to.desc.shape).text, aw_shape(4, wanted.shape).text);
    if (wanted.shape[0] && (!x || !y))
        return AW_FAIL(AW_INVALID, "the address of the latent or the image is NULL");
    aw_lock(&vae->lock);
    aw_status status = aw_stream_wait(stream, vae->idle);
    for (int64_t i = 0; i < wanted.shape[0] && status == AW_OK; i++)
        status = run_sample(vae, &vae->halves[side], stream, sample_of(from, i), sample_of(to, i));
    aw_status recorded = aw_event_record(vae->idle, stream); /* a failure may have queued work */
    aw_unlock(&vae->lock);
    return status == AW_OK ? recorded : status;
}

aw_status aw_vae_decode(aw_vae *vae, aw_stream *stream, const aw_tensor_desc *latent_desc,
                        const void *latent, const aw_tensor_desc *image_desc, void *image) {
    return run_batch(vae, DECODER, stream, latent_desc, latent, image_desc, image);
}

aw_status aw_vae_encode(aw_vae *vae, aw_stream *stream, const aw_tensor_desc *image_desc,
                        const void *image, const aw_tensor_desc *latent_desc, void *latent) {
    return run_batch(vae, ENCODER, stream, image_desc, image, latent_desc, latent);
}
