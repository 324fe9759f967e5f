/* How team.cuh divides a block. */
#ifndef AW_OPS_CONV_GROUPED_TEAM_ARGS_H
#define AW_OPS_CONV_GROUPED_TEAM_ARGS_H

#include "tile/divide_args.h"

#define AW_TEAM_THREADS 128

typedef struct aw_teams {
    aw_divisor teams, members;
    int interleaved; /* neighbouring threads are in neighbouring teams */
} aw_teams;

#endif
