/* The host's side of Hopper's kernels: what they accept, their tensor maps and their descriptors.
 */
#ifndef AW_OPS_CONV_HOPPER_PIPELINE_H
#define AW_OPS_CONV_HOPPER_PIPELINE_H

#include "ops/conv/hopper/pipeline_args.h"
#include "ops/conv/hopper/words_args.h"
#include "ops/conv/problem.h"
#include "plan/solver.h"

/* Stages start on a multiple of this, where every swizzle pattern starts over. */
enum { AW_STAGE_ALIGNMENT = 1024 };

/* The most products that may be added to one sum. wgmma truncates it each time, which takes about
 * 2^-25 off its magnitude: this many use up a quarter of the f16 bound. */
enum { AW_LONGEST_SUM = 1 << 15 };

bool aw_is_hopper(const aw_device_info *device);

/* Refuses other devices, and sizes whose coordinates could pass 31 bits. */
aw_status aw_hopper_accepts(const aw_conv_spec *conv, const aw_device_info *device);

/* A descriptor without its address, for rows of 32, 64 or 128 swizzled bytes. `group_bytes` lie
 * between groups of 8 rows. A transposed operand goes on after `panel_bytes` when a row is used up.
 */
uint64_t aw_wgmma_form(int row_bytes, int64_t group_bytes, int64_t panel_bytes);

/* Whether bulk copies can read a view along its channels, or along its innermost spatial axis. */
bool aw_has_channel_boxes(const aw_conv_view *view, int64_t outer, const int64_t size[3]);
bool aw_has_pixel_boxes(const aw_conv_view *view, int64_t outer, const int64_t size[3]);

/* The latter, in rows of whole 8-byte words. */
bool aw_has_pixel_words(const aw_conv_view *view, int64_t outer, const int64_t size[3]);

/* How many neighbours along the innermost axis one aligned load can take. */
int aw_pixel_vector(const aw_conv_view *view, int64_t width);

/* Whether each plane is one row, which words can read and bulk copies cannot. */
bool aw_has_only_words(const aw_conv_view *view, const int64_t size[3]);

/* Fills `source`, which lies in step->arguments. */
void aw_words_bind(aw_step *step, aw_word_source *source, const aw_conv_view *view, int64_t samples,
                   int64_t pixels);

/* Words pass through the L1 cache, which is whatever shared memory leaves. */
int aw_usable_shared_bytes(const aw_device_info *device, bool copies_words);

/* The map (channel, x, y, z, sample) of a view, or (x, channel, y, z, sample). The caller sets the
 * box, whose sides start as 1, and the swizzle. */
aw_tensor_map_desc aw_image_map(const aw_conv_view *view, int64_t outer, int64_t channels,
                                const int64_t size[3], bool channels_inner);

/* The second form with 8-byte words for elements, so that a row of a box, here of `width` pixels,
 * may be up to AW_LONGEST_WORD_BOX bytes. */
enum { AW_LONGEST_WORD_BOX = 2048 };
aw_tensor_map_desc aw_word_map(const aw_conv_view *view, int64_t outer, int64_t channels,
                               const int64_t size[3], int64_t width);

/* Makes one side of a map's box `count` positions that lie `step` apart. */
void aw_box_side(aw_tensor_map_desc *map, int axis, int64_t count, int64_t step);

/* The most positions on such a side. */
static inline int64_t aw_longest_box_side(int64_t step) {
    return 256 / step;
}

/* Whether each output reads only the input at its own position. */
bool aw_is_pointwise(const aw_conv_spec *conv);

/* Turns an axis that is only strided into a view of every so many positions of x. Unless x
 * is to be copied, a contiguous axis stays, since bulk copies need one. */
void aw_drop_unread(aw_conv_spec *conv, bool copied);

/* Under a pointwise filter, makes the other spatial axes, and then the batch, part of the innermost
 * axis as far as the strides allow. */
void aw_merge_pixels(aw_conv_spec *conv);

#endif
