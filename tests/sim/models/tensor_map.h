/* What the stand-in for cuTensorMapEncodeTiled leaves in a map's 128 bytes. */
#ifndef SIM_TENSOR_MAP_H
#define SIM_TENSOR_MAP_H

enum { SIM_TENSOR_MAP_MAGIC = 0x544d4150 };

typedef struct sim_tensor_map {
    const unsigned char *address;
    unsigned long long shape[5];
    unsigned long long strides[5]; /* bytes; the first is the size of an element */
    unsigned short box[5];
    unsigned char steps[5];
    unsigned char rank, element_bytes, swizzle_bytes;
    unsigned magic;
} sim_tensor_map;

#endif
