/* How many calls were handled, and how many went back to PyTorch for each reason. */
#ifndef AW_TORCH_TALLY_H
#define AW_TORCH_TALLY_H

#include <stdatomic.h>
#include <stdint.h>

typedef struct tally {
    const char *_Atomic name; /* the operator's; set last */
    char reason[200];         /* empty for handled calls */
    _Atomic int64_t calls;
} tally;

/* Never fails: once the table is full, new reasons share one tally for each operator. */
tally *tally_for(const char *name, const char *reason);

/* NULL past the last one. Racing threads may have made two for one reason. */
tally *tally_at(int32_t index);

#endif
