#include "runtime/graph/node.h"

#include "base/arithmetic.h"
#include "base/memory.h"

#include <string.h>

/* Counts the words that could be addresses, and lists them if `holes` is given. */
static int guess_holes(const aw_work *work, aw_hole *holes) {
    const uintptr_t lowest = 1 << 16, highest = (uintptr_t)1 << 57;
    int count = 0;
    for (size_t at = 0; at + sizeof(void *) <= work->argument_bytes; at += sizeof(void *)) {
        const char *word = NULL;
        memcpy(&word, (const char *)work->arguments + at, sizeof word);
        if ((uintptr_t)word < lowest || (uintptr_t)word >= highest)
            continue;
        if (holes)
            holes[count] = (aw_hole){at, word};
        count++;
    }
    return count;
}

aw_status aw_payload_create(aw_payload *payload, const aw_device *device, const aw_work *work,
                            uint64_t capture) {
    /* One allocation holds the arguments, the holes and the pins. */
    int count = work->holes ? work->hole_count : guess_holes(work, NULL);
    size_t argument_room = aw_round_up(work->argument_bytes, AW_ARGUMENT_ALIGNMENT);
    char *arguments = aw_host_aligned(argument_room + count * (sizeof(aw_hole) + sizeof(void *)),
                                      AW_ARGUMENT_ALIGNMENT);
    if (!arguments)
        return AW_OUT_OF_MEMORY;
    aw_hole *holes = (aw_hole *)(arguments + argument_room);
    memcpy(arguments, work->arguments, work->argument_bytes);
    if (work->holes)
        memcpy(holes, work->holes, count * sizeof *holes);
    else
        guess_holes(work, holes);

    /* To a capture, the addresses of a graph that is launched in it are where they are now. */
    for (int i = 0; i < count && capture; i++) {
        holes[i].buffer = aw_hole_buffer(&holes[i]);
        holes[i].shift = 0;
    }
    aw_status status = AW_OK;
    for (int i = 0; i < count && status == AW_OK; i++)
        status = aw_hole_fill(&holes[i], device, arguments);
    if (status != AW_OK) {
        aw_host_free(arguments);
        return status;
    }
    *payload = (aw_payload){*work, (aw_buffer **)(holes + count)};
    payload->work.arguments = arguments;
    payload->work.holes = holes;
    payload->work.hole_count = count;
    for (int i = 0; i < count; i++)
        payload->pins[i] = aw_buffer_pin(device, aw_hole_buffer(&holes[i]), capture);
    return AW_OK;
}

void aw_payload_free(aw_payload *payload, aw_timeline *user) {
    for (int i = 0; i < payload->work.hole_count; i++)
        aw_buffer_unpin(payload->pins[i], user);
    aw_holdings_release(payload->holdings, user);
    aw_host_free(payload->work.arguments);
    *payload = (aw_payload){0};
}

aw_status aw_nodes_add(aw_nodes *nodes, const aw_node *node) {
    if (nodes->count == nodes->capacity) {
        int32_t capacity = 2 * nodes->capacity + 1;
        aw_node *larger = aw_host_resize(nodes->node, capacity * sizeof *larger);
        if (!larger)
            return AW_OUT_OF_MEMORY;
        nodes->node = larger;
        nodes->capacity = capacity;
    }
    nodes->node[nodes->count++] = *node;
    return AW_OK;
}

void aw_nodes_free(aw_nodes *nodes, aw_timeline *user) {
    for (int32_t i = 0; i < nodes->count; i++)
        aw_payload_free(&nodes->node[i].payload, user);
    aw_host_free(nodes->node);
    *nodes = (aw_nodes){0};
}
