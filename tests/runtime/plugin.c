/* A library whose kernel "plugin.N" adds N more than it is asked to. N is PLUGIN. Every plugin also
 * gives the name "plugin.any", and plugin 1000 has that many kernels. */
#include "add.h"

static void add_on_cpu(const void *arguments, const aw_cpu_block *block) {
    add_block(arguments, block, PLUGIN);
}

#define KERNEL(name) AW_KERNEL(name, add_arguments, .cpu = add_on_cpu, .entry = "add"),
#define NUMBERED(number) KERNEL("plugin." ADD_TEXT(number))

/* clang-format off */
#define TEN(X, name)                                                                               \
    X(name "0") X(name "1") X(name "2") X(name "3") X(name "4")                                    \
    X(name "5") X(name "6") X(name "7") X(name "8") X(name "9")
#define HUNDRED(name)                                                                              \
    TEN(KERNEL, name "0") TEN(KERNEL, name "1") TEN(KERNEL, name "2") TEN(KERNEL, name "3")        \
    TEN(KERNEL, name "4") TEN(KERNEL, name "5") TEN(KERNEL, name "6") TEN(KERNEL, name "7")        \
    TEN(KERNEL, name "8") TEN(KERNEL, name "9")

static const aw_kernel_desc kernels[] = {
#if PLUGIN == 1000
    HUNDRED("many.0") HUNDRED("many.1") HUNDRED("many.2") HUNDRED("many.3") HUNDRED("many.4")
    HUNDRED("many.5") HUNDRED("many.6") HUNDRED("many.7") HUNDRED("many.8") HUNDRED("many.9")
#else
    NUMBERED(PLUGIN) KERNEL("plugin.any")
#endif
};
/* clang-format on */

AW_MODULE(plugin, kernels, .source = ADD_SOURCE(PLUGIN))
