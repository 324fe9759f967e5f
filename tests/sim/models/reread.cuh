/* The host has no scalar registers to spare. */
#define AW_TILE_REREAD_CUH
#define reread(address) (address)
#define rework(word) (word)
