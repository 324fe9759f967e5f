/* A step that copies activations or weights into the dense channels-last form that bulk copies
 * read.
 */
#ifndef AW_OPS_CONV_HOPPER_RELAYOUT_H
#define AW_OPS_CONV_HOPPER_RELAYOUT_H

#include "ops/conv/problem.h"
#include "plan/solver.h"

/* Position i of the copy holds the `fold` positions from i * fold + origin on, a cell. */
typedef struct aw_relayout_side {
    int64_t size, copy_size, origin, fold, pad_mode;
} aw_relayout_side;

typedef struct aw_relayout {
    aw_conv_view from;
    int64_t groups, group_stride; /* the copy's outer axis counts groups, then `outer` */
    int64_t outer, channels;
    aw_relayout_side space[3]; /* the first is never folded; folding pads only with zeros */
    bool
        cells_outward; /* a cell's positions follow each other on the outer axis, not as channels */
    bool packs;        /* these are weights */
} aw_relayout;

/* A plain copy of a view. */
aw_relayout aw_relayout_of(const aw_conv_view *view, int64_t outer, int64_t channels,
                           const int64_t size[3]);

/* The copy of x that has its padding written out, and is folded by the stride if asked. Changes the
 * problem's geometry to read such a copy. The weights of a folded problem must be folded too. */
aw_relayout aw_relayout_padded(aw_conv_spec *conv, bool fold);

/* Whether folding helps: a strided layer with so few channels that a product's depth goes unused.
 */
bool aw_can_fold(const aw_conv_spec *conv);

/* The copy's strides. Its place is not set. */
aw_conv_view aw_relayout_view(const aw_relayout *relayout);

/* Infinite for a copy that is too large for the kernel. */
double aw_relayout_microseconds(const aw_relayout *relayout, const aw_device_info *device);

/* Sets memory aside and adds the step. A program's second step must not depend on its first, if it
 * is a copy: the two run side by side. The weights' copy comes after the input's.
 */
aw_status aw_relayout_add(aw_program *program, const aw_relayout *given, aw_place *copy);

aw_status aw_relayout_kernels(aw_kernel_visitor visit, void *context);

#endif
