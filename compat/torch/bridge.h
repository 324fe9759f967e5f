/* What anywave.torch calls. The two ship together, and nothing else may rely on these. */
#ifndef AW_TORCH_BRIDGE_H
#define AW_TORCH_BRIDGE_H

#include <anywave/device.h>

/* Registers the kernels, once, with the PyTorch that `file` links. They stay for good: the
 * dispatcher's table must not change under another thread's call. `gpu` is the back end that
 * PyTorch was built for, or AW_CPU. Gives what PyTorch lacks, or NULL. */
AW_API const char *aw_torch_register(const char *file, aw_backend gpu);

AW_API void aw_torch_route(bool on);

/* Has every call planned anew, under the settings as they are now. */
AW_API void aw_torch_forget(void);

/* Gives false past the last tally. `reason` is "" for handled calls. */
AW_API bool aw_torch_tally(int32_t index, bool reset, const char **name, const char **reason,
                           int64_t *calls);

#endif
