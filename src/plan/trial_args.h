/* What a trial does to device memory, written once for the GPU's kernel and the CPU's tasks.
 *
 * Every value is a hash of its offset, so the host knows a tensor of any size without a copy of it.
 */
#ifndef AW_PLAN_TRIAL_ARGS_H
#define AW_PLAN_TRIAL_ARGS_H

#ifndef AW_TRIAL_FUNCTION
#define AW_TRIAL_FUNCTION static inline
#endif

typedef long long aw_trial_index;
typedef unsigned long long aw_trial_bits;

/* How the values of one operand are drawn, and stored. */
typedef struct aw_random_data {
    aw_trial_bits key;
    double unit;       /* each value is an odd multiple of this, and so the mean is zero */
    int digits;        /* bits in the magnitude of that multiple */
    int bytes;         /* of an element */
    int exponent_bits; /* 0 in an integer */
    int positive;      /* the sign is dropped */
    long long choices; /* unless 0, each value is instead any whole number from 0 to below this */
} aw_random_data;

/* The finaliser of SplitMix64. */
AW_TRIAL_FUNCTION aw_trial_bits aw_scramble(aw_trial_bits key, aw_trial_index counter) {
    aw_trial_bits bits = key + (aw_trial_bits)counter * 0x9e3779b97f4a7c15ULL;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9ULL;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebULL;
    return bits ^ bits >> 31;
}

AW_TRIAL_FUNCTION aw_trial_index aw_random_multiple(aw_random_data data, aw_trial_index offset) {
    if (data.choices)
        return (aw_trial_index)(aw_scramble(data.key, offset) >> 33) * data.choices >> 31;
    aw_trial_index multiple =
        (aw_trial_index)aw_scramble(data.key, offset) >> (63 - data.digits) | 1;
    return data.positive && multiple < 0 ? -multiple : multiple;
}

AW_TRIAL_FUNCTION double aw_random_value(aw_random_data data, aw_trial_index offset) {
    return (double)aw_random_multiple(data, offset) * data.unit;
}

/* The value as it is stored. It is exact in its type and never subnormal, so nothing is rounded. */
AW_TRIAL_FUNCTION aw_trial_bits aw_random_bits(aw_random_data data, aw_trial_index offset) {
    if (!data.exponent_bits)
        return (aw_trial_bits)aw_random_multiple(data, offset);
    union {
        double value;
        aw_trial_bits bits;
    } wide = {aw_random_value(data, offset)};
    aw_trial_bits rebias = 1024 - (1ULL << (data.exponent_bits - 1));
    aw_trial_bits magnitude = (wide.bits << 1 >> 1) - (rebias << 52);
    return wide.bits >> 63 << (8 * data.bytes - 1) | magnitude >> (53 - data.digits);
}

/* Sums that do not depend on the order of the elements. */
typedef struct aw_trial_tally {
    aw_trial_bits digest;
    aw_trial_bits changed;    /* elements that no longer hold the poison, which is all ones */
    aw_trial_bits not_finite; /* the poison among them */
} aw_trial_tally;

enum { AW_TRIAL_FILL, AW_TRIAL_TALLY, AW_TRIAL_PICK };

typedef struct aw_trial_args {
    int job;
    int rank; /* of the elements' walk; the innermost axis comes first */
    aw_trial_index shape[8], strides[8];
    aw_trial_index count; /* elements, or offsets to pick */
    aw_random_data data;
    char *origin; /* element 0 */
    aw_trial_index first;
    aw_trial_index workers;
    aw_trial_tally *tallies; /* one for each worker */
    aw_trial_bits *picks;    /* offsets, each replaced by the bits there */
} aw_trial_args;

AW_TRIAL_FUNCTION aw_trial_index aw_trial_offset(const aw_trial_args *args, aw_trial_index i) {
    aw_trial_index offset = args->first;
    for (int axis = 0; axis < 8; axis++) {
        if (axis + 1 == args->rank)
            return offset + i * args->strides[axis];
        offset += i % args->shape[axis] * args->strides[axis];
        i /= args->shape[axis];
    }
    return offset;
}

AW_TRIAL_FUNCTION aw_trial_bits aw_trial_load(const aw_trial_args *args, aw_trial_index offset) {
    int bytes = args->data.bytes;
    const char *at = args->origin + offset * bytes;
    return bytes == 1   ? *(const unsigned char *)at
           : bytes == 2 ? *(const unsigned short *)at
           : bytes == 4 ? *(const unsigned *)at
                        : *(const aw_trial_bits *)at;
}

AW_TRIAL_FUNCTION void aw_trial_store(const aw_trial_args *args, aw_trial_index offset,
                                      aw_trial_bits bits) {
    int bytes = args->data.bytes;
    char *at = args->origin + offset * bytes;
    if (bytes == 1)
        *(unsigned char *)at = (unsigned char)bits;
    else if (bytes == 2)
        *(unsigned short *)at = (unsigned short)bits;
    else if (bytes == 4)
        *(unsigned *)at = (unsigned)bits;
    else
        *(aw_trial_bits *)at = bits;
}

/* One worker's share: the items from `begin` to before `end`, `step` apart. */
AW_TRIAL_FUNCTION void aw_trial_work(const aw_trial_args *args, aw_trial_index worker,
                                     aw_trial_index begin, aw_trial_index end,
                                     aw_trial_index step) {
    if (args->job == AW_TRIAL_FILL) {
        for (aw_trial_index i = begin; i < end; i += step) {
            aw_trial_index offset = aw_trial_offset(args, i);
            aw_trial_store(args, offset, aw_random_bits(args->data, offset));
        }
    } else if (args->job == AW_TRIAL_PICK) {
        for (aw_trial_index i = begin; i < end; i += step)
            args->picks[i] = aw_trial_load(args, (aw_trial_index)args->picks[i]);
    } else {
        aw_trial_bits poison = ~0ULL >> (64 - 8 * args->data.bytes);
        aw_trial_bits infinity = poison >> 1 ^ poison >> 1 >> args->data.exponent_bits;
        aw_trial_tally tally = {0, 0, 0};
        for (aw_trial_index i = begin; i < end; i += step) {
            aw_trial_bits bits = aw_trial_load(args, aw_trial_offset(args, i));
            tally.digest += aw_scramble(bits, i);
            tally.changed += bits != poison;
            tally.not_finite += infinity && (bits & infinity) == infinity;
        }
        args->tallies[worker] = tally;
    }
}

#endif
