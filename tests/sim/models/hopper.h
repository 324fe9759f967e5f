/* Hopper's asynchronous instructions, after the PTX manual. A bulk copy lands as early as it may
 * and a wgmma or a bulk store reads as late as it may, so a stage that is released too soon gives a
 * wrong answer. */
#ifndef SIM_HOPPER_H
#define SIM_HOPPER_H

#include "engine/engine.h"

#ifdef __cplusplus
extern "C" {
#endif

void sim_mbarrier_init(unsigned barrier, unsigned arrivals);
void sim_mbarrier_arrive(unsigned barrier, unsigned expected_bytes);
void sim_mbarrier_wait(unsigned barrier, unsigned parity);
void sim_load_box(unsigned to, const void *opaque, unsigned barrier, int rank, const int *corner);
void sim_store_box(const void *opaque, unsigned from, const int corner[5]);
void sim_store_bytes(void *to, unsigned from, unsigned bytes);
void sim_commit_box_stores(void);
void sim_finish_box_stores(void);
void sim_stmatrix_x4(void *row, const unsigned word[4], bool transposed);

typedef struct sim_wgmma {
    float *sums;
    unsigned long long a, b;
    int dtype, columns; /* an aw_dtype */
    bool a_transposed, b_transposed;
    const unsigned *a_words; /* the lane's four, in place of the descriptor; or NULL */
} sim_wgmma;

void sim_wgmma_start(const sim_wgmma *product);
void sim_wgmma_commit(void);
void sim_wgmma_wait(int pending_groups);

#ifdef __cplusplus
}
#endif

#endif
