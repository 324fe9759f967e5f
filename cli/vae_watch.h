/* What `decode` and `encode` show while they work: a bar of progress, or with --layers each step.
 */
#ifndef AW_CLI_VAE_WATCH_H
#define AW_CLI_VAE_WATCH_H

#include "cli.h"

typedef struct vae_watch {
    bool lists, json;
    char verb[48];
    double started, shown; /* seconds */
} vae_watch;

/* Observes the model if there is anything to show. `watch` must outlive its calls. */
aw_status vae_watch_attach(vae_watch *watch, aw_vae *vae);

/* Before each sample. */
void vae_watch_begin(vae_watch *watch, const char *verb, int64_t index, int64_t count);

#endif
