/* Gathers a kernel's __shared__ variables, so that the engine can poison them. */
SECTIONS {
    .shared : ALIGN(1024) {
        sim_static_shared = .;
        *(.shared)
        sim_static_shared_end = .;
    }
} INSERT AFTER .data;
