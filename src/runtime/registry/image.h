/* An image: a module, loaded on one GPU. */
#ifndef AW_RUNTIME_REGISTRY_IMAGE_H
#define AW_RUNTIME_REGISTRY_IMAGE_H

#include "runtime/registry/module.h"

struct aw_image {
    aw_device *device;
    void *handle;
    atomic_bool permanent; /* a host's graph may launch it, for all we know for ever */
    aw_image *next;
    void *_Atomic functions[]; /* for each entry, once it has been asked for */
};

/* NULL if the module is not loaded there. Takes no lock. */
aw_image *aw_image_find(const aw_module *module, const aw_device *device);

/* The entry's function, with the module compiled and loaded first if it is not yet. A failure is
 * not remembered. */
aw_status aw_image_function(const aw_entry *entry, aw_device *device, void **function);

/* Sets a list of images aside. Their module goes in a destructor, where the driver may be gone or
 * the dynamic loader's lock held. */
void aw_images_retire(aw_image *images);

/* Unloads the device's retired images. If it has any this waits for the device, so call it only
 * where the host is not known to be capturing. */
void aw_images_collect(aw_device *device);

void aw_images_count(int64_t *loaded, int64_t *loads);

#endif
