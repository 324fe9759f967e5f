/* The table of flags, and the reading of their values. */
#include "ops/conv/line.h"

#include <string.h>

const char *const aw_line_commands[] = {
    [AW_F32] = "conv",     [AW_F16] = "convfp16", [AW_BF16] = "convbfp16",
    [AW_F64] = "convfp64", [AW_I8] = "convint8",  NULL,
};

const char *const aw_line_pad_modes[] = {"zero", "reflect", "replicate", "circular", NULL};
const char *const aw_line_operands[AW_CONV_FUSED_OPERANDS] = {
    "in", "fil", "out", "bias", "residual", NULL, "norm_weight", "norm_bias"};

static const char *const modes[] = {"conv", "trans", NULL};
static const char *const paddings[] = {"default", "same", "valid", NULL};

typedef enum flag_kind {
    NUMBER, /* a whole one, or the place of a name */
    LIST,   /* of those, with commas between */
    REAL,
    WORD,
    LAYOUTS, /* one word for x, w and y */
    IGNORED, /* says how or where the line once ran */
    REFUSED, /* taken only with the value that turns it off */
} flag_kind;

typedef struct flag {
    char letter;
    const char *name;
    flag_kind kind;
    size_t field;
    int64_t least, most;
    const char *const *names;
    const char *off;
} flag;

#define AT(member) offsetof(aw_line_flags, member)
#define RANGE(member, least, most) NUMBER, AT(member), least, most
#define FROM(member, least) RANGE(member, least, INT64_MAX)
#define NAMED(member, list) NUMBER, AT(member), .names = list

/* clang-format off */
static const flag table[] = {
    /* MIOpenDriver's. */
    {'n', "batchsize", FROM(batch, 0)},
    {'c', "in_channels", FROM(in_channels, 1)},
    {'k', "out_channels", FROM(out_channels, 1)},
    {'!', "in_d", FROM(in[0], 0)},
    {'H', "in_h", FROM(in[1], 1)},
    {'W', "in_w", FROM(in[2], 1)},
    {'@', "fil_d", FROM(filter[0], 0)},
    {'y', "fil_h", FROM(filter[1], 1)},
    {'x', "fil_w", FROM(filter[2], 1)},
    {'$', "pad_d", FROM(pad[0], 0)},
    {'p', "pad_h", FROM(pad[1], 0)},
    {'q', "pad_w", FROM(pad[2], 0)},
    {'#', "conv_stride_d", FROM(stride[0], 0)},
    {'u', "conv_stride_h", FROM(stride[1], 1)},
    {'v', "conv_stride_w", FROM(stride[2], 1)},
    {'^', "dilation_d", FROM(dilation[0], 0)},
    {'l', "dilation_h", FROM(dilation[1], 1)},
    {'j', "dilation_w", FROM(dilation[2], 1)},
    {'%', "trans_output_pad_d", FROM(output_padding[0], 0)},
    {'Y', "trans_output_pad_h", FROM(output_padding[1], 0)},
    {'X', "trans_output_pad_w", FROM(output_padding[2], 0)},
    {'_', "spatial_dim", RANGE(axes, 1, 3)},
    {'g', "group_count", FROM(groups, INT64_MIN)},
    {'m', "mode", NAMED(transposed, modes)},
    {'z', "pad_mode", NAMED(padding, paddings)},
    {'I', "in_layout", WORD, AT(layout[AW_CONV_X])},
    {'f', "fil_layout", WORD, AT(layout[AW_CONV_W])},
    {'O', "out_layout", WORD, AT(layout[AW_CONV_Y])},
    {'F', "forw", RANGE(passes, 0, 15)},
    {'b', "bias", FROM(bias, INT64_MIN)},
    {'M', "math_type", RANGE(strict, 0, 1)},
    {'V', "verify", FROM(verify, 0)},
    {'i', "iter", RANGE(iterations, 1, INT32_MAX)},
    {'s', "search", FROM(search, 0)},
    {'S', "solution", WORD, AT(solver)},
    {'t', "time", IGNORED},
    {'w', "wall", IGNORED},
    {'P', "printconv", IGNORED},
    {'C', "verification_cache", IGNORED},
    {'r', "pad_val", IGNORED},
    {'G', "gpualloc", IGNORED},
    {0, "gpubuffer_check", IGNORED},
    {'o', "dump_output", REFUSED, .off = "0"},
    {'d', "in_data", REFUSED, .off = ""},
    {'e', "weights", REFUSED, .off = ""},
    {'a', "in_bias", REFUSED, .off = ""},
    {'D', "dout_data", REFUSED, .off = ""},
    {'Z', "tensor_vect", REFUSED, .off = "0"},
    {'L', "vector_length", REFUSED, .off = "1"},
    {'U', "in_cast_type", REFUSED, .off = "-1"},
    {'R', "wei_cast_type", REFUSED, .off = "-1"},
    {'T', "out_cast_type", REFUSED, .off = "-1"},

    /* Ours. */
    {0, "dtype", NAMED(dtype, aw_line_dtypes)},
    {0, "layout", LAYOUTS},
    {0, "pad_high", LIST, AT(pad_high), 0, INT64_MAX},
    {0, "pad_fill", LIST, AT(pad_fill), .names = aw_line_pad_modes},
    {0, "flip", RANGE(flip, 0, 1)},
    {0, "alpha", REAL, AT(alpha)},
    {0, "beta", REAL, AT(beta)},
    {0, "activation", NAMED(activation, aw_line_activations)},
    {0, "slope", REAL, AT(slope)},
    {0, "residual", RANGE(residual, 0, 1)},
    {0, "dgrad_bias", RANGE(dgrad_bias, 0, 1)},
    {0, "bias_dtype", NAMED(bias_dtype, aw_line_dtypes)},
    {0, "in_strides", LIST, AT(strides[AW_CONV_X]), INT64_MIN, INT64_MAX},
    {0, "fil_strides", LIST, AT(strides[AW_CONV_W]), INT64_MIN, INT64_MAX},
    {0, "out_strides", LIST, AT(strides[AW_CONV_Y]), INT64_MIN, INT64_MAX},
    {0, "bias_strides", LIST, AT(strides[AW_CONV_BIAS]), INT64_MIN, INT64_MAX},
    {0, "residual_strides", LIST, AT(strides[AW_CONV_RESIDUAL]), INT64_MIN, INT64_MAX},
    {0, "in_align", FROM(alignment[AW_CONV_X], 1)},
    {0, "fil_align", FROM(alignment[AW_CONV_W], 1)},
    {0, "out_align", FROM(alignment[AW_CONV_Y], 1)},
    {0, "bias_align", FROM(alignment[AW_CONV_BIAS], 1)},
    {0, "residual_align", FROM(alignment[AW_CONV_RESIDUAL], 1)},
    {0, "norm_groups", FROM(norm_groups, 0)},
    {0, "norm_epsilon", REAL, AT(norm_epsilon)},
    {0, "norm_parts", FROM(norm_parts, 1)},
    {0, "norm_weight", NAMED(norm_weight, aw_line_dtypes)},
    {0, "norm_bias", NAMED(norm_bias, aw_line_dtypes)},
    {0, "norm_weight_strides", LIST, AT(strides[AW_CONV_NORM_WEIGHT]), INT64_MIN, INT64_MAX},
    {0, "norm_bias_strides", LIST, AT(strides[AW_CONV_NORM_BIAS]), INT64_MIN, INT64_MAX},
    {0, "in_activation", NAMED(in_activation, aw_line_activations)},
    {0, "upsample", RANGE(upsample, 0, 1)},
    {0, "out_groups", FROM(out_groups, 0)},
    {0, "config", WORD, AT(config)},
    {0, "device", IGNORED},
};

static const aw_line_flags defaults = {
    .axes = 2, .batch = 100, .in_channels = 3, .out_channels = 32, .groups = 1,
    .in = {32, 32, 32}, .filter = {3, 3, 3}, .stride = {1, 1, 1}, .dilation = {1, 1, 1},
    .strict = 1, .bias_dtype = -1, .alpha = 1, .slope = 0.01, .verify = 1,
    .norm_parts = 1, .norm_weight = -1, .norm_bias = -1,
};
/* clang-format on */

static const flag *find_flag(aw_word word) {
    bool is_long = word.length > 2 && !strncmp(word.start, "--", 2);
    bool is_short = word.length == 2 && word.start[0] == '-';
    for (int i = 0; i < AW_COUNT(table); i++)
        if (is_long ? aw_word_is((aw_word){word.start + 2, word.length - 2}, table[i].name)
                    : is_short && word.start[1] == table[i].letter)
            return &table[i];
    return NULL;
}

static aw_status read_number(const flag *about, aw_word word, int64_t *value) {
    return about->names ? aw_word_choose(word, about->names, value)
                        : aw_word_number(word, about->least, about->most, value);
}

static aw_status read_list(const flag *about, aw_word word, aw_line_list *list) {
    list->count = 0;
    for (const char *at = word.start, *end = at + word.length; at <= end;) {
        const char *comma = memchr(at, ',', (size_t)(end - at));
        aw_word item = {at, (int)((comma ? comma : end) - at)};
        if (list->count == AW_COUNT(list->value))
            return AW_FAIL(AW_INVALID, "it has too many values");
        AW_TRY(read_number(about, item, &list->value[list->count++]));
        at += item.length + 1;
    }
    return AW_OK;
}

static aw_status read_value(const flag *about, aw_word word, aw_line_flags *flags) {
    void *field = (char *)flags + about->field;
    if (word.length >= AW_CONFIG_TEXT && about->kind != IGNORED)
        return AW_FAIL(AW_INVALID, "it is over %d characters long", AW_CONFIG_TEXT - 1);
    switch (about->kind) {
    case NUMBER:
        return read_number(about, word, field);
    case LIST:
        return read_list(about, word, field);
    case REAL:
        return aw_word_real(word, field);
    case WORD:
        *(aw_word *)field = word;
        break;
    case LAYOUTS:
        flags->layout[AW_CONV_X] = flags->layout[AW_CONV_W] = flags->layout[AW_CONV_Y] = word;
        break;
    case IGNORED:
        break;
    case REFUSED:
        if (!aw_word_is(word, about->off))
            return AW_FAIL(AW_INVALID, "anywave has no --%s; leave it out", about->name);
    }
    return AW_OK;
}

aw_status aw_line_flags_read(const char *text, aw_line_flags *flags) {
    aw_word word = aw_line_command(text);
    word = word.length ? word : aw_word_first(text);
    *flags = defaults;
    if (aw_word_choose(word, aw_line_commands, &flags->dtype) != AW_OK)
        return AW_FAIL(AW_INVALID, "the line begins with \"%.*s\"; %s", word.length, word.start,
                       aw_last_error());
    for (word = aw_word_next(word); word.length;) {
        const flag *about = find_flag(word);
        aw_word value = aw_word_next(word);
        if (!about)
            return AW_FAIL(AW_INVALID, "\"%.*s\" is not a flag of a convolution", word.length,
                           word.start);
        if (!value.length)
            return AW_FAIL(AW_INVALID, "%.*s needs a value", word.length, word.start);
        if (read_value(about, value, flags) != AW_OK)
            return AW_FAIL(AW_INVALID, "%.*s is \"%.*s\"; %s", word.length, word.start,
                           value.length, value.start, aw_last_error());
        word = aw_word_next(value);
    }
    return AW_OK;
}
