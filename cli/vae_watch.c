#include "vae_watch.h"

#include "problems.h"

#include <unistd.h>

static const double SECONDS_BETWEEN_BARS = 0.1;

enum { PERCENT = 100 };

static void list_step(const vae_watch *watch, const aw_vae_step *step) {
    cli_progress_clear();
    if (watch->json)
        cli_print_json(json_pack("{so ss ss sf sf}", "layer", cli_json_text(step->layer), "solver",
                                 step->solver, "line", step->line, "operations", step->operations,
                                 "ms", step->milliseconds));
    else
        printf("%-52s %-20s %9.3f ms\n", step->layer, step->solver, step->milliseconds);
}

static void observe(void *context, const aw_vae_step *step) {
    vae_watch *watch = context;
    if (watch->lists) {
        list_step(watch, step);
    } else if (cli_seconds() - watch->shown >= SECONDS_BETWEEN_BARS) {
        watch->shown = cli_seconds();
        cli_progress_bar(watch->verb, (int64_t)(PERCENT * step->done), PERCENT, watch->started);
    }
}

aw_status vae_watch_attach(vae_watch *watch, aw_vae *vae) {
    return watch->lists || isatty(STDERR_FILENO) ? aw_vae_observe(vae, observe, watch) : AW_OK;
}

void vae_watch_begin(vae_watch *watch, const char *verb, int64_t index, int64_t count) {
    snprintf(watch->verb, sizeof watch->verb, "%s %lld of %lld", verb, (long long)index + 1,
             (long long)count);
    watch->started = cli_seconds();
    watch->shown = 0;
    cli_progress("%s", watch->verb);
}
