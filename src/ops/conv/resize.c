#include "ops/conv/resize.h"

#include "base/arithmetic.h"
#include "base/text.h"
#include "ops/conv/line.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { ALIGNED = 16 };

/* Kernels differ by the tile that fills the device, and by how far the rows of x and y are aligned.
 * So these are a large size at several alignments, and then smaller ones. Large and odd comes
 * first, since the kernels that suit it serve most others tolerably. */
static const struct {
    double elements; /* of a lone sample, with the channels of x or y, whichever has more */
    int past;        /* how far the width is past a multiple of ALIGNED */
} sizes[] = {
    {0x1p25, 1}, {0x1p25, 3}, {0x1p25, 6}, {0x1p24, 4}, {0x1p24, 2},
    {0x1p25, 0}, {0x1p23, 1}, {0x1p23, 0}, {0x1p22, 1}, {0x1p21, 0},
    {0x1p20, 1}, {0x1p19, 0}, {0x1p18, 1}, {0x1p17, 0}, {0x1p16, 1},
};

/* Strides hold for one size only. */
static void drop_strides(char *line) {
    for (char *flag = NULL; (flag = strstr(line, "_strides "));) {
        const char *rest = flag + strlen("_strides ");
        rest += strcspn(rest, " ");
        while (*flag != ' ')
            flag--;
        memmove(flag, rest, strlen(rest) + 1);
    }
}

/* An axis of size 1 is no part of the image, and stays. */
static void append_size(char line[AW_LINE_TEXT], const aw_conv_spec *conv, int index) {
    static const char *const flags[] = {"--in_d", "-H", "-W"};
    const aw_tensor_desc *x = &conv->base.operands[AW_CONV_X].tensor;
    double channels = (double)(conv->groups * aw_max(conv->in_channels, conv->out_channels));
    double pixels = sizes[index].elements / fmax(channels, 1);
    int axes = 1, past = sizes[index].past;
    for (int i = 2; i < x->rank - 1; i++)
        axes += x->shape[i] > 1;
    for (int i = 0; i < 3 && conv->given.transposed; i++) /* x is then the smaller side */
        pixels /= (double)conv->axis[i].stride;
    aw_append(line, AW_LINE_TEXT, " -n 1");
    for (int i = 2; i < x->rank; i++) {
        int axis = i + 3 - x->rank;
        if (axis < 2 && x->shape[i] == 1)
            continue;
        int64_t side = llround(pow(pixels, 1.0 / axes));
        side = aw_max(side, conv->axis[axis].filter * conv->axis[axis].dilation);
        if (axis == 2)
            side = aw_round_up(side, ALIGNED) + past;
        else
            side += side % 2 != (past != 0); /* or the product of the sides would be aligned */
        aw_append(line, AW_LINE_TEXT, " %s %" PRId64, flags[axis], side);
    }
}

aw_status aw_conv_resized(const aw_problem *problem, int index, aw_problem **resized) {
    const aw_conv_spec *conv = aw_conv_of(problem);
    if (index >= AW_COUNT(sizes) || conv->pass == AW_CONV_GRAD_BIAS)
        return AW_NOT_FOUND;
    char text[AW_LINE_TEXT];
    aw_conv_spell(problem, text);
    drop_strides(text);
    append_size(text, conv, index);
    aw_line line = {.size = sizeof line};
    aw_status status = aw_conv_parse(text, &line);
    if (status == AW_OK) { /* a bias gradient may follow it */
        *resized = line.problems[0];
        line.problems[0] = NULL;
    }
    for (int i = 0; i < line.problem_count; i++)
        aw_problem_destroy(line.problems[i]);
    return status;
}
