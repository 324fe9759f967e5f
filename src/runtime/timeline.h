/* A timeline stands for the work that may still touch something: a freed block, a launched graph.
 *
 * A stream's timeline outlives the stream. Marking it says "up to here"; the event that others wait
 * for is recorded only when somebody asks, so a stream that reuses its own memory calls no driver.
 *
 * A capture has a timeline for each of its streams. That one is held, and cannot be waited for,
 * until the graph is gone; from then on it stands for no work.
 *
 * NULL is the timeline of no work at all, and so that of a CPU stream. Every function takes it.
 */
#ifndef AW_RUNTIME_TIMELINE_H
#define AW_RUNTIME_TIMELINE_H

#include "runtime/device.h"

typedef struct aw_timeline aw_timeline;

/* A borrowed stream may be gone at any time, so each of its marks is recorded at once. */
aw_status aw_timeline_of_stream(aw_device *device, void *native, bool borrowed,
                                aw_timeline **timeline);

/* Waits for all of the stream's work, after which its marks need no event. */
aw_status aw_timeline_synchronize_stream(aw_timeline *timeline);

/* Drops the stream's reference, before the stream goes. */
void aw_timeline_close(aw_timeline *timeline);

/* Captures are told apart by a number, which is not 0. */
aw_status aw_timeline_of_capture(uint64_t capture, aw_timeline **timeline);

/* Ends the hold and drops the graph's reference, once its launches have finished. */
void aw_timeline_let_go(void *timeline);

/* For a stream that the host is capturing. The timeline lasts until that capture ends, at least. */
aw_status aw_timeline_of_host_capture(aw_device *device, void *native, aw_timeline **timeline);

aw_timeline *aw_timeline_retain(aw_timeline *timeline);
void aw_timeline_release(aw_timeline *timeline);

/* The number of the capture that still holds it, or 0. */
uint64_t aw_timeline_holder(const aw_timeline *timeline);

aw_status aw_timeline_mark(aw_timeline *timeline);

/* Whether it can be waited for now. Not if it is held, or if the host has begun to capture the
 * stream since a mark that was not recorded. */
bool aw_timeline_settle(aw_timeline *timeline);

/* Puts the later work of `next` after the marks of `timeline`. A NULL `next` is the host, and a
 * capture's work could run anywhere, so for both this waits. */
aw_status aw_timeline_order(aw_timeline *timeline, const aw_timeline *next);

#endif
