/* Sums over teams of threads, in a fixed order.
 *
 * A block is `teams` teams of `members` threads. Teams hold different channels, and the members of
 * one team hold different positions. Whichever lies closer together in memory varies faster.
 */
#ifndef AW_OPS_CONV_GROUPED_TEAM_CUH
#define AW_OPS_CONV_GROUPED_TEAM_CUH

#include "ops/conv/grouped/team_args.h"
#include "tile/divide.cuh"
#include "tile/element.cuh"

typedef struct seat {
    int team, member;
    bool taken; /* a block's last threads may be left over */
} seat;

DEVICE seat seat_of(const aw_teams *teams) {
    u32 slower = thread_id();
    int faster = take_digit(&slower, teams->interleaved ? teams->teams : teams->members);
    seat mine;
    mine.team = teams->interleaved ? faster : slower;
    mine.member = teams->interleaved ? slower : faster;
    mine.taken = thread_id() < teams->teams.value * teams->members.value;
    return mine;
}

/* Leaves the team's totals in its first member's `values`. `count` is a constant. The whole block
 * calls it; it uses `count` accumulators of shared memory for each thread. */
DEVICE void sum_over_team(const aw_teams *teams, seat mine, accumulator *values, int count) {
    accumulator *slot = (accumulator *)shared_memory() + thread_id();
    int neighbour = teams->interleaved ? teams->teams.value : 1;
    ROLLED for (int left = teams->members.value; left > 1; left = CEIL_DIV(left, 2)) {
        int half = CEIL_DIV(left, 2);
        if (mine.taken && mine.member >= half && mine.member < left) {
            UNROLL for (int i = 0; i < count; i++) {
                slot[i * AW_TEAM_THREADS] = values[i];
            }
        }
        barrier();
        if (mine.taken && mine.member + half < left) {
            UNROLL for (int i = 0; i < count; i++) {
                values[i] += slot[i * AW_TEAM_THREADS + half * neighbour];
            }
        }
    }
    barrier();
}

#endif
