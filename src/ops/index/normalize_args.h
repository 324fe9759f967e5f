/* Scaling vectors to a length of 1, in place, with the same bits on the host and in a kernel. */
#ifndef AW_OPS_INDEX_NORMALIZE_ARGS_H
#define AW_OPS_INDEX_NORMALIZE_ARGS_H

typedef struct aw_normalize_args {
    float *vectors;
    long long count, dimensions;
} aw_normalize_args;

/* The includer defines how a function begins. In f64, no square overflows or is rounded. */
NORMALIZE_STEP void normalize_row(const aw_normalize_args *args, long long row) {
    float *vector = args->vectors + row * args->dimensions;
    double squares = 0;
    for (long long d = 0; d < args->dimensions; d++)
        squares += (double)vector[d] * vector[d];
    double scale = squares != 0 ? 1 / sqrt(squares) : 0;
    for (long long d = 0; d < args->dimensions; d++)
        vector[d] = (float)(vector[d] * scale);
}

#endif
