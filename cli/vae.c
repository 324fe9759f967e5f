/* `anywave decode` and `anywave encode`. */
#include "cli.h"
#include "files/fail.h"
#include "files/latent.h"
#include "files/picture.h"
#include "vae_watch.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { COLOURS = 3 };

/* A sampler's latent is (the decoder's - shift) * scale. */
typedef struct scaling {
    const char *model;
    double scale, shift;
} scaling;

static const scaling SCALINGS[] = {
    {"sd15", 0.18215}, {"sdxl", 0.13025}, {"sd3", 1.5305, 0.0609}, {"flux", 0.3611, 0.1159}, {NULL},
};
static const scaling NO_SCALING = {NULL, 1, 0};

typedef struct job {
    const char *weights, *input, *output;
    scaling sampler;
    bool scaled, decoding;
    aw_device *device;
    aw_device_info device_info;
    aw_stream *stream;
    aw_vae *vae;
    aw_vae_info info;
    vae_watch watch;
} job;

static double number_of(const char *flag, const char *text) {
    char *end = NULL;
    double value = strtod(text, &end);
    if (end == text || *end || !isfinite(value))
        fail(BAD_INPUT, "%s cannot be \"%s\"; see `anywave decode --help`", flag, text);
    return value;
}

static cli_exit take_scaling(cli_args *args, job *it) {
    const char *scale = NULL, *shift = NULL;
    CLI_TRY(cli_take_value(args, "--scale", &scale));
    CLI_TRY(cli_take_value(args, "--shift", &shift));
    it->scaled = scale || shift;
    it->sampler = NO_SCALING;
    for (const scaling *known = SCALINGS; scale && known->model; known++)
        if (!strcmp(scale, known->model))
            it->sampler = *known;
    if (scale && !it->sampler.model)
        it->sampler.scale = number_of("--scale", scale);
    if (shift)
        it->sampler.shift = number_of("--shift", shift);
    return it->sampler.scale > 0 ? CLI_DONE : cli_fail(CLI_BAD_INPUT, "--scale must be positive");
}

static aw_vae_options options_of(const job *it, const char *dtype, const char *circular) {
    aw_vae_options options = {sizeof options, it->device_info.backend == AW_CPU ? AW_F32 : AW_F16};
    if (dtype) {
        options.dtype = !strcmp(dtype, "f16") ? AW_F16 : !strcmp(dtype, "bf16") ? AW_BF16 : AW_F32;
        if (options.dtype == AW_F32 && strcmp(dtype, "f32") != 0)
            fail(BAD_INPUT, "--dtype is \"%s\"; it takes f32, f16 or bf16", dtype);
    }
    if (circular[strspn(circular, "xy")])
        fail(BAD_INPUT, "--circular is \"%s\"; it takes x, y or xy", circular);
    options.circular[0] = strchr(circular, 'y');
    options.circular[1] = strchr(circular, 'x');
    return options;
}

static cli_exit begin(cli_args *args, job *it) {
    const char *input_flag = it->decoding ? "--latent" : "--image", *dtype = NULL, *circular = "";
    const char *limit = "0";
    it->watch.lists = cli_take_switch(args, "--layers");
    CLI_TRY(cli_take_value(args, "--memory-limit", &limit));
    CLI_TRY(cli_take_value(args, "--weights", &it->weights));
    CLI_TRY(cli_take_value(args, input_flag, &it->input));
    CLI_TRY(cli_take_value(args, "-o", &it->output));
    CLI_TRY(cli_take_value(args, "--dtype", &dtype));
    CLI_TRY(cli_take_value(args, "--circular", &circular));
    CLI_TRY(take_scaling(args, it));
    if (args->count && (it->decoding || args->words[0][0] == '-'))
        return cli_no_more(args);
    if (!it->weights || !it->input || !it->output)
        fail(BAD_INPUT, "%s needs --weights, %s and -o", args->command, input_flag);
    CLI_TRY(cli_open_device(args, &it->device, &it->device_info));
    aw_vae_options options = options_of(it, dtype, circular);
    if (aw_size_parse(limit, &options.memory_limit) != AW_OK)
        fail(BAD_INPUT, "--memory-limit: %s", aw_last_error());
    options.memory_limit = options.memory_limit == SIZE_MAX ? 0 : options.memory_limit;
    check_input(aw_vae_open(it->device, it->weights, &options, &it->vae));
    it->info.size = sizeof it->info;
    check(aw_vae_describe(it->vae, &it->info));
    it->watch.json = args->json;
    check(vae_watch_attach(&it->watch, it->vae));
    return cli_check(aw_stream_create(it->device, &it->stream));
}

static cli_exit end(const job *it) {
    aw_stream_destroy(it->stream);
    return cli_check(aw_vae_destroy(it->vae));
}

/* One sample on the host, with what the model made of it. */
typedef struct sample {
    aw_tensor_desc x_desc, y_desc;
    float *y;
    size_t y_count;
    double milliseconds;
} sample;

static sample run(job *it, int64_t channels, int64_t height, int64_t width, const float *x) {
    sample s = {.y_desc.size = sizeof s.y_desc};
    const int64_t shape[] = {1, channels, height, width};
    check(aw_tensor_init(&s.x_desc, sizeof s.x_desc, AW_F32, 4, shape, AW_CHANNELS_FIRST));
    check((it->decoding ? aw_vae_decode_output : aw_vae_encode_output)(it->vae, &s.x_desc,
                                                                       &s.y_desc));
    size_t x_bytes = 0, y_bytes = 0;
    check(aw_tensor_bytes(&s.x_desc, &x_bytes));
    check(aw_tensor_bytes(&s.y_desc, &y_bytes));
    s.y_count = y_bytes / sizeof *s.y;
    s.y = allocate(s.y_count, sizeof *s.y);
    void *from = NULL, *to = NULL;
    check(aw_malloc(it->device, x_bytes, &from));
    check(aw_malloc(it->device, y_bytes, &to));
    check(aw_copy(it->stream, from, x, x_bytes));
    double start = cli_seconds();
    check((it->decoding ? aw_vae_decode : aw_vae_encode)(it->vae, it->stream, &s.x_desc, from,
                                                         &s.y_desc, to));
    check(aw_stream_synchronize(it->stream));
    s.milliseconds = 1e3 * (cli_seconds() - start);
    check(aw_copy(it->stream, s.y, to, y_bytes));
    check(aw_stream_synchronize(it->stream));
    check(aw_free(it->device, from));
    check(aw_free(it->device, to));
    check(aw_vae_describe(it->vae, &it->info));
    return s;
}

static void report(const job *it, bool json, const char *path, const sample *s) {
    const int64_t *shape = it->decoding ? s->y_desc.shape : s->x_desc.shape;
    json_int_t width = shape[3], height = shape[2], bytes = (json_int_t)it->info.device_bytes;
    const char *dtype = aw_dtype_name(it->info.dtype), *device = it->device_info.id;
    cli_progress_clear();
    if (json)
        cli_print_json(json_pack("{so sI sI ss ss sf sI}", "image", cli_json_text(path), "width",
                                 width, "height", height, "device", device, "dtype", dtype, "ms",
                                 s->milliseconds, "device_bytes", bytes));
    else
        printf("%s: %lld x %lld, in %s on %s, %.1f ms, %lld MiB\n", path, width, height, dtype,
               device, s->milliseconds, bytes >> 20);
}

static void to_decoder_space(const job *it, latents *z) {
    scaling undo = z->space == SPACE_SD15 && !it->scaled ? SCALINGS[0] : it->sampler;
    if (z->space == SPACE_DECODER && it->scaled) {
        fprintf(stderr, "anywave: %s is in decoder space already, so it is not scaled\n",
                it->input);
        undo = NO_SCALING;
    }
    for (size_t i = 0; i < latents_count(z); i++) {
        z->values[i] = (float)(z->values[i] / undo.scale + undo.shift);
        if (!isfinite(z->values[i]))
            fail(BAD_INPUT, "%s: element %zu is %g", it->input, i, z->values[i]);
    }
}

/* A batch goes to out-0.png, out-1.png and so on. */
static void name_picture(char *path, const char *output, int64_t index, int64_t count) {
    const char *dot = strrchr(output, '.');
    int stem = (int)(dot && !strchr(dot, '/') ? (size_t)(dot - output) : strlen(output));
    if (count == 1)
        snprintf(path, PATH_MAX, "%s", output);
    else
        snprintf(path, PATH_MAX, "%.*s-%lld%s", stem, output, (long long)index, output + stem);
}

cli_exit cli_decode(cli_args *args) {
    job it = {.decoding = true};
    CLI_TRY(begin(args, &it));
    latents z = latents_read(it.input);
    to_decoder_space(&it, &z);
    size_t each = latents_count(&z) / (size_t)z.shape[0];
    for (int64_t n = 0; n < z.shape[0]; n++) {
        vae_watch_begin(&it.watch, "decoding", n, z.shape[0]);
        sample s = run(&it, z.shape[1], z.shape[2], z.shape[3], z.values + n * each);
        if (s.y_desc.shape[1] != COLOURS)
            fail(BAD_INPUT, "%s does not decode to RGB", it.weights);
        for (size_t i = 0; i < s.y_count; i++)
            s.y[i] = (float)((s.y[i] - it.info.black) / (1 - it.info.black));
        char path[PATH_MAX];
        name_picture(path, it.output, n, z.shape[0]);
        picture image = {s.y_desc.shape[3], s.y_desc.shape[2], COLOURS, .bits = 8, .planes = s.y};
        picture_write(&image, path);
        report(&it, args->json, path, &s);
        free(s.y);
    }
    free(z.values);
    return end(&it);
}

/* Grey becomes three equal colours, and alpha is dropped. */
static sample encode_picture(job *it, const char *path) {
    picture image = picture_read(path);
    size_t pixels = image.height * image.width;
    float *x = allocate(COLOURS * pixels, sizeof *x);
    for (size_t i = 0; i < COLOURS * pixels; i++)
        x[i] = (float)(it->info.black +
                       (1 - it->info.black) * image.planes[i % (image.colours * pixels)]);
    sample s = run(it, COLOURS, (int64_t)image.height, (int64_t)image.width, x);
    free(x);
    free(image.planes);
    return s;
}

cli_exit cli_encode(cli_args *args) {
    job it = {0};
    CLI_TRY(begin(args, &it));
    latents z = {{1 + args->count}, .space = it.scaled ? SPACE_UNKNOWN : SPACE_DECODER};
    for (int n = 0; n < z.shape[0]; n++) {
        const char *path = n ? args->words[n - 1] : it.input;
        vae_watch_begin(&it.watch, "encoding", n, z.shape[0]);
        sample s = encode_picture(&it, path);
        if (!z.values) {
            memcpy(z.shape + 1, s.y_desc.shape + 1, 3 * sizeof *z.shape);
            z.values = allocate(latents_count(&z), sizeof *z.values);
        }
        if (s.y_desc.shape[2] != z.shape[2] || s.y_desc.shape[3] != z.shape[3])
            fail(BAD_INPUT, "%s and %s differ in size", it.input, path);
        for (size_t i = 0; i < s.y_count; i++)
            z.values[n * s.y_count + i] = (float)((s.y[i] - it.sampler.shift) * it.sampler.scale);
        report(&it, args->json, path, &s);
        free(s.y);
    }
    latents_write(&z, it.output);
    free(z.values);
    return end(&it);
}
