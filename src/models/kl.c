/* AutoencoderKL's layers, under their original names or those of diffusers. */
#include "models/network.h"

typedef struct spelling {
    const char *up, *down, *blocks, *upsample, *downsample, *shortcut, *last_norm;
    const char *middle[2], *attention, *attention_norm, *qkv[3], *projection;
    bool up_reversed; /* the decoder's levels are numbered from the image's end */
} spelling;

static spelling spelling_of(const aw_network *net, const char *half) {
    if (!aw_network_has(net, aw_key_of("%s.mid_block.", half)))
        return (spelling){
            .up = "up",
            .down = "down",
            .blocks = "block",
            .upsample = "upsample.conv",
            .downsample = "downsample.conv",
            .shortcut = "nin_shortcut",
            .last_norm = "norm_out",
            .middle = {"mid.block_1", "mid.block_2"},
            .attention = "mid.attn_1",
            .attention_norm = "norm",
            .qkv = {"q", "k", "v"},
            .projection = "proj_out",
            .up_reversed = true,
        };
    bool old = aw_network_has(net, aw_key_of("%s.mid_block.attentions.0.query.", half));
    return (spelling){
        .up = "up_blocks",
        .down = "down_blocks",
        .blocks = "resnets",
        .upsample = "upsamplers.0.conv",
        .downsample = "downsamplers.0.conv",
        .shortcut = "conv_shortcut",
        .last_norm = "conv_norm_out",
        .middle = {"mid_block.resnets.0", "mid_block.resnets.1"},
        .attention = "mid_block.attentions.0",
        .attention_norm = "group_norm",
        .qkv = {old ? "query" : "to_q", old ? "key" : "to_k", old ? "value" : "to_v"},
        .projection = old ? "proj_attn" : "to_out.0",
    };
}

static aw_key within(aw_key outer, const char *inner) {
    return aw_key_of("%s.%s", outer.text, inner);
}

static const aw_layer *conv(aw_network *net, aw_key name, const aw_layer *x,
                            const aw_layer *residual) {
    return aw_network_add(net, (aw_layer){AW_LAYER_CONV, name, {x, residual}});
}

static const aw_layer *norm(aw_network *net, aw_key name, const aw_layer *x, aw_activation then) {
    return aw_network_add(
        net, (aw_layer){AW_LAYER_NORM, name, {x}, then, .groups = 32, .epsilon = 1e-6});
}

static const aw_layer *block(aw_network *net, const spelling *names, aw_key name,
                             const aw_layer *x) {
    /* The shortcut goes first, so that the norm can overwrite x, the largest tensor of all. */
    const aw_layer *skip = x;
    int64_t width = aw_network_width(net, within(name, "conv1"), 0);
    if ((width && width != x->channels) || aw_network_has(net, within(name, names->shortcut)))
        skip = conv(net, within(name, names->shortcut), x, NULL);
    x = norm(net, within(name, "norm1"), x, AW_SILU);
    x = conv(net, within(name, "conv1"), x, NULL);
    x = norm(net, within(name, "norm2"), x, AW_SILU);
    return conv(net, within(name, "conv2"), x, skip);
}

static const aw_layer *level(aw_network *net, const spelling *names, aw_key name,
                             const aw_layer *x) {
    aw_key start = aw_key_of("%s.%s.", name.text, names->blocks);
    for (int i = 0, count = aw_network_count(net, start); i == 0 || i < count; i++)
        x = block(net, names, aw_key_of("%s%d", start.text, i), x);
    return x;
}

static const aw_layer *attention(aw_network *net, const spelling *names, aw_key name,
                                 const aw_layer *x) {
    const aw_layer *normed = norm(net, within(name, names->attention_norm), x, AW_IDENTITY);
    aw_layer attend = {AW_LAYER_ATTENTION, name};
    for (int i = 0; i < AW_COUNT(names->qkv); i++)
        attend.inputs[i] = aw_network_add(net, (aw_layer){AW_LAYER_CONV,
                                                          within(name, names->qkv[i]),
                                                          {normed},
                                                          .channels = x->channels});
    return conv(net, within(name, names->projection), aw_network_add(net, attend), x);
}

static const aw_layer *middle(aw_network *net, const spelling *names, aw_key half,
                              const aw_layer *x) {
    x = block(net, names, within(half, names->middle[0]), x);
    x = attention(net, names, within(half, names->attention), x);
    return block(net, names, within(half, names->middle[1]), x);
}

static const aw_layer *ending(aw_network *net, const spelling *names, aw_key half,
                              const aw_layer *x) {
    net->black = -1;
    x = norm(net, within(half, names->last_norm), x, AW_SILU);
    return conv(net, within(half, "conv_out"), x, NULL);
}

void aw_kl_decoder(aw_network *net, const char *prefix) {
    aw_key half = aw_key_of("%sdecoder", prefix), quant = aw_key_of("%spost_quant_conv", prefix);
    if (!aw_network_has(net, within(half, "mid")))
        return;
    spelling names = spelling_of(net, half.text);
    const aw_layer *x = aw_network_begin(net, within(half, "conv_in"));
    if (x->channels && aw_network_has(net, quant))
        x = conv(net, quant, x, NULL);
    x = middle(net, &names, half, conv(net, within(half, "conv_in"), x, NULL));
    aw_key start = aw_key_of("%s.%s.", half.text, names.up);
    for (int i = 0, last = aw_network_count(net, start) - 1; i <= last; i++) {
        aw_key name = aw_key_of("%s%d", start.text, names.up_reversed ? last - i : i);
        x = level(net, &names, name, x);
        if (i < last)
            x = aw_network_add(net,
                               (aw_layer){AW_LAYER_UPSAMPLE, within(name, names.upsample), {x}});
    }
    ending(net, &names, half, x);
}

void aw_kl_encoder(aw_network *net, const char *prefix) {
    aw_key half = aw_key_of("%sencoder", prefix), quant = aw_key_of("%squant_conv", prefix);
    if (!aw_network_has(net, within(half, "mid")))
        return;
    spelling names = spelling_of(net, half.text);
    const aw_layer *x = aw_network_begin(net, within(half, "conv_in"));
    x = conv(net, within(half, "conv_in"), x, NULL);
    aw_key start = aw_key_of("%s.%s.", half.text, names.down);
    for (int i = 0, last = aw_network_count(net, start) - 1; i <= last; i++) {
        aw_key name = aw_key_of("%s%d", start.text, i);
        x = level(net, &names, name, x);
        aw_layer down = {AW_LAYER_CONV,
                         within(name, names.downsample),
                         {x},
                         .halves = true,
                         .pads_end_only = true};
        if (i < last)
            x = aw_network_add(net, down);
    }
    x = ending(net, &names, half, middle(net, &names, half, x));
    if (aw_network_has(net, quant))
        conv(net, quant, x, NULL);
    net->outputs /= 2; /* the means; the rest are the logarithms of the variances */
}
