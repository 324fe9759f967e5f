/* What tests may ask of the stand-ins for virtual memory and graphs. sim_live counts their
 * "reservation", "pages", "mapping", "graph" and "executable". */
#ifndef SIM_RUNTIME_H
#define SIM_RUNTIME_H

#include "standin/standin.h"

/* Faults that have been reported of real drivers. Start from {0}, which is none. */
typedef struct sim_quirks {
    size_t largest_reservation; /* 0 for any */
    size_t address_space;       /* for all reservations together; 0 for plenty */
    bool refuses_odd_access;    /* to a mapping that is not a power of two long */
    bool loses_writes;          /* what is written through one mapping never reaches the pages */
    bool keeps_memory;          /* released pages stay in use until the next sim_set_quirks */
    bool slow_graphs;           /* a graph's launch takes far longer than those of its nodes */
    bool fast_graphs;           /* and here far less: it runs nothing */
} sim_quirks;

void sim_set_quirks(sim_quirks quirks);

/* The bytes that are allocated or mapped on the simulated devices. */
size_t sim_bytes_in_use(void);

/* As a host would destroy the graph from its latest capture. */
void sim_destroy_host_graph(void);

/* For the stand-ins themselves. */
extern sim_quirks sim_current_quirks;

#endif
