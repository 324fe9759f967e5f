/* The host's side of cells.cuh: a problem cut into tiles, boxes and blocks. */
#ifndef AW_OPS_CONV_GROUPED_CELLS_H
#define AW_OPS_CONV_GROUPED_CELLS_H

#include "ops/conv/grouped/cells/cells_args.h"
#include "ops/conv/grouped/slide.h"

/* A compiled kernel, for each type. A wave sums strips x cells of the output, or else has slots for
 * the weight gradient. `resident` blocks fit the registers of a processor. */
typedef struct aw_cells_kernel {
    bool banded;
    int strips, cells, slots, resident;
} aw_cells_kernel;

/* The same for a device and a type: f32's fragments are larger. */
int aw_cells_register_limit(const aw_cells_kernel *kernel, const aw_device_info *device,
                            aw_dtype dtype);

typedef struct aw_cells_choice {
    const aw_cells_kernel *kernel;
    int units, abreast;
    int strips, cells; /* in a tile */
} aw_cells_choice;

typedef struct aw_cells {
    aw_slide slide; /* with a sequence folded into rows */
    aw_cells_choice choice;
    aw_cells_args args; /* but for args.slide */
    int64_t blocks;     /* in one split */
    int64_t shared_bytes;
} aw_cells;

/* False where the choice does not suit the problem or the device. */
bool aw_cells_cut(const aw_slide *slide, const aw_device_info *device, aw_cells_choice choice,
                  aw_cells *cut);

/* The blocks that one processor holds at once. */
int64_t aw_cells_resident(const aw_cells *cut, const aw_device_info *device);

double aw_cells_microseconds(const aw_cells *cut, const aw_device_info *device, int64_t splits);

#endif
