#include "plan/pick.h"

#include "base/arithmetic.h"
#include "base/seen.h"
#include "driver/cpu/threads.h"
#include "runtime/compile.h"
#include "runtime/kernel.h"
#include "runtime/store.h"

#include <math.h>
#include <string.h>

/* A compiled choice may be this much slower than the best. Beyond that it is no variant of the
 * layer's kernel but some other layer's fallback, and a compilation soon pays for itself. */
static const double TOLERATED_FACTOR = 4, TOLERATED_MICROSECONDS = 100;

enum { MOST_AT_ONCE = 8 };

static aw_seen layers = AW_SEEN_INIT;

typedef struct layer_row {
    aw_value key[2];
    int64_t found;
} layer_row;

static layer_row row_of(const aw_plan_request *request) {
    return (layer_row){{aw_string(request->info.target), aw_string(request->key.layer)}};
}

static uint64_t layer_hash(const aw_plan_request *request) {
    uint64_t hash = aw_hash(AW_HASH_START, request->key.layer, strlen(request->key.layer));
    return aw_hash(hash, request->info.target, strlen(request->info.target));
}

static aw_status select_layer(aw_database *database, void *context) {
    layer_row *row = context;
    return aw_query(database, "SELECT 1 FROM layers WHERE target = ? AND layer = ?", row->key,
                    aw_row_integer, &row->found);
}

static aw_status insert_layer(aw_database *database, void *context) {
    const layer_row *row = context;
    return aw_query(database, "INSERT OR IGNORE INTO layers VALUES(?, ?)", row->key, NULL, NULL);
}

static bool layer_is_stored(const aw_plan_request *request) {
    layer_row row = row_of(request);
    return aw_store_try_read(AW_USER_STORE, select_layer, &row) && row.found;
}

void aw_layer_remember(const aw_plan_request *request) {
    layer_row row = row_of(request);
    if (request->info.backend != AW_CPU && aw_seen_add(&layers, layer_hash(request)) &&
        !aw_kernels_prebuilt(&request->info) && !layer_is_stored(request))
        aw_store_try_write(AW_USER_STORE, insert_layer, &row);
}

static bool lacks_kernel(const aw_plan_request *request, const aw_step *step) {
    return step->kernel.file && !aw_kernel_is_loaded(request->device, &step->kernel) &&
           !aw_kernel_is_compiled(&request->info, &step->kernel);
}

static bool is_compiled(const aw_plan_request *request, const aw_program *program) {
    for (int i = 0; i < program->step_count; i++)
        if (lacks_kernel(request, &program->steps[i]))
            return false;
    return true;
}

typedef struct compilation {
    aw_device *device;
    int count;
    const aw_kernel_spec *kernels[MOST_AT_ONCE];
} compilation;

static void compile_task(const void *arguments, int64_t task, void *scratch) {
    (void)scratch;
    const compilation *all = arguments;
    void *function = NULL;
    aw_kernel_load(all->device, all->kernels[task], &function);
}

void aw_pick_compile(const aw_plan_request *request, const aw_program *program) {
    compilation all = {request->device};
    for (int i = 0; i < aw_min(program->step_count, MOST_AT_ONCE); i++)
        if (lacks_kernel(request, &program->steps[i]))
            all.kernels[all.count++] = &program->steps[i].kernel;
    if (all.count > 1)
        aw_threads_run(compile_task, &all, all.count);
}

static aw_status first_that_fits(const aw_plan_request *request, const aw_choices *choices,
                                 bool tuning_only, aw_choice *choice, aw_program *program) {
    aw_status status = AW_NOT_FOUND;
    for (int i = 0; i < choices->count && (status == AW_NOT_FOUND || status == AW_UNSUPPORTED); i++)
        if (tuning_only || !choices->choice[i].offer.tuning_only) {
            *choice = choices->choice[i];
            status = aw_request_build(request, choice, program);
        }
    return status;
}

aw_status aw_pick_best(const aw_plan_request *request, const aw_choices *choices, aw_choice *choice,
                       aw_program *program) {
    aw_status status = first_that_fits(request, choices, false, choice, program);
    if (request->options.solver && (status == AW_NOT_FOUND || status == AW_UNSUPPORTED))
        status = first_that_fits(request, choices, true, choice, program);
    if (status == AW_NOT_FOUND)
        return AW_REFUSE("no solver on %s takes this problem; see `explain`", request->info.id);
    return status;
}

/* The longest time at which a compiled choice is better than compiling `best`. */
static double tolerated(const aw_plan_request *request, const aw_choice *best) {
    const char *compiler = NULL;
    if (aw_device_compiler(request->device, &compiler) != AW_OK)
        return INFINITY;
    if (best->measured || request->options.solver ||
        !(aw_seen_has(&layers, layer_hash(request)) || layer_is_stored(request)))
        return 0;
    return TOLERATED_FACTOR * best->offer.microseconds + TOLERATED_MICROSECONDS;
}

aw_status aw_pick(const aw_plan_request *request, const aw_choices *choices, aw_choice *choice,
                  aw_program *program) {
    AW_TRY(aw_pick_best(request, choices, choice, program));
    if (is_compiled(request, program))
        return AW_OK;
    double longest = tolerated(request, choice);
    for (const aw_choice *other = choices->choice; other < choices->choice + choices->count;
         other++) {
        aw_program compiled;
        if (other->offer.tuning_only || other->offer.microseconds >= longest ||
            aw_request_build(request, other, &compiled) != AW_OK)
            continue;
        if (is_compiled(request, &compiled)) {
            aw_program_free(program);
            *choice = *other;
            *program = compiled;
            break;
        }
        aw_program_free(&compiled);
    }
    return AW_OK;
}
