/* Runs a pass step by step, for an observer. */
#ifndef AW_MODELS_WATCH_H
#define AW_MODELS_WATCH_H

#include "models/pass.h"

/* Returns once the observer has been told of every step. */
aw_status aw_pass_watch(aw_pass *pass, aw_device *device, aw_stream *stream,
                        aw_vae_observer observe, void *context);

#endif
