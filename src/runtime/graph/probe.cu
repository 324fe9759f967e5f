/* A kernel that does nothing, so that launching it shows the cost of a launch alone. */
extern "C" __global__ void aw_graph_probe(int) {}
