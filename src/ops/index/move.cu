/* Copies a field between slots and dense rows, a word for each thread. */
#include "ops/index/pages.cuh"

KERNEL(THREADS, 1) index_move(const aw_move_args args) {
    u32 at = (u32)grid_thread(), row = at / (u32)args.field.words, w = at % (u32)args.field.words;
    if (row >= args.count)
        return;
    aw_page_slot slot = args.slots[row];
    if (!slot.page) {
        if (!args.to_pages)
            args.rows[at] = ~0U;
        return;
    }
    u32 *word = (u32 *)in_device_memory(slot.page) + args.field.start +
                slot.slot * args.field.slot_step + w * args.field.word_step;
    if (args.to_pages)
        *word = args.rows[at];
    else
        args.rows[at] = *word;
}
