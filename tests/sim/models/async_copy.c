/* cp.async. A copy may land at any time between its issue and the wait that covers it, so its
 * destination holds poison for all of that time. That catches a read that comes too soon, and also
 * a copy into a buffer that another wave is still reading. */
#include "models/instructions.h"

#include <string.h>

enum { MOST_IN_FLIGHT = 128 };

typedef struct copy {
    void *to;
    int group;
    unsigned size;
    char data[16];
} copy;

typedef struct copies {
    unsigned issued, landed;
    int committed;
    copy ring[MOST_IN_FLIGHT];
} copies;

static copies *this_lane(void) {
    static const char key;
    return sim_lane_state(&key, sizeof(copies));
}

void sim_cp_async(void *to, const void *from, unsigned size, unsigned bytes) {
    copies *mine = this_lane();
    if (bytes > size || mine->issued - mine->landed == MOST_IN_FLIGHT)
        sim_fault("cp.async reads %u of %u bytes, with %u copies in flight", bytes, size,
                  mine->issued - mine->landed);
    sim_check_shared(to, size, "cp.async's destination");
    copy *fresh = &mine->ring[mine->issued++ % MOST_IN_FLIGHT];
    *fresh = (copy){to, mine->committed, size};
    if (bytes) {
        sim_check_access(from, bytes, size, "cp.async's source");
        memcpy(fresh->data, from, bytes);
    }
    memset(to, SIM_POISON, size);
}

void sim_cp_async_commit(void) {
    this_lane()->committed++;
}

void sim_cp_async_wait(int pending) {
    for (copies *mine = this_lane(); mine->landed < mine->issued; mine->landed++) {
        const copy *oldest = &mine->ring[mine->landed % MOST_IN_FLIGHT];
        if (oldest->group >= mine->committed - pending)
            break;
        memcpy(oldest->to, oldest->data, oldest->size);
    }
}
