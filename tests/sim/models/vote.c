/* Instructions in which every lane learns something of all the others. models/vote.cuh calls them.
 */
#include "engine/engine.h"

#include <string.h>

typedef struct ballot {
    bool vote;
    unsigned long long lanes;
} ballot;

static void count_votes(const sim_wave_op *op, void *const *records) {
    (void)op;
    unsigned long long lanes = 0;
    for (int lane = 0; lane < sim_now.wave_size; lane++)
        lanes |= (unsigned long long)((ballot *)records[lane])->vote << lane;
    for (int lane = 0; lane < sim_now.wave_size; lane++)
        ((ballot *)records[lane])->lanes = lanes;
}

unsigned long long sim_ballot(bool vote, int wave_size) {
    static const sim_wave_op op = {"a ballot", count_votes};
    if (wave_size != sim_now.wave_size)
        sim_fault("a ballot of %d lanes in a wave of %d", wave_size, sim_now.wave_size);
    ballot mine = {vote};
    sim_wave_execute(&op, &mine);
    return mine.lanes;
}

typedef struct gathering {
    unsigned word, *words;
} gathering;

static void gather_words(const sim_wave_op *op, void *const *records) {
    (void)op;
    unsigned words[SIM_WIDEST_WAVE] = {0};
    for (int lane = 0; lane < sim_now.wave_size; lane++)
        words[lane] = ((gathering *)records[lane])->word;
    for (int lane = 0; lane < sim_now.wave_size; lane++)
        memcpy(((gathering *)records[lane])->words, words, sizeof words);
}

void sim_gather(unsigned word, unsigned words[SIM_WIDEST_WAVE]) {
    static const sim_wave_op op = {"a reduction", gather_words};
    gathering mine = {.word = word};
    mine.words = words;
    sim_wave_execute(&op, &mine);
}
