#include "plan/timing_table.h"

#include "base/arithmetic.h"
#include "base/memory.h"
#include "base/seen.h"

#include <math.h>
#include <string.h>

/* A row says little about sizes that are further off than this factor. */
#define FURTHEST "256"

enum { MOST_TIMINGS = 4096 };

/* The parameters of a problem's statements, and the columns of its timings. */
enum { DEVICE, LINE, LAYER, SIZE, KEY_COLUMNS };
enum { SOLVER, CONFIG, REVISION, MICROSECONDS, ESTIMATE, WORKSPACE, TIMING_COLUMNS };

typedef struct row {
    aw_value key[KEY_COLUMNS];
    const aw_operator *op;
    aw_timings timings;
    int64_t id;
    double distance;
} row;

static row row_for(const aw_row_key *key) {
    return (row){.key = {aw_string(key->device), aw_string(key->line), aw_string(key->layer),
                         aw_real(key->size)}};
}

static const aw_solver *find_solver(const aw_operator *op, const aw_value *columns) {
    for (const aw_solver *const *solver = op->solvers; *solver; solver++)
        if ((*solver)->revision == columns[REVISION].integer &&
            !strcmp((*solver)->name, columns[SOLVER].text))
            return *solver;
    return NULL;
}

static aw_status take_timing(void *context, const aw_value *columns) {
    row *found = context;
    aw_timings *all = &found->timings;
    aw_timing timing = {find_solver(found->op, columns),
                        .microseconds = fmax(columns[MICROSECONDS].real, 0),
                        .estimate = columns[ESTIMATE].real};
    if (timing.solver && !aw_config_parse(timing.solver, columns[CONFIG].text, &timing.config))
        timing.solver = NULL;
    if (all->count == MOST_TIMINGS)
        return AW_OK;
    if (all->count % 64 == 0) {
        aw_timing *grown = aw_host_resize(all->timing, (size_t)(all->count + 64) * sizeof *grown);
        if (!grown)
            return AW_OUT_OF_MEMORY;
        all->timing = grown;
    }
    all->timing[all->count++] = timing;
    return AW_OK;
}

static aw_status take_if_nearer(void *context, const aw_value *columns) {
    row *found = context;
    double distance = fabs(log(columns[1].real / found->key[SIZE].real));
    if (!found->id || distance < found->distance) {
        found->id = columns[0].integer;
        found->distance = distance;
    }
    return AW_OK;
}

static aw_status find_id(aw_database *database, void *context) {
    row *found = context;
    found->id = 0;
    return aw_query(database, "SELECT id FROM problems WHERE device = ?1 AND line = ?2", found->key,
                    aw_row_integer, &found->id);
}

static aw_status find_neighbour(aw_database *database, row *found) {
    AW_TRY(aw_query(database,
                    "SELECT id, size FROM problems WHERE device = ?1 AND layer = ?3"
                    " AND size BETWEEN ?4 AND ?4 * " FURTHEST " ORDER BY size LIMIT 1",
                    found->key, take_if_nearer, found));
    return aw_query(database,
                    "SELECT id, size FROM problems WHERE device = ?1 AND layer = ?3"
                    " AND size BETWEEN ?4 / " FURTHEST " AND ?4 ORDER BY size DESC LIMIT 1",
                    found->key, take_if_nearer, found);
}

static aw_status select_row(aw_database *database, void *context) {
    row *found = context;
    found->timings.count = 0;
    AW_TRY(find_id(database, found));
    found->timings.exact = found->id;
    if (!found->id)
        AW_TRY(find_neighbour(database, found));
    if (!found->id)
        return AW_OK;
    return aw_query(database,
                    "SELECT solver, config, revision, microseconds, estimate FROM timings"
                    " WHERE problem = ?",
                    (aw_value[]){aw_integer(found->id)}, take_timing, found);
}

static aw_status find_layer(aw_database *database, void *context) {
    row *found = context;
    return aw_query(database, "SELECT id FROM problems WHERE device = ?1 AND layer = ?3 LIMIT 1",
                    found->key, aw_row_integer, &found->id);
}

/* Most layers have no row, and that holds until the store changes: one look spares later plans a
 * transaction. */
static bool may_have_layer(aw_store store, const aw_row_key *key) {
    static aw_seen with = AW_SEEN_INIT, without = AW_SEEN_INIT;
    uint64_t stamp = aw_store_stamp(store);
    if (!stamp)
        return true;
    uint64_t mark = aw_hash(aw_hash(AW_HASH_START, &store, sizeof store), &stamp, sizeof stamp);
    mark = aw_hash(aw_hash(mark, key->device, strlen(key->device)), key->layer, strlen(key->layer));
    if (aw_seen_has(&without, mark))
        return false;
    row any = row_for(key);
    if (aw_seen_has(&with, mark) || !aw_store_try_read(store, find_layer, &any))
        return true;
    aw_seen_add(any.id ? &with : &without, mark);
    return any.id;
}

bool aw_timing_table_fetch(aw_store store, const aw_plan_request *request, aw_timings *timings) {
    if (!may_have_layer(store, &request->key))
        return false;
    row found = row_for(&request->key);
    found.op = request->problem->op;
    if (aw_store_try_read(store, select_row, &found) && found.timings.count) {
        *timings = found.timings;
        return true;
    }
    aw_host_free(found.timings.timing);
    return false;
}

static aw_status delete_row(aw_database *database, void *context) {
    row *old = context;
    AW_TRY(find_id(database, old));
    aw_value id = aw_integer(old->id);
    AW_TRY(aw_query(database, "DELETE FROM timings WHERE problem = ?", &id, NULL, NULL));
    return aw_query(database, "DELETE FROM problems WHERE id = ?", &id, NULL, NULL);
}

/* Replaces the problem's row with one that has no timings yet, and sets the id. */
static aw_status begin_row(aw_database *database, row *fresh) {
    AW_TRY(delete_row(database, fresh));
    AW_TRY(aw_query(database, "INSERT INTO problems VALUES(NULL, ?, ?, ?, ?)", fresh->key, NULL,
                    NULL));
    return find_id(database, fresh);
}

static aw_status insert_timing(aw_database *database, int64_t id, const aw_value *columns) {
    aw_value values[1 + TIMING_COLUMNS] = {aw_integer(id)};
    memcpy(values + 1, columns, TIMING_COLUMNS * sizeof *columns);
    return aw_query(database, "INSERT OR IGNORE INTO timings VALUES(?, ?, ?, ?, ?, ?, ?)", values,
                    NULL, NULL);
}

static aw_status replace_row(aw_database *database, void *context) {
    row *fresh = context;
    AW_TRY(begin_row(database, fresh));
    for (int i = 0; i < fresh->timings.count; i++) {
        const aw_timing *timing = &fresh->timings.timing[i];
        char config[AW_CONFIG_TEXT];
        aw_choice_spell_config(&(aw_choice){timing->solver, {timing->config}}, config);
        aw_value columns[TIMING_COLUMNS] = {[SOLVER] = aw_string(timing->solver->name),
                                            [CONFIG] = aw_string(config),
                                            [REVISION] = aw_integer(timing->solver->revision),
                                            [MICROSECONDS] = timing->microseconds > 0
                                                                 ? aw_real(timing->microseconds)
                                                                 : (aw_value){AW_NULL},
                                            [ESTIMATE] = aw_real(timing->estimate),
                                            [WORKSPACE] = aw_integer((int64_t)timing->workspace)};
        AW_TRY(insert_timing(database, fresh->id, columns));
    }
    return AW_OK;
}

/* Looks first, so that removing nothing neither creates a store nor locks one. */
static void remove_from(aw_store store, const aw_row_key *key) {
    row old = row_for(key);
    if (aw_store_try_read(store, find_id, &old) && old.id)
        aw_store_try_write(store, delete_row, &old);
}

void aw_timing_table_put(const aw_row_key *key, const aw_timings *timings) {
    row fresh = row_for(key);
    fresh.timings = *timings;
    if (aw_store_try_write(AW_USER_STORE, replace_row, &fresh))
        remove_from(AW_SPARE_STORE, key);
    else
        aw_store_try_write(AW_SPARE_STORE, replace_row, &fresh);
}

void aw_timing_table_remove(const aw_row_key *key) {
    remove_from(AW_SPARE_STORE, key);
    remove_from(AW_USER_STORE, key);
}

typedef struct listing {
    aw_source source;
    aw_db_row_fn visit;
    void *context;
} listing;

static aw_status list_row(void *context, const aw_value *columns) {
    const listing *list = context;
    aw_candidate winner = {.size = sizeof winner,
                           .solver = columns[2].text,
                           .source = list->source,
                           .milliseconds = columns[4].real / 1e3,
                           .workspace = (size_t)columns[5].integer,
                           .measured = true};
    aw_append(winner.config, sizeof winner.config, "%s", columns[3].text);
    list->visit(list->context, &(aw_db_row){sizeof(aw_db_row), columns[0].text, columns[1].text,
                                            &winner, (int32_t)columns[6].integer});
    return AW_OK;
}

aw_status aw_timing_table_list(aw_database *database, aw_source source, aw_db_row_fn visit,
                               void *context) {
    /* Beside min(), SQLite takes the other columns from the row that has the minimum. */
    return aw_query(database,
                    "SELECT device, line, solver, config, min(microseconds), workspace, count(*)"
                    " FROM problems JOIN timings ON problem = id"
                    " WHERE microseconds > 0 AND microseconds < 1e308 GROUP BY id ORDER BY id",
                    NULL, list_row, &(listing){source, visit, context});
}

typedef struct copying {
    aw_database *from, *to;
    int64_t id, count;
} copying;

static aw_status copy_timing(void *context, const aw_value *columns) {
    const copying *copy = context;
    return insert_timing(copy->to, copy->id, columns);
}

static aw_status copy_row(void *context, const aw_value *columns) {
    copying *copy = context;
    row fresh = {.key = {aw_string(columns[DEVICE].text), aw_string(columns[LINE].text),
                         aw_string(columns[LAYER].text), aw_real(columns[SIZE].real)}};
    AW_TRY(begin_row(copy->to, &fresh));
    copy->id = fresh.id;
    copy->count++;
    return aw_query(copy->from,
                    "SELECT solver, config, revision, microseconds, estimate, workspace"
                    " FROM timings WHERE problem = ?",
                    &columns[KEY_COLUMNS], copy_timing, copy);
}

aw_status aw_timing_table_copy(aw_database *from, aw_database *to, int64_t *count) {
    copying copy = {from, to};
    AW_TRY(aw_query(from, "SELECT device, line, layer, size, id FROM problems ORDER BY id", NULL,
                    copy_row, &copy));
    *count = copy.count;
    return AW_OK;
}
