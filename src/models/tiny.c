/* The layers of the tiny autoencoders, TAESD and TAEF2. A key is a place in a sequence, where
 * layers without weights count too. diffusers' AutoencoderTiny has the same layers, for images from
 * -1 to 1, and does not count the decoder's first. */
#include "models/network.h"

enum { LEVELS = 3, BLOCKS = 3 };

typedef struct sequence {
    aw_network *net;
    aw_key prefix;
    int place;
} sequence;

static aw_key next(sequence *keys) {
    return aw_key_of("%s%d", keys->prefix.text, keys->place++);
}

/* TAEF2 adds this to the input of the blocks nearest its latent. */
static const aw_layer *side_branch(aw_network *net, const char *block, const aw_layer *x) {
    aw_layer widen = {AW_LAYER_CONV, aw_key_of("%s.pool.0", block), {x}, .unbiased = true};
    aw_layer norm = {AW_LAYER_NORM, aw_key_of("%s.pool.1", block), .groups = 4, .epsilon = 1e-5,
                     .activation = AW_RELU};
    aw_layer narrow = {AW_LAYER_CONV, aw_key_of("%s.pool.3", block), {NULL, x}, .unbiased = true};
    norm.inputs[0] = aw_network_add(net, widen);
    narrow.inputs[0] = aw_network_add(net, norm);
    return aw_network_add(net, narrow);
}

static const aw_layer *blocks(sequence *keys, int count, const aw_layer *x) {
    for (int block = 0; block < count; block++) {
        aw_key name = next(keys);
        if (aw_network_has(keys->net, aw_key_of("%s.pool.", name.text)))
            x = side_branch(keys->net, name.text, x);
        const aw_layer *skip = x;
        for (int i = 0; i <= 4; i += 2) {
            aw_key conv = aw_key_of("%s.conv.%d", name.text, i);
            x = aw_network_add(keys->net,
                               (aw_layer){AW_LAYER_CONV, conv, {x, i == 4 ? skip : NULL}, AW_RELU});
        }
    }
    return x;
}

/* Finds the half's sequence by a block that only that half has: the one at `telling`. */
static bool find(sequence *keys, const char *prefix, const char *half, int telling) {
    keys->prefix = aw_key_of("%s%s.layers.", prefix, half);
    if (aw_network_has(keys->net, keys->prefix)) {
        keys->net->black = -1;
        return true;
    }
    const aw_key starts[] = {aw_key_of("%s", prefix), aw_key_of("%s%s.", prefix, half),
                             aw_key_of("%staesd_%s.", prefix, half)};
    for (int i = 0; i < AW_COUNT(starts); i++) {
        keys->prefix = starts[i];
        if (aw_network_has(keys->net, aw_key_of("%s%d.conv.", starts[i].text, telling)))
            return true;
    }
    return false;
}

void aw_tiny_decoder(aw_network *net, const char *prefix) {
    sequence keys = {net};
    if (!find(&keys, prefix, "decoder", 18))
        return;
    keys.place = net->black < 0 ? 0 : 1; /* the soft clamp */
    aw_key first = next(&keys);
    const aw_layer *x = aw_network_begin(net, first);
    x = aw_network_add(net, (aw_layer){AW_LAYER_CONV, first, {x}, AW_RELU});
    keys.place++; /* that ReLU */
    for (int level = 0; level < LEVELS; level++) {
        x = blocks(&keys, BLOCKS, x);
        keys.place++; /* the upsampling */
        x = aw_network_add(net, (aw_layer){AW_LAYER_UPSAMPLE, next(&keys), {x}, .unbiased = true});
    }
    x = blocks(&keys, 1, x);
    aw_network_add(net, (aw_layer){AW_LAYER_CONV, next(&keys), {x}});
    net->entry.limit = AW_LIMIT_TANH;
    net->entry.low = -3;
    net->entry.high = 3;
    net->exit.scaled = true;
    net->exit.alpha = 1 - net->black;
    net->exit.shift = net->black;
}

void aw_tiny_encoder(aw_network *net, const char *prefix) {
    sequence keys = {net};
    if (!find(&keys, prefix, "encoder", 1))
        return;
    aw_key first = next(&keys);
    const aw_layer *x = aw_network_begin(net, first);
    x = blocks(&keys, 1, aw_network_add(net, (aw_layer){AW_LAYER_CONV, first, {x}}));
    for (int level = 0; level < LEVELS; level++) {
        aw_layer down = {AW_LAYER_CONV, next(&keys), {x}, .unbiased = true, .halves = true};
        x = blocks(&keys, BLOCKS, aw_network_add(net, down));
    }
    aw_network_add(net, (aw_layer){AW_LAYER_CONV, next(&keys), {x}});
    net->entry.scaled = true;
    net->entry.alpha = 1 / (1 - net->black);
    net->entry.shift = -net->black / (1 - net->black);
}
