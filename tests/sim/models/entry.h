/* Follows a kernel's source, and describes the kernel to the engine. */
#ifndef SIM_ENTRY_H
#define SIM_ENTRY_H

extern "C" {
extern unsigned char sim_static_shared[], sim_static_shared_end[];
extern const char *const __start___patchable_function_entries[] __attribute__((weak));
extern const char *const __stop___patchable_function_entries[] __attribute__((weak));
}

namespace sim {

inline void nothing() {}

template <class, int... Index> struct indices {};

template <auto Kernel> struct entry;

template <class... Parameter, void (*Kernel)(Parameter...)> struct entry<Kernel> {
    static constexpr sim_size bytes[] = {sizeof(Parameter)..., 0};

    template <int... Index> static void call(void *const *parameters, indices<int, Index...>) {
        Kernel(*(Parameter *)parameters[Index]...);
    }

    static void run(void *const *parameters) {
        call(parameters, __make_integer_seq<indices, int, sizeof...(Parameter)>());
    }

    /* The padding is nops, from an address that the compiler lists up to the function. */
    static int launch_bound() {
        for (auto start = __start___patchable_function_entries;
             start != __stop___patchable_function_entries; start++) {
            const char *end = *start;
            while (*end == '\x90')
                end++;
            if (end == (const char *)Kernel)
                return (int)(end - *start);
        }
        return 0;
    }

    static constexpr sim_kernel description = {
        run, sizeof...(Parameter), bytes, launch_bound, sim_static_shared, sim_static_shared_end};
};

} // namespace sim

#define SIM_EXPORT(kernel)                                                                         \
    extern "C" __attribute__((visibility("default"))) const sim_kernel sim_entry =                 \
        sim::entry<kernel>::description;

#endif
