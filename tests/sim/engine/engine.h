/* What an instruction model may ask of the simulator.
 *
 * One block runs at a time, on one thread, with a fiber for each lane. A lane runs until it calls
 * something here that waits, so models need no locks and no atomics. Kernels include this file,
 * which is why it includes nothing.
 */
#ifndef SIM_ENGINE_H
#define SIM_ENGINE_H

#ifdef __cplusplus
extern "C" {
#else
#include <stdbool.h>
#endif

typedef __SIZE_TYPE__ sim_size;

enum {
    SIM_MOST_THREADS = 1024,
    SIM_WIDEST_WAVE = 64,
    SIM_POISON = 0xff, /* a NaN in every floating-point type */
};

typedef struct sim_xyz {
    unsigned x, y, z;
} sim_xyz;

/* Where the running lane is. */
typedef struct sim_place {
    sim_xyz thread, block, block_size, grid_size;
    int lane, wave_size;
} sim_place;

extern sim_place sim_now;

/* Prints the message with the lane's place and source lines, and fails the launch. */
void sim_fault(const char *format, ...) __attribute__((noreturn, format(printf, 1, 2)));

/* An instruction that a whole wave executes together. */
typedef struct sim_wave_op {
    const char *name;
    /* Called once, when every lane has arrived, with the record that each of them passed. */
    void (*combine)(const struct sim_wave_op *op, void *const *records);
    bool allows_exits; /* whether lanes may be missing; their records are then NULL */
} sim_wave_op;

/* Returns after `combine` has run. Lanes that meet at different instructions are a fault. */
void sim_wave_execute(const sim_wave_op *op, void *record);

/* One of the block's 16 barriers, which opens when `threads` lanes have arrived. */
void sim_barrier_arrive(int id, int threads);
void sim_barrier_sync(int id, int threads);

/* Lets other lanes run until `ready` holds. `what` names the wait if the block deadlocks. */
void sim_wait_until(bool (*ready)(const void *subject), const void *subject, const char *what);

/* Memory for a model, zero when the block starts. Any constant address will do for a key. */
void *sim_lane_state(const void *key, sim_size bytes);
void *sim_block_state(const void *key, sim_size bytes);

/* The block's dynamic shared memory. Its shared address is 1024, as on an H100. */
extern unsigned char sim_dynamic_shared[];

/* Between pointers and 32-bit shared addresses. Both fault outside the block's shared memory. */
unsigned sim_shared_address(const void *pointer);
void *sim_shared_pointer(unsigned address, sim_size bytes);

/* For a model that touches memory on a kernel's behalf: faults if the range is misaligned, or if
 * AddressSanitizer objects to it. */
void sim_check_access(const void *pointer, sim_size bytes, sim_size alignment, const char *what);

/* The same for shared memory, where an access is aligned to its size. */
void sim_check_shared(const void *pointer, sim_size bytes, const char *what);

/* What a compiled kernel exports, under the name sim_entry. */
typedef struct sim_kernel {
    void (*run)(void *const *parameters);
    int parameter_count;
    const sim_size *parameter_bytes;
    int (*launch_bound)(void); /* 0 if it has none */
    unsigned char *static_shared, *static_shared_end;
} sim_kernel;

#ifdef __cplusplus
}
#endif

#endif
