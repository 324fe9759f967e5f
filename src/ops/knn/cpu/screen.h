/* The work of cpu_knn_screen, which bounds_args.h justifies. */
#ifndef AW_OPS_KNN_CPU_SCREEN_H
#define AW_OPS_KNN_CPU_SCREEN_H

#include "ops/knn/cpu/job.h"

/* A product's rows and columns come in multiples of these. */
enum { AW_KNN_ROW_GRAIN = 32, AW_KNN_COLUMN_GRAIN = 16 };

/* The 32-bit words of a vector in the frame. */
int64_t aw_knn_screen_terms(const aw_knn_job *job);

/* One task, on an aw_knn_job, that fills its `frame`. */
void aw_knn_survey(const void *arguments, int64_t task, void *scratch);

/* A job's search_item, and the room that it takes. */
void aw_knn_screen_item(const aw_knn_job *job, aw_knn_item *item);
int64_t aw_knn_screen_bytes(const aw_knn_job *job);

#endif
