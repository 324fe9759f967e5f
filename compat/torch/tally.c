#include "tally.h"

#include <stdio.h>
#include <string.h>

/* The room past MOST_REASONS is for each operator's handled calls and its other reasons. */
enum { MOST_REASONS = 128, MOST_TALLIES = 256 };

static tally tallies[MOST_TALLIES];
static _Atomic int32_t claimed;

tally *tally_at(int32_t index) {
    return index >= 0 && index < claimed && index < MOST_TALLIES ? &tallies[index] : NULL;
}

tally *tally_for(const char *name, const char *reason) {
    static const char OTHERS[] = "other reasons";
    tally *found = NULL;
    for (int32_t i = 0; (found = tally_at(i)); i++)
        if (found->name == name && !strncmp(found->reason, reason, sizeof found->reason - 1))
            return found;
    if (claimed >= MOST_REASONS && *reason && reason != OTHERS)
        return tally_for(name, OTHERS);
    found = tally_at(claimed++);
    if (!found)
        return &tallies[MOST_TALLIES - 1];
    snprintf(found->reason, sizeof found->reason, "%s", reason);
    found->name = name;
    return found;
}
