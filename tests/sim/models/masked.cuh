/* The host cannot assemble PTX, and tile/masked.cuh says the same in C. */
#define MASKED_IN_PLAIN_C
