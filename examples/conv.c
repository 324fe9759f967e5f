/* Blurs a small picture on the best device: describe the tensors, copy them over, convolve. */
#include <anywave/anywave.h>

#include <stdio.h>
#include <stdlib.h>

static void check(aw_status status) {
    if (status != AW_OK) {
        fprintf(stderr, "%s\n", aw_last_error());
        exit(1);
    }
}

int main(void) {
    float picture[4][4] = {[1][1] = 16}, blurred[4][4];
    float filter[3][3] = {{1, 2, 1}, {2, 4, 2}, {1, 2, 1}};

    aw_tensor_desc x, w, y = {.size = sizeof y};
    aw_conv_desc conv = {.size = sizeof conv, .pad_low = {1, 1}, .pad_high = {1, 1}};
    conv.scaled = true;
    conv.alpha = 1.0 / 16;
    check(aw_tensor_init(&x, sizeof x, AW_F32, 4, (int64_t[]){1, 1, 4, 4}, AW_CHANNELS_FIRST));
    check(aw_tensor_init(&w, sizeof w, AW_F32, 4, (int64_t[]){1, 1, 3, 3}, AW_CHANNELS_FIRST));
    check(aw_conv_output(&conv, &x, &w, &y));

    aw_device *device;
    aw_stream *stream;
    void *x_memory, *w_memory, *y_memory;
    check(aw_device_open(NULL, &device));
    check(aw_stream_create(device, &stream));
    check(aw_malloc(device, sizeof picture, &x_memory));
    check(aw_malloc(device, sizeof filter, &w_memory));
    check(aw_malloc(device, sizeof blurred, &y_memory));

    const aw_tensor_desc *tensors[] = {&x, &w, &y};
    const void *operands[] = {x_memory, w_memory, y_memory};
    check(aw_copy(stream, x_memory, picture, sizeof picture));
    check(aw_copy(stream, w_memory, filter, sizeof filter));
    check(aw_conv(stream, AW_CONV_FORWARD, &conv, tensors, operands, 3));
    check(aw_copy(stream, blurred, y_memory, sizeof blurred));
    check(aw_stream_synchronize(stream));

    for (int i = 0; i < 4; i++)
        printf("%g %g %g %g\n", blurred[i][0], blurred[i][1], blurred[i][2], blurred[i][3]);

    check(aw_free(device, x_memory));
    check(aw_free(device, w_memory));
    check(aw_free(device, y_memory));
    check(aw_stream_destroy(stream));
    return 0;
}
