/* What the products for small groups share: each wave takes a unit of 16 channels, which holds
 * whole groups, in WAVE_STRIPS of the strips. */
#ifndef AW_OPS_CONV_GROUPED_ROWS_UNITS_CUH
#define AW_OPS_CONV_GROUPED_ROWS_UNITS_CUH

#include "ops/conv/grouped/rows/rows.cuh"

#define TAPS (SIDE * SIDE)
#define UNITS (CHANNELS / MMA_SIDE)
#define UNIT_WAVES (THREADS / AW_WAVE_SIZE / UNITS)
#define WAVE_STRIPS (STRIPS / UNIT_WAVES)

DEVICE int own_unit(void) {
    return wave_id() / UNIT_WAVES;
}

DEVICE int own_strip(int index) {
    return wave_id() % UNIT_WAVES * WAVE_STRIPS + index;
}

/* This lane's line in loading 16 columns of the unit in a staged row, from column `first` on. Its
 * quarter of them is 8 columns `along`, and 8 channels `deeper`. */
DEVICE int quarter_at(int strip, int first, int along, int deeper) {
    return rework(staged_at(own_strip(strip) * SPAN + first + along * 8 + lane_id() % 8,
                            2 * own_unit() + deeper));
}

/* For the input, at each tap of a row. */
typedef struct shifts {
    int at[WAVE_STRIPS][SIDE];
} shifts;

DEVICE shifts own_shifts(void) {
    shifts mine;
    UNROLL for (int i = 0; i < WAVE_STRIPS * SIDE; i++) {
        mine.at[i / SIDE][i % SIDE] =
            quarter_at(i / SIDE, i % SIDE, lane_id() / 8 % 2, lane_id() / 16);
    }
    return mine;
}

#endif
