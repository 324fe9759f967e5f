/* Plans: a problem with its solver chosen and its kernels loaded.
 *
 * A plan is immutable and may be shared between threads. Running one never compiles, tunes,
 * allocates device memory or waits for the device, so it may be captured in a graph.
 */
#ifndef ANYWAVE_PLAN_H
#define ANYWAVE_PLAN_H

#include <anywave/device.h>

/* One operator's checked arguments: shapes, types and layouts, but no addresses and no device. */
typedef struct aw_problem aw_problem;
typedef struct aw_plan aw_plan;

AW_API aw_status aw_problem_destroy(aw_problem *problem);

typedef enum aw_source {
    AW_SOURCE_HEURISTIC = 0,
    AW_SOURCE_SYSTEM_DB = 1,
    AW_SOURCE_USER_DB = 2,
    AW_SOURCE_SEARCH = 3,
    AW_SOURCE_FORCED = 4,
} aw_source;

AW_API const char *aw_source_name(aw_source source);

/* The numbers are MIOpen's. */
typedef enum aw_find_mode {
    AW_FIND_DEFAULT = 0, /* the find_mode setting */
    AW_FIND_NORMAL = 1,  /* the user database's row for the problem, or else a full search */
    AW_FIND_FAST = 2,    /* any row for the layer, or else the cost model; never times anything */
    AW_FIND_HYBRID = 3,  /* any row for the layer, or else a search within search_budget */
} aw_find_mode;

typedef struct aw_plan_options {
    size_t size;
    const char *solver; /* use this solver, or fail with its reason */
    const char *config; /* and this configuration of it, as aw_candidate spells it */
    bool limit_workspace;
    size_t workspace_limit; /* with limit_workspace, in place of the setting */
    aw_find_mode find_mode;
    /* Asks for a full search in any mode. The user database's row for the problem still answers,
     * unless find_enforce is db_update or search_db_update. */
    bool search;
    aw_stream *stream; /* optional: no search starts while the host is capturing this stream */
} aw_plan_options;

/* `options` may be NULL. The plan does not refer to `problem` afterwards. */
AW_API aw_status aw_plan_create(aw_device *device, const aw_problem *problem,
                                const aw_plan_options *options, aw_plan **plan);
AW_API aw_status aw_plan_destroy(aw_plan *plan);

#define AW_CONFIG_TEXT 128

/* One way to solve a problem. */
typedef struct aw_candidate {
    size_t size;
    const char *solver;
    char config[AW_CONFIG_TEXT]; /* "rows=128,columns=64" */
    aw_source source;
    size_t workspace; /* bytes that a run needs */
    size_t packed;    /* bytes of packed weights; 0 where the solver reads them raw */
    double milliseconds;
    bool measured; /* on this very problem; otherwise the time is an estimate */
} aw_candidate;

/* What the plan chose. The caller sets choice->size. */
AW_API aw_status aw_plan_describe(const aw_plan *plan, aw_candidate *choice);

/* Queues the plan on a stream of its device. `operands` holds an address for each of the operator's
 * operands, in its order (aw_conv_operand); unused ones are ignored. The workspace is aligned to 16
 * bytes, and need not be initialised. The output must not overlap an input. */
AW_API aw_status aw_plan_run(const aw_plan *plan, aw_stream *stream, const void *const *operands,
                             int32_t operand_count, void *workspace, size_t workspace_bytes);

/* Weights, copied once into the form that one plan reads, to save that work in each run. They keep
 * the plan alive, as a graph that runs them keeps them, and do not follow changes to the original.
 */
typedef struct aw_packed aw_packed;

AW_API aw_status aw_packed_create(const aw_plan *plan, aw_stream *stream, const void *weights,
                                  aw_packed **packed);
AW_API aw_status aw_packed_destroy(aw_packed *packed);

/* As aw_plan_run, but ignores the weights among the operands, and needs `packed` bytes less
 * workspace. */
AW_API aw_status aw_packed_run(const aw_packed *packed, aw_stream *stream,
                               const void *const *operands, int32_t operand_count, void *workspace,
                               size_t workspace_bytes);

/* Receives each configuration that a solver offers, with a NULL refusal; or, once, the reason why
 * it offers none. Both arguments last only for the call. */
typedef void (*aw_verdict_fn)(void *context, const aw_candidate *candidate, const char *refusal);

/* Asks every solver of the device about the problem. Compiles and runs nothing. */
AW_API aw_status aw_problem_explain(aw_device *device, const aw_problem *problem,
                                    aw_verdict_fn verdict, void *context);

#endif
