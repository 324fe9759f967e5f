/* How long a process waits for its first convolution, with the device already started, and how long
 * it then takes to plan the same layer at sizes that it has not seen.
 *
 *     bench_first_run 'convfp16 -n 1 -c 512 -H 128 -W 128 -k 512 -p 1 -q 1 -F 1'
 */
#include <anywave/anywave.h>

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { SIZES = 500, SMALLEST = 24 };

static void check(aw_status status) {
    if (status == AW_OK)
        return;
    fprintf(stderr, "first_run: %s\n", aw_last_error());
    exit(1);
}

static double microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec * 1e-3;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Whatever is compiled goes into the user database. */
static long long kernels_compiled(void) {
    aw_db_info user = {.size = sizeof user};
    check(aw_db_describe(AW_SOURCE_USER_DB, &user));
    return user.kernels;
}

static double first_convolution(aw_device *device, const aw_problem *problem) {
    aw_problem_info info = {.size = sizeof info};
    aw_candidate choice = {.size = sizeof choice};
    void *operands[AW_CONV_OPERANDS], *workspace = NULL;
    aw_stream *stream = NULL;
    aw_plan *plan = NULL;
    check(aw_problem_describe(problem, &info));
    check(aw_stream_create(device, &stream));
    for (int i = 0; i < AW_CONV_OPERANDS; i++) { /* each as large as all of them together */
        check(aw_malloc(device, (size_t)info.bytes, &operands[i]));
        check(aw_fill(stream, operands[i], 0, (size_t)info.bytes));
    }
    check(aw_stream_synchronize(stream));

    double start = microseconds();
    check(aw_plan_create(device, problem, NULL, &plan));
    check(aw_plan_describe(plan, &choice));
    check(aw_malloc(device, choice.workspace, &workspace));
    check(aw_plan_run(plan, stream, (const void *const *)operands, AW_CONV_OPERANDS, workspace,
                      choice.workspace));
    check(aw_stream_synchronize(stream));
    double elapsed = microseconds() - start;

    for (int i = 0; i < AW_CONV_OPERANDS; i++)
        check(aw_free(device, operands[i]));
    check(aw_free(device, workspace));
    check(aw_plan_destroy(plan));
    check(aw_stream_destroy(stream));
    return elapsed;
}

static double plan_at(aw_device *device, const char *layer, int height, int width) {
    char text[AW_LINE_TEXT];
    aw_line line = {.size = sizeof line};
    aw_plan *plan = NULL;
    snprintf(text, sizeof text, "%s -H %d -W %d", layer, height, width);
    check(aw_line_parse(text, &line));
    double start = microseconds();
    check(aw_plan_create(device, line.problems[0], NULL, &plan));
    double elapsed = microseconds() - start;
    check(aw_plan_destroy(plan));
    check(aw_line_clear(&line));
    return elapsed;
}

int main(int argc, char **argv) {
    aw_device *device = NULL;
    aw_line line = {.size = sizeof line};
    if (argc != 2) {
        fputs("usage: bench_first_run 'LINE'\n", stderr);
        return 2;
    }
    check(aw_line_parse(argv[1], &line));
    check(aw_device_open(NULL, &device));
    double first = first_convolution(device, line.problems[0]), times[SIZES];
    check(aw_line_clear(&line));

    long long compiled = kernels_compiled();
    for (int i = 0; i < SIZES; i++) /* all different, odd and even, up to about 280 by 280 */
        times[i] = plan_at(device, argv[1], SMALLEST + i * 37 % 251, SMALLEST + i * 101 % 257);
    qsort(times, SIZES, sizeof *times, ascending);
    printf("first convolution %.1f ms; unseen size: median %.1f us, 99%% %.1f us, worst %.1f us, "
           "%lld kernels compiled\n",
           first / 1e3, times[SIZES / 2], times[SIZES * 99 / 100], times[SIZES - 1],
           kernels_compiled() - compiled);
    return 0;
}
