/* Adds Gaussian noise to a photograph, removes it with DnCNN, and reports how well that went. */
#include "fail.h"
#include "network.h"
#include "picture.h"

#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char USAGE[] =
    "usage: denoise WEIGHTS.safetensors PICTURE.png [-o OUT.png] [--sigma S] [--device D]\n"
    "  -o        where to write the result (default denoised.png)\n"
    "  --sigma   the noise to add first, out of 255 (default 25); 0 for a picture that is noisy\n"
    "  --device  cpu, cuda:N or hip:N (default: the best one)";

typedef struct options {
    const char *weights, *input, *output, *device;
    double sigma;
} options;

static double parse_sigma(const char *text) {
    char *end = NULL;
    double sigma = strtod(text, &end);
    if (end == text || *end || !(sigma >= 0 && sigma <= 255))
        fail(BAD_INPUT, "--sigma is '%s'; it must be a number from 0 to 255", text);
    return sigma;
}

static options parse(int argc, char **argv) {
    static const struct option names[] = {{"output", required_argument, NULL, 'o'},
                                          {"sigma", required_argument, NULL, 's'},
                                          {"device", required_argument, NULL, 'd'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    options chosen = {.output = "denoised.png", .sigma = 25};
    for (int flag; (flag = getopt_long(argc, argv, "o:h", names, NULL)) != -1;) {
        switch (flag) {
        case 'o':
            chosen.output = optarg;
            break;
        case 's':
            chosen.sigma = parse_sigma(optarg);
            break;
        case 'd':
            chosen.device = optarg;
            break;
        case 'h':
            puts(USAGE);
            exit(0);
        default:
            fail(BAD_INPUT, "%s", USAGE);
        }
    }
    if (argc - optind != 2)
        fail(BAD_INPUT, "%s", USAGE);
    chosen.weights = argv[optind];
    chosen.input = argv[optind + 1];
    return chosen;
}

/* Box and Muller's method, with a fixed seed so that runs can be compared. */
static void add_noise(float *values, size_t count, double sigma) {
    unsigned short seed[3] = {1, 2, 3};
    for (size_t i = 0; i < count; i++) {
        double radius = sqrt(-2 * log(1 - erand48(seed)));
        values[i] += (float)(sigma / 255 * radius * cos(2 * M_PI * erand48(seed)));
    }
}

static double psnr(const float *values, const float *clean, size_t count) {
    double squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += pow(values[i] - clean[i], 2);
    return -10 * log10(squares / count);
}

static void print_solvers(const network *net, int layers) {
    for (int first = 0, last = 0; last < layers; last++) {
        const char *solver = network_solver(net, last);
        if (last + 1 < layers && strcmp(solver, network_solver(net, last + 1)) == 0)
            continue;
        if (first == last)
            printf("solver    %s (layer %d)\n", solver, last + 1);
        else
            printf("solver    %s (layers %d to %d)\n", solver, first + 1, last + 1);
        first = last + 1;
    }
}

/* The network knows grey only, so each colour is one item of a batch. Alpha is left alone. */
static void denoise(aw_device *device, const weights *model, picture *image) {
    size_t count = image->colours * image->height * image->width;
    float *noise = allocate(count, sizeof *noise);
    network *net = network_create(device, model, image->colours, image->height, image->width);
    network_run(net, image->planes, noise); /* warms up, so that the time is a steady one */
    double milliseconds = network_run(net, image->planes, noise);
    for (size_t i = 0; i < count; i++)
        image->planes[i] = fminf(fmaxf(image->planes[i] - noise[i], 0), 1);

    aw_device_info info = {.size = sizeof info};
    check(aw_device_describe(device, &info));
    printf("device    %s (%s, %s), in %s\n", info.id, info.name, info.target,
           aw_dtype_name(network_dtype(net)));
    print_solvers(net, model->count);
    printf("time      %.3f ms for %zu x %zu\n", milliseconds, image->width, image->height);
    network_destroy(net);
    free(noise);
}

int main(int argc, char **argv) {
    options chosen = parse(argc, argv);
    weights model = weights_read(chosen.weights);
    picture image = picture_read(chosen.input);
    aw_device *device = NULL;
    check(aw_device_open(chosen.device, &device));

    size_t count = image.colours * image.height * image.width;
    float *clean = memcpy(allocate(count, sizeof *clean), image.planes, count * sizeof *clean);
    add_noise(image.planes, count, chosen.sigma);
    double noisy = psnr(image.planes, clean, count);
    denoise(device, &model, &image);
    if (chosen.sigma > 0)
        printf("PSNR      %.2f dB noisy, %.2f dB denoised\n", noisy,
               psnr(image.planes, clean, count));
    picture_write(&image, chosen.output);
    printf("wrote     %s\n", chosen.output);

    free(clean);
    free(image.planes);
    weights_free(&model);
    return 0;
}
