/* The host's side of team.cuh. */
#ifndef AW_OPS_CONV_GROUPED_TEAM_H
#define AW_OPS_CONV_GROUPED_TEAM_H

#include "ops/conv/grouped/team_args.h"
#include "tile/divide.h"

#include <stdbool.h>

static inline aw_teams aw_teams_of(int64_t teams, bool interleaved) {
    return (aw_teams){aw_divisor_of(teams), aw_divisor_of(AW_TEAM_THREADS / teams), interleaved};
}

#endif
