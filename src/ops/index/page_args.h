/* How inverted lists lie in memory, for the host and for kernels.
 *
 * A list is a row of pages, which may be anywhere, so it grows without being copied. A page has
 * AW_PAGE slots, and holds for each a code, an id and perhaps the whole vector. A code is words: a
 * vector's floats, or its symbols four to a word. Codes are stored word by word across the slots,
 * so that neighbouring lanes read neighbouring vectors.
 */
#ifndef AW_OPS_INDEX_PAGE_ARGS_H
#define AW_OPS_INDEX_PAGE_ARGS_H

#define AW_PAGE_SHIFT 6
#define AW_PAGE (1 << AW_PAGE_SHIFT)

/* A place is a page's number in the directory times AW_PAGE, plus a slot. */
#define AW_NO_PLACE 0xffffffffU

/* One of the things that a page holds. All are counted in words of 4 bytes. */
typedef struct aw_page_field {
    long long start, slot_step, word_step, words;
} aw_page_field;

typedef struct aw_directory {
    unsigned **pages;     /* list by list */
    unsigned *first_page; /* of each list, and then the number of all */
    unsigned *sizes;      /* of each list, in vectors */
} aw_directory;

typedef struct aw_page_slot {
    unsigned *page; /* NULL for none */
    long long slot;
} aw_page_slot;

#define AW_INDEX_THREADS 128

/* Copies a field between slots and dense rows. */
typedef struct aw_move_args {
    aw_page_field field;
    const aw_page_slot *slots;
    unsigned *rows;
    long long count;
    int to_pages;
} aw_move_args;

#endif
