/* Instructions that move data between the lanes of a wave. */
#include "models/instructions.h"

#include <stdint.h>
#include <string.h>

static void meet(const sim_wave_op *op, void *const *records) {
    (void)op, (void)records;
}

void sim_wave_barrier(void) {
    static const sim_wave_op op = {"a wave barrier", meet, true};
    sim_wave_execute(&op, NULL);
}

typedef struct exchange {
    unsigned offered, received;
    int from;
} exchange;

static void exchange_words(const sim_wave_op *op, void *const *records) {
    (void)op;
    for (int lane = 0; lane < sim_now.wave_size; lane++) {
        exchange *mine = records[lane];
        const exchange *theirs = mine ? records[mine->from] : NULL;
        if (mine)
            mine->received = theirs ? theirs->offered : ~0U;
    }
}

unsigned sim_shuffle(unsigned word, int lane) {
    static const sim_wave_op op = {"a shuffle", exchange_words, true};
    exchange mine = {.offered = word, .from = lane & (sim_now.wave_size - 1)};
    sim_wave_execute(&op, &mine);
    return mine.received;
}

typedef struct matrix_load {
    const uint16_t *row;
    unsigned *word;
} matrix_load;

static const sim_wave_op ldmatrix_transposed;

/* Lanes 8m to 8m + 7 name the rows of matrix m. Lane l receives two neighbours in row l / 4. */
static void deal_matrices(const sim_wave_op *op, void *const *records) {
    bool transposed = op == &ldmatrix_transposed;
    for (int m = 0; m < 4; m++) {
        uint16_t matrix[8][8];
        for (int row = 0; row < 8; row++)
            memcpy(matrix[row], ((matrix_load *)records[8 * m + row])->row, sizeof matrix[row]);
        for (int lane = 0; lane < 32; lane++) {
            int i = lane / 4, j = lane % 4 * 2;
            unsigned low = transposed ? matrix[j][i] : matrix[i][j];
            unsigned high = transposed ? matrix[j + 1][i] : matrix[i][j + 1];
            ((matrix_load *)records[lane])->word[m] = low | high << 16;
        }
    }
}

static const sim_wave_op ldmatrix = {"ldmatrix", deal_matrices};
static const sim_wave_op ldmatrix_transposed = {"ldmatrix.trans", deal_matrices};

void sim_ldmatrix_x4(unsigned word[4], const void *row, bool transposed) {
    sim_check_shared(row, 16, "an ldmatrix row");
    sim_wave_execute(transposed ? &ldmatrix_transposed : &ldmatrix, &(matrix_load){row, word});
}
