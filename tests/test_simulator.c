/* The simulator itself: each mistake that it exists to catch, beside the same kernel put right.
 * This runs under the stand-ins. */
#include "base/text.h"
#include "support/bare_gpu.h"
#include "support/testing.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { THREADS = 128, BLOCKS = 8, WORDS = THREADS * BLOCKS };

/* Each thread must store `t`, unless `wrong` is set. `in` holds 0, 1, 2 and so on. */
typedef struct mistake {
    const char *name, *body;
    const char *report; /* NULL where it shows as a wrong answer */
    aw_backend backend;
} mistake;

static const char frame[] = "KERNEL(128, 1) kernel(u32 *all, const u32 *in, int wrong) {\n"
                            "    u32 *shared = (u32 *)shared_memory(), t = thread_id();\n"
                            "    u32 &out = all[128 * block_x() + t];\n"
                            "    %s\n"
                            "}\n";

static mistake mistakes[] = {
    {"a missing barrier before a read",
     "shared[t ^ 64] = t ^ 64; if (!wrong) barrier(); out = shared[t];", NULL, AW_HIP},
    {"a missing barrier before a write",
     "shared[t] = t; barrier(); out = shared[t ^ 64] ^ 64; if (!wrong) barrier(); shared[t] = 0;",
     NULL, AW_CUDA},
    {"lanes taken to be in step",
     "shared[t ^ 1] = t ^ 1; if (!wrong) wave_barrier(); out = shared[t];", NULL, AW_CUDA},
    {"a 32 for the wave size", "out = shuffle(t, t % (wrong ? 32 : AW_WAVE_SIZE));", NULL, AW_HIP},
    {"dynamic shared memory taken for zero", "if (!wrong) shared[t] = 0; out = shared[t] += t;",
     NULL, AW_HIP},
    {"static shared memory kept between blocks",
     "__shared__ u32 kept[128]; if (!wrong || block_x() % 7 == 0) kept[t ^ 1] = t ^ 1;"
     "barrier(); out = kept[t];",
     NULL, AW_CUDA},
    {"an asynchronous copy read too soon",
     "ptx_cp_async_ca_4(shared + t, in + t, 4); ptx_cp_async_commit(); ptx_cp_async_wait(wrong);"
     "barrier(); out = shared[t];",
     NULL, AW_CUDA},
    {"a barrier that some threads skip", "if (!wrong || t < 96) barrier(); out = t;",
     "divergent barrier", AW_HIP},
    {"a wave that diverges", "if (wrong && t % 2) wave_barrier(); else shuffle(0, 0); out = t;",
     "diverged", AW_CUDA},
    {"a matrix instruction with lanes missing",
     "float d[4] = {}; u32 a[2] = {}; out = t; if (wrong && t > 100) return;"
     "amdgcn_mfma_16x16x16_f16(d, a, a);",
     "needs all 64 lanes", AW_HIP},
    {"a misaligned vector",
     "chunk c = *(const chunk *)(in + t / 4 * 4 + wrong); out = c.word[t % 4];", "misaligned",
     AW_HIP},
    {"an index outside its array", "u32 own[2] = {t, t}; out = own[t % 2 + wrong];",
     "index 2 is outside its array\n", AW_CUDA},
    {"a write past shared memory", "shared[t + wrong] = 0; out = t;", "wrote outside", AW_CUDA},
};

static char report[1024];

/* Launches with the simulator's report caught. */
static aw_status launch(const bare_gpu *gpu, void *function, uint32_t threads, void **parameters) {
    const aw_launch_shape shape = {{BLOCKS, 1, 1}, threads, THREADS * sizeof(uint32_t)};
    FILE *caught = tmpfile();
    int saved = dup(STDERR_FILENO);
    dup2(fileno(caught), STDERR_FILENO);
    aw_status status = ON(gpu, launch, NULL, function, &shape, parameters);
    dup2(saved, STDERR_FILENO);
    close(saved);
    rewind(caught);
    report[fread(report, 1, sizeof report - 1, caught)] = '\0';
    fclose(caught);
    return status;
}

static bool gives_right_answer(const bare_gpu *gpu, void *function, uint32_t threads, int wrong) {
    uint32_t words[WORDS];
    void *out = NULL, *in = NULL;
    for (uint32_t i = 0; i < WORDS; i++)
        words[i] = i;
    assert_ok(ON(gpu, allocate, sizeof words, &out));
    assert_ok(ON(gpu, allocate, sizeof words, &in));
    assert_ok(ON(gpu, copy, NULL, in, words, sizeof words));
    bool right = launch(gpu, function, threads, (void *[]){&out, &in, &wrong}) == AW_OK;
    assert_ok(ON(gpu, copy, NULL, words, out, sizeof words));
    assert_ok(ON(gpu, release, out));
    assert_ok(ON(gpu, release, in));
    for (uint32_t i = 0; i < WORDS; i++)
        right = right && words[i] == i % THREADS;
    return right;
}

static void is_caught(void **state) {
    const mistake *m = *state;
    bare_gpu gpu;
    char source[1024] = "";
    void *module = NULL, *function = NULL;
    aw_append(source, sizeof source, frame, m->body);
    assert_ok(bare_gpu_start(m->backend, 0, &gpu));
    assert_ok(bare_gpu_load(&gpu, source, &module, &function));

    assert_false(gives_right_answer(&gpu, function, THREADS, 1));
    if (m->report ? !strstr(report, m->report) : *report)
        fail_msg("the report is \"%s\"", report);
    if (strstr(report, "misaligned"))
        assert_non_null(strstr(report, "test:4"));
    assert_true(gives_right_answer(&gpu, function, THREADS, 0));

    assert_false(gives_right_answer(&gpu, function, 2 * THREADS, 0));
    assert_non_null(strstr(report, "launch bound of 128"));
    assert_ok(ON(&gpu, module_unload, module));
}

int main(void) {
    struct CMUnitTest tests[AW_COUNT(mistakes)];
    for (int i = 0; i < AW_COUNT(mistakes); i++)
        tests[i] = (struct CMUnitTest){mistakes[i].name, is_caught, .initial_state = &mistakes[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
