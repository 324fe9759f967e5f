#include "models/hopper.h"

#include "base/dtype.h"
#include "models/tensor_map.h"

enum { WAVE = 32, MOST_PRODUCTS = 64, MOST_STORES = 256, MOST_COLUMNS = 256, DEPTH_BYTES = 32 };

typedef struct mbarrier {
    unsigned arrivals : 12, missing : 12, phase : 1;
    int missing_bytes;
} mbarrier;

static mbarrier *barrier_at(unsigned address) {
    mbarrier *barrier = sim_shared_pointer(address, sizeof *barrier);
    sim_check_shared(barrier, sizeof *barrier, "an mbarrier");
    return barrier;
}

void sim_mbarrier_init(unsigned barrier, unsigned arrivals) {
    *barrier_at(barrier) = (mbarrier){.arrivals = arrivals, .missing = arrivals};
}

static void update(unsigned address, int arrivals, int bytes) {
    mbarrier *barrier = barrier_at(address);
    if (barrier->missing < arrivals)
        sim_fault("an mbarrier gets more than its %d arrivals", barrier->arrivals);
    barrier->missing -= arrivals;
    barrier->missing_bytes += bytes;
    if (!barrier->missing && !barrier->missing_bytes) {
        barrier->missing = barrier->arrivals;
        barrier->phase ^= 1;
    }
}

void sim_mbarrier_arrive(unsigned barrier, unsigned expected_bytes) {
    update(barrier, 1, (int)expected_bytes);
}

static bool in_phase_0(const void *barrier) {
    return !((const mbarrier *)barrier)->phase;
}

static bool in_phase_1(const void *barrier) {
    return ((const mbarrier *)barrier)->phase;
}

void sim_mbarrier_wait(unsigned barrier, unsigned parity) {
    sim_wait_until(parity ? in_phase_0 : in_phase_1, barrier_at(barrier), "an mbarrier");
}

/* Bits 4 and up of an address are exchanged with bits 7 and up, as far as the row reaches. */
static void *swizzled(unsigned address, unsigned row_bytes, sim_size bytes) {
    return sim_shared_pointer(address ^ (row_bytes ? address >> 3 & (row_bytes - 16) : 0), bytes);
}

/* Gives the bytes of the box. */
static int copy_box(unsigned to, const sim_tensor_map *map, int rank, const int *corner,
                    bool stores) {
    if (map->magic != SIM_TENSOR_MAP_MAGIC || map->rank != rank)
        sim_fault("a bulk copy of rank %d has no tensor map of that rank", rank);
    if (to % 128 || corner[0] * map->element_bytes % 16)
        sim_fault("a bulk copy goes to %#x from element %d, which is misaligned", to, corner[0]);
    int sides[5] = {1}, steps[5] = {1}, count = 1;
    for (int i = 0; i < rank; i++) {
        steps[i] = map->steps[i] ? map->steps[i] : 1;
        sides[i] = (map->box[i] + steps[i] - 1) / steps[i];
        count *= sides[i];
    }
    for (int row = 0; row < count / sides[0]; row++) {
        unsigned char *from = (unsigned char *)map->address;
        bool inside = true;
        for (int i = 1, rest = row; i < rank; rest /= sides[i++]) {
            long long at = corner[i] + rest % sides[i] * steps[i];
            inside = inside && at >= 0 && at < (long long)map->shape[i];
            from += inside ? at * map->strides[i] : 0;
        }
        for (int at = corner[0]; at < corner[0] + sides[0]; at++, to += map->element_bytes) {
            void *element = swizzled(to, map->swizzle_bytes, map->element_bytes);
            bool exists = inside && at >= 0 && at < (long long)map->shape[0];
            if (exists && stores)
                memcpy(from + (size_t)at * map->element_bytes, element, map->element_bytes);
            else if (exists)
                memcpy(element, from + (size_t)at * map->element_bytes, map->element_bytes);
            else if (!stores)
                memset(element, 0, map->element_bytes);
        }
    }
    return count * map->element_bytes;
}

void sim_load_box(unsigned to, const void *opaque, unsigned barrier, int rank, const int *corner) {
    update(barrier, 0, -copy_box(to, opaque, rank, corner, false));
}

typedef struct box_store {
    const sim_tensor_map *map;
    unsigned from;
    int corner[5];
    void *to; /* with no map */
    unsigned bytes;
} box_store;

/* A lane's bulk stores in flight, oldest first. */
typedef struct store_queue {
    box_store stores[MOST_STORES];
    int count, committed;
} store_queue;

static store_queue *own_stores(void) {
    static const char key;
    return sim_lane_state(&key, sizeof(store_queue));
}

static void queue_store(box_store store) {
    store_queue *own = own_stores();
    if (own->count == MOST_STORES)
        sim_fault("over %d bulk stores are in flight", MOST_STORES);
    own->stores[own->count++] = store;
}

void sim_store_box(const void *opaque, unsigned from, const int corner[5]) {
    if ((corner[0] | corner[1] | corner[2] | corner[3] | corner[4]) < 0)
        sim_fault("a bulk store starts at a negative coordinate");
    queue_store((box_store){opaque, from, {corner[0], corner[1], corner[2], corner[3], corner[4]}});
}

void sim_store_bytes(void *to, unsigned from, unsigned bytes) {
    if (((uintptr_t)to | from | bytes) % 16)
        sim_fault("a bulk store of %u bytes from %#x to %p is misaligned", bytes, from, to);
    queue_store((box_store){.from = from, .to = to, .bytes = bytes});
}

void sim_commit_box_stores(void) {
    own_stores()->committed = own_stores()->count;
}

void sim_finish_box_stores(void) {
    store_queue *own = own_stores();
    for (const box_store *store = own->stores; store < own->stores + own->committed; store++)
        if (store->map)
            copy_box(store->from, store->map, 5, store->corner, true);
        else
            memcpy(store->to, sim_shared_pointer(store->from, store->bytes), store->bytes);
    own->count -= own->committed;
    memmove(own->stores, own->stores + own->committed, (size_t)own->count * sizeof *own->stores);
    own->committed = 0;
}

typedef struct matrix_store {
    uint16_t *row;
    const unsigned *word;
    bool transposed;
} matrix_store;

static void collect_matrices(const sim_wave_op *op, void *const *records) {
    (void)op;
    for (int lane = 0; lane < WAVE; lane++)
        for (int half = 0; half < 8; half++) {
            const matrix_store *own = records[lane];
            int i = lane / 4, j = lane % 4 * 2 + half % 2;
            const matrix_store *to = records[half / 2 * 8 + (own->transposed ? j : i)];
            to->row[own->transposed ? i : j] = (uint16_t)(own->word[half / 2] >> half % 2 * 16);
        }
}

void sim_stmatrix_x4(void *row, const unsigned word[4], bool transposed) {
    static const sim_wave_op stmatrix = {"stmatrix", collect_matrices};
    sim_check_shared(row, 16, "an stmatrix row");
    sim_wave_execute(&stmatrix, &(matrix_store){row, word, transposed});
}

/* A lane's products in flight, oldest first. */
typedef struct queue {
    sim_wgmma products[MOST_PRODUCTS];
    int group[MOST_PRODUCTS];
    int count, groups, due, first_row;
} queue;

static queue *own_queue(void) {
    static const char key;
    return sim_lane_state(&key, sizeof(queue));
}

void sim_wgmma_start(const sim_wgmma *product) {
    queue *own = own_queue();
    if (own->count == MOST_PRODUCTS)
        sim_fault("over %d wgmma instructions are in flight", MOST_PRODUCTS);
    own->group[own->count] = own->groups;
    own->products[own->count++] = *product;
}

void sim_wgmma_commit(void) {
    own_queue()->groups++;
}

static float halves[1 << 16];

__attribute__((constructor)) static void list_halves(void) {
    for (int bits = 0; bits < 1 << 16; bits++)
        halves[bits] = aw_f16_to_float((uint16_t)bits);
}

static float element_of(const void *chunk, int dtype, unsigned i) {
    if (dtype == AW_F32)
        return aw_float_from_bits(((const uint32_t *)chunk)[i] & ~0x1fffU);
    uint16_t bits = ((const uint16_t *)chunk)[i];
    return dtype == AW_F16 ? halves[bits] : aw_bf16_to_float(bits);
}

/* Reads `count` rows or columns of an operand, from `first` on, as [depth][line]. */
static void read_operand(unsigned long long descriptor, bool transposed, int dtype, unsigned first,
                         unsigned count, float values[][MOST_COLUMNS]) {
    unsigned start = (descriptor & 0x3fff) << 4, leading = (descriptor >> 16 & 0x3fff) << 4;
    unsigned stride = (descriptor >> 32 & 0x3fff) << 4, row_bytes = 256 >> (descriptor >> 62);
    unsigned bytes = dtype == AW_F32 ? 4 : 2, in_chunk = 16 / bytes;
    if (row_bytes == 256)
        sim_fault("wgmma without a swizzle is not modelled");
    for (unsigned line = 0; line < count; line += transposed ? in_chunk : 1)
        for (unsigned depth = 0; depth < DEPTH_BYTES / bytes; depth += transposed ? 1 : in_chunk) {
            unsigned row = transposed ? depth : first + line;
            unsigned along = (transposed ? first + line : depth) * bytes;
            const void *chunk = swizzled(start + row / 8 * stride + row % 8 * row_bytes +
                                             along / row_bytes * leading + along % row_bytes,
                                         row_bytes, 16);
            for (unsigned i = 0; i < in_chunk; i++)
                values[depth + !transposed * i][line + transposed * i] =
                    element_of(chunk, dtype, i);
        }
}

/* The first operand from the wave's registers, laid out as for mma.m16n8k16, or k8 in TF32. */
static void read_registers(void *const *records, int index, float values[][MOST_COLUMNS]) {
    for (int lane = 0; lane < WAVE; lane++) {
        const sim_wgmma *own = &((const queue *)records[lane])->products[index];
        int in_word = own->dtype == AW_F32 ? 1 : 2;
        for (int i = 0; i < 4 * in_word; i++) {
            int word = i / in_word, depth = (lane % 4 + word / 2 * 4) * in_word + i % in_word;
            values[depth][lane / 4 + word % 2 * 8] = element_of(own->a_words, own->dtype, i);
        }
    }
}

static void multiply(void *const *records, int index) {
    const queue *first = records[0];
    const sim_wgmma *p = &first->products[index];
    int depth = DEPTH_BYTES / (p->dtype == AW_F32 ? 4 : 2);
    float sums[16][MOST_COLUMNS] = {0}, a[16][MOST_COLUMNS], b[16][MOST_COLUMNS];
    if (p->a_words)
        read_registers(records, index, a);
    else
        read_operand(p->a, p->a_transposed, p->dtype, first->first_row, 16, a);
    read_operand(p->b, p->b_transposed, p->dtype, 0, p->columns, b);
    for (int k = 0; k < depth; k++)
        for (int i = 0; i < 16; i++)
            for (int j = 0; j < p->columns; j++)
                sums[i][j] += a[k][i] * b[k][j];
    for (int lane = 0; lane < WAVE; lane++) {
        const sim_wgmma *own = &((const queue *)records[lane])->products[index];
        if (own->a != p->a || own->b != p->b)
            sim_fault("the lanes of a wave give wgmma different descriptors");
        for (int i = 0; i < p->columns / 2; i++)
            own->sums[i] += sums[lane / 4 + i / 2 % 2 * 8][i / 4 * 8 + lane % 4 * 2 + i % 2];
    }
}

static void finish_products(const sim_wave_op *op, void *const *records) {
    (void)op;
    for (int i = 0; i < ((const queue *)records[0])->due; i++)
        multiply(records, i);
}

void sim_wgmma_wait(int pending_groups) {
    static const sim_wave_op wait = {"wgmma.wait_group", finish_products};
    queue *own = own_queue();
    own->first_row = (int)sim_now.thread.x / WAVE % 4 * 16;
    for (own->due = 0;
         own->due < own->count && own->group[own->due] < own->groups - pending_groups;)
        own->due++;
    sim_wave_execute(&wait, own);
    own->count -= own->due;
    memmove(own->products, own->products + own->due, (size_t)own->count * sizeof *own->products);
    memmove(own->group, own->group + own->due, (size_t)own->count * sizeof *own->group);
}
