#include "traces.h"

enum { ELEMENT_BYTES = 2, LATENT_CHANNELS = 4 };

typedef struct decoder {
    const allocator *from;
    bool fused;
    size_t side;
} decoder;

static void *tensor(const decoder *d, size_t channels) {
    return d->from->allocate(channels * d->side * d->side * ELEMENT_BYTES);
}

/* A layer that is the last to read `input`. */
static void *layer(const decoder *d, void *input, size_t channels) {
    void *output = tensor(d, channels);
    d->from->free(input);
    return output;
}

static void *convolve(const decoder *d, size_t in, size_t out, size_t taps) {
    void *output = tensor(d, out);
    d->from->free(d->from->allocate(in * out * taps * ELEMENT_BYTES));
    return output;
}

static void *conv_layer(const decoder *d, void *input, size_t in, size_t out, size_t taps) {
    void *output = convolve(d, in, out, taps);
    d->from->free(input);
    return output;
}

static void *norm_and_silu(const decoder *d, size_t channels) {
    void *normed = tensor(d, channels);
    return d->fused ? normed : layer(d, normed, channels);
}

static void *add(const decoder *d, void *branch, void *shortcut, size_t channels) {
    void *sum = d->fused ? branch : layer(d, branch, channels);
    d->from->free(shortcut);
    return sum;
}

static void *residual_block(const decoder *d, void *x, size_t in, size_t out) {
    void *first = conv_layer(d, norm_and_silu(d, in), in, out, 9);
    void *normed = norm_and_silu(d, out);
    d->from->free(first);
    void *second = conv_layer(d, normed, out, out, 9);
    return add(d, second, in == out ? x : conv_layer(d, x, in, out, 1), out);
}

static void *attention(const decoder *d, void *x, size_t channels) {
    size_t pixels = d->side * d->side;
    void *normed = tensor(d, channels), *projections[3];
    for (int i = 0; i < 3; i++)
        projections[i] = convolve(d, channels, channels, 1);
    d->from->free(normed);
    void *mixed =
        d->fused ? tensor(d, channels) : layer(d, layer(d, tensor(d, pixels), pixels), channels);
    for (int i = 0; i < 3; i++)
        d->from->free(projections[i]);
    return add(d, conv_layer(d, mixed, channels, channels, 1), x, channels);
}

void trace_vae_decode(const allocator *from, size_t side, bool fused) {
    static const size_t widths[] = {512, 512, 256, 128};
    decoder d = {from, fused, side / 8};
    size_t channels = widths[0];
    void *latent = tensor(&d, LATENT_CHANNELS);
    void *x = conv_layer(&d, convolve(&d, LATENT_CHANNELS, LATENT_CHANNELS, 1), LATENT_CHANNELS,
                         channels, 9);
    x = attention(&d, residual_block(&d, x, channels, channels), channels);
    x = residual_block(&d, x, channels, channels);
    for (int level = 0; level < 4; level++) {
        for (int block = 0; block < 3; block++, channels = widths[level])
            x = residual_block(&d, x, channels, widths[level]);
        if (level < 3) {
            d.side *= 2;
            x = conv_layer(&d, layer(&d, x, channels), channels, channels, 9);
        }
    }
    void *normed = norm_and_silu(&d, channels);
    from->free(x);
    from->free(conv_layer(&d, normed, channels, 3, 9));
    from->free(latent);
}

void trace_growth(const allocator *from, size_t steps, bool overlapping) {
    void *last = from->allocate(1 << 20);
    for (size_t step = 2; step <= steps; step++) {
        if (!overlapping)
            from->free(last);
        void *next = from->allocate(step << 20);
        if (overlapping)
            from->free(last);
        last = next;
    }
    from->free(last);
}
