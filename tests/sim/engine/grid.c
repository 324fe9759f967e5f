/* The scheduler. A wave runs as far as it can before another gets a turn, and so does a lane within
 * its wave. That is the worst skew that a GPU may show, so a missing barrier has its best chance of
 * giving a wrong answer. */
#include "engine/grid.h"

#include "engine/fiber.h"
#include "engine/memory.h"
#include "engine/trace.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BARRIERS = 16, MOST_WAVES = SIM_MOST_THREADS / 32 };

typedef struct lane {
    sim_fiber fiber;
    bool exited;
    const char *waits_for;
    /* It may run when *opened has moved on from `seen`, or else when ready(subject) holds. */
    const unsigned *opened;
    unsigned seen;
    bool (*ready)(const void *subject);
    const void *subject;
} lane;

typedef struct wave {
    int live, arrived;
    unsigned opened;
    const sim_wave_op *op;
    void *records[SIM_WIDEST_WAVE];
} wave;

typedef struct barrier {
    int expected, arrived;
    unsigned opened;
} barrier;

sim_place sim_now;

static const sim_grid *grid;
static sim_fiber scheduler;
static lane lanes[SIM_MOST_THREADS], *running;
static wave waves[MOST_WAVES], *running_wave;
static barrier barriers[BARRIERS];
static bool faulted;

static uint64_t seed(void) {
    const char *text = getenv("SIM_SEED");
    return text ? strtoull(text, NULL, 0) : 1;
}

static unsigned random_below(unsigned limit) {
    static uint64_t state;
    state = (state ? state : seed()) * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)(state >> 33) % limit;
}

static void begin_report(void) {
    faulted = true;
    fprintf(stderr, "simulator: %s, block (%u, %u, %u), thread %u, seed %llu: ", grid->name,
            sim_now.block.x, sim_now.block.y, sim_now.block.z, sim_now.thread.x,
            (unsigned long long)seed());
}

void sim_fault(const char *format, ...) {
    va_list arguments;
    begin_report();
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    sim_print_source_lines(grid->kernel);
    for (;;)
        sim_fiber_switch(&running->fiber, &scheduler);
}

static void wait_for_opening(const unsigned *opened, const char *what) {
    running->waits_for = what;
    running->opened = opened;
    running->seen = *opened;
    sim_fiber_switch(&running->fiber, &scheduler);
}

void sim_wait_until(bool (*ready)(const void *subject), const void *subject, const char *what) {
    if (ready(subject))
        return;
    running->waits_for = what;
    running->opened = NULL;
    running->ready = ready;
    running->subject = subject;
    sim_fiber_switch(&running->fiber, &scheduler);
}

static void complete(wave *w) {
    if (w->live < sim_now.wave_size && !w->op->allows_exits)
        sim_fault("%s needs all %d lanes of its wave, and has %d", w->op->name, sim_now.wave_size,
                  w->live);
    w->op->combine(w->op, w->records);
    w->arrived = 0;
    w->opened++;
}

void sim_wave_execute(const sim_wave_op *op, void *record) {
    wave *w = running_wave;
    if (w->arrived && w->op != op)
        sim_fault("a wave diverged: some lanes are at %s, and this one is at %s", w->op->name,
                  op->name);
    w->op = op;
    w->records[sim_now.lane] = record;
    if (++w->arrived == w->live)
        complete(w);
    else
        wait_for_opening(&w->opened, op->name);
}

void sim_barrier_arrive(int id, int threads) {
    if (id < 0 || id >= BARRIERS)
        sim_fault("there is no barrier %d", id);
    barrier *b = &barriers[id];
    if (b->arrived && b->expected != threads)
        sim_fault("barrier %d expects both %d and %d threads", id, b->expected, threads);
    b->expected = threads;
    if (++b->arrived == threads) {
        b->arrived = 0;
        b->opened++;
    }
}

/* The last lane to arrive yields like the others, or its wave would always be the first to go on.
 */
void sim_barrier_sync(int id, int threads) {
    sim_barrier_arrive(id, threads);
    running->waits_for = "a barrier";
    running->opened = &barriers[id].opened;
    running->seen = barriers[id].opened - !barriers[id].arrived;
    sim_fiber_switch(&running->fiber, &scheduler);
}

static void lane_main(void) {
    grid->kernel->run(grid->parameters);
    wave *w = running_wave;
    running->exited = true;
    w->records[sim_now.lane] = NULL;
    if (--w->live && w->arrived == w->live)
        complete(w);
    sim_fiber_switch(&running->fiber, &scheduler);
}

static bool may_run(const lane *l) {
    return !l->exited && (l->opened ? *l->opened != l->seen : !l->ready || l->ready(l->subject));
}

/* Gives each lane of a wave one turn. Returns whether any took it. */
static bool sweep(int index, bool backwards) {
    int size = grid->wave_size;
    bool ran = false;
    running_wave = &waves[index];
    for (int i = 0; i < size && !faulted; i++) {
        sim_now.lane = backwards ? size - 1 - i : i;
        sim_now.thread.x = (unsigned)(index * size + sim_now.lane);
        running = &lanes[sim_now.thread.x];
        if (sim_now.thread.x < grid->threads && may_run(running)) {
            sim_fiber_switch(&scheduler, &running->fiber);
            ran = true;
        }
    }
    return ran;
}

/* Runs a wave, chosen at random from those that can move, until it is stuck or barrier 0 opens. */
static bool run_some_wave(int count) {
    int first = (int)random_below((unsigned)count), step = random_below(2) ? 1 : count - 1;
    bool backwards = random_below(2);
    unsigned opened = barriers[0].opened;
    for (int i = 0; i < count; i++) {
        int index = (first + i * step) % count;
        if (!waves[index].live || !sweep(index, backwards))
            continue;
        while (barriers[0].opened == opened && sweep(index, backwards))
            continue;
        return true;
    }
    return false;
}

static void check_for_deadlock(void) {
    unsigned stuck = 0;
    for (unsigned thread = grid->threads; thread-- > 0;)
        if (!lanes[thread].exited) {
            sim_now.thread.x = thread;
            stuck++;
        }
    if (!stuck)
        return;
    begin_report();
    fprintf(stderr, "deadlock or divergent barrier: %u threads have exited", grid->threads - stuck);
    const char *previous = NULL;
    for (unsigned thread = 0; thread < grid->threads; thread++)
        if (!lanes[thread].exited && lanes[thread].waits_for != previous) {
            previous = lanes[thread].waits_for;
            fprintf(stderr, "; from thread %u they wait for %s", thread, previous);
        }
    fputc('\n', stderr);
}

static void run_block(void) {
    int count = ((int)grid->threads + grid->wave_size - 1) / grid->wave_size;
    memset(waves, 0, (size_t)count * sizeof *waves);
    memset(barriers, 0, sizeof barriers);
    for (unsigned thread = 0; thread < grid->threads; thread++) {
        lanes[thread] = (lane){.fiber = lanes[thread].fiber};
        sim_fiber_reset(&lanes[thread].fiber, lane_main);
        waves[thread / (unsigned)grid->wave_size].live++;
    }
    sim_memory_begin_block(grid);
    while (!faulted && run_some_wave(count))
        continue;
    if (!faulted)
        check_for_deadlock();
    if (!faulted && !sim_memory_guards_intact()) {
        begin_report();
        fprintf(stderr, "the block wrote outside its %u bytes of shared memory\n",
                grid->shared_bytes);
    }
}

bool sim_grid_run(const sim_grid *launched) {
    grid = launched;
    faulted = false;
    sim_xyz size = grid->blocks;
    sim_now = (sim_place){
        .block_size = {grid->threads, 1, 1}, .grid_size = size, .wave_size = grid->wave_size};
    uint64_t count = (uint64_t)size.x * size.y * size.z;
    bool backwards = random_below(2);
    for (uint64_t i = 0; i < count && !faulted; i++) {
        uint64_t at = backwards ? count - 1 - i : i;
        sim_now.block = (sim_xyz){(unsigned)(at % size.x), (unsigned)(at / size.x % size.y),
                                  (unsigned)(at / size.x / size.y)};
        run_block();
    }
    return !faulted;
}
