/* Fibers for x86-64. A matrix instruction switches between all the lanes of a wave, and swapcontext
 * would spend a system call on each. */
#ifndef SIM_FIBER_H
#define SIM_FIBER_H

typedef struct sim_fiber {
    void *stack_pointer;
    char *stack;
} sim_fiber;

/* The next switch to the fiber calls `entry`, which must not return. */
void sim_fiber_reset(sim_fiber *fiber, void (*entry)(void));

void sim_fiber_switch(sim_fiber *from, sim_fiber *to);

#endif
