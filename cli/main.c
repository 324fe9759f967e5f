/* The `anywave` command: its table of commands, and their help. */
#include "cli.h"

#include <signal.h>
#include <string.h>

typedef struct command {
    const char *name;
    cli_exit (*run)(cli_args *args);
    const char *synopsis, *summary, *details;
} command;

#define LINE_HELP                                                                                  \
    "The command picks the type: conv (f32), convfp16, convbfp16, convfp64 or convint8.\n"         \
    "The flags are MIOpenDriver's, each with one value; defaults are in brackets.\n"               \
    "  -n -c -k                batch [100], input channels [3], output channels [32]\n"            \
    "  -H -W, -y -x            image [32] and filter [3]\n"                                        \
    "  -p -q, -u -v, -l -j     padding [0], stride [1] and dilation [1]\n"                         \
    "  --spatial_dim 1|2|3     with 3: --in_d --fil_d --pad_d --conv_stride_d --dilation_d\n"      \
    "  -g                      groups [1]\n"                                                       \
    "  -m conv|trans           with trans, -Y -X are the output padding\n"                         \
    "  -I -f -O                layouts of x, w and y, such as NHWC [NCHW]\n"                       \
    "  -F                      1 forward, 2 data, 4 weight, 8 bias gradient, or a sum [0: all]\n"  \
    "  -b 1, -M 0              add a bias; allow TF32\n"                                           \
    "  -V 0, -i N, -s 1        do not check; time N runs; search for the best solver\n"            \
    "  -S NAME --config TEXT   force a solver, and one of its configurations\n"                    \
    "And ours, where A,B has a value for each axis:\n"                                             \
    "  --layout first|last  --dtype f32|f16|bf16|f64|int8  --flip 1  --alpha A  --beta B\n"        \
    "  --pad_high A,B  --pad_fill zero|reflect|replicate|circular  --residual 1\n"                 \
    "  --activation relu|leaky_relu|silu|gelu  --slope S  --bias_dtype f32  --dgrad_bias 1\n"      \
    "  --T_strides N,C,A,B  --T_align BYTES   where T is in, fil, out, bias or residual\n"

#define RUN_HELP                                                                                   \
    "  --packed                pack the weights ahead, outside the time\n"                         \
    "  --sweep                 try every configuration of every solver, or of -S NAME\n"           \
    "  --within F              of those, only the ones estimated within F times the best\n"        \
    "  --seed N                of the random data [0]\n"

#define VAE_HELP                                                                                   \
    "  --weights FILE          safetensors: AutoencoderKL, TAESD or TAEF2, or a checkpoint\n"      \
    "  --dtype f32|f16|bf16    [f32 on the CPU, f16 on a GPU]\n"                                   \
    "  --scale S, --shift T    for a sampler's latents; S may be sd15, sdxl, sd3 or flux\n"        \
    "  --circular x|y|xy       wrap around, so that the picture tiles\n"                           \
    "  --memory-limit SIZE     of the device, such as 1.5G; slower, but the same picture\n"        \
    "  --layers                list each layer's solver and time\n"

#define SEARCH_HELP                                                                                \
    "  -k K                    neighbours for each query [10]\n"                                   \
    "  --truth FILE            the true neighbours' ids: report the recall\n"                      \
    "  --metric l2|ip|cosine   [l2]\n"                                                             \
    "  --nprobe N              lists to scan for each query [the index's, at first 1]\n"           \
    "  --k-factor F            with RFlat, re-rank K times F candidates [the same]\n"              \
    "Vectors are .fvecs, .bvecs, .ivecs, .fbin, .f16bin, .ibin, .u8bin, .i8bin or .npy.\n"

static const command commands[] = {
    {"devices", cli_devices, "", "list the devices, and say why a driver was not found", ""},
    {"conv", cli_conv, "FLAGS", "run, check and time one convolution", LINE_HELP RUN_HELP},
    {"bench", cli_bench, "FILE [FLAGS]", "do so for each line of a list or a log",
     "FLAGS are added to every line, and override its own: --layout last, --dtype bf16, -V 1,\n"
     "-F 1, -S NAME or any other in `anywave conv --help`. FILE may be - for standard "
     "input.\n" RUN_HELP},
    {"explain", cli_explain, "LINE", "give every solver's verdict on one line",
     "LINE is a conv command, or a line of a log, in quotes or not.\n"},
    {"selftest", cli_selftest, "[-o REPORT] [FLAGS]",
     "check and time every solver here, and write a report",
     "  -o REPORT               [anywave-selftest.jsonl]\n"
     "  --seconds N             about how long to take [60]\n"
     "FLAGS are added to each of its problems, as in bench: -n 4 makes them smaller.\n"},
    {"tune", cli_tune, "FILE", "find and store the fastest solver for each line",
     "FILE is a list or a log. Flags of `anywave conv` are added to every line.\n"
     "  --again                 search even where a row is stored\n"
     "  --all                   print every candidate, not only the winner\n"},
    {"warm", cli_warm, "[FILE]", "compile kernels ahead of their first use",
     "Compiles fast mode's kernels for the lines of FILE, or with no FILE, for any problem.\n"
     "  --all                   also those that a search of FILE would try\n"
     "  --target A,B            architectures such as sm_90, which need no GPU; or `present`\n"
     "  -o FOLDER               into a database there, to serve as ANYWAVE_SYSTEM_DB_PATH\n"},
    {"db", cli_db, "list|export|import|clean", "look after the tuning database",
     "  list                    each row's winner, in the user and the system database\n"
     "  export FILE             merge the user database into FILE\n"
     "  import FILE             merge FILE into the user database\n"
     "  clean                   empty the user database\n"
     "  --rows, --kernels       export, import or clean only those\n"},
    {"config", cli_config, "[set NAME VALUE]", "show each setting, and where its value came from",
     "  NAME                    show one setting\n"
     "  set NAME VALUE          write it to the settings file\n"
     "  unset NAME              remove it from there\n"},
    {"log", cli_log, "FILE [FILE]", "tabulate a log's problems, or compare two logs",
     "A log is ours (ANYWAVE_LOG=info or trace) or MIOpen's (MIOPEN_ENABLE_LOGGING_CMD=1).\n"
     "  --time                  measure each logged choice here, in place of its logged time\n"},
    {"kernels", cli_kernels, "--target ARCH -o DIR", "build every kernel for a GPU, without one",
     "  --list-targets          the known architectures\n"
     "  --only A,B              only these kernels, or these solvers' kernels\n"
     "  --source                write each whole source file in place of its code object\n"},
    {"decode", cli_decode, "--latent FILE -o OUT.png", "turn latents into pictures, with --weights",
     "FILE is .latent, .safetensors or .npy. A batch goes to OUT-0.png, OUT-1.png...\n" VAE_HELP},
    {"encode", cli_encode, "--image PNG... -o OUT", "turn pictures into latents, with --weights",
     "OUT is .latent, .safetensors or .npy. Several pictures of one size make a batch.\n" VAE_HELP},
    {"knn", cli_knn, "--query Q -k K -o IDS", "find nearest neighbours in a --base or an --index",
     "  --base FILE             vectors to search exactly\n"
     "  --index FILE            or a Faiss file: Flat, IVF-Flat or IVF-PQ\n"
     "  -o IDS                  .ivecs, .ibin or .npy\n"
     "  --distances FILE        .fvecs, .fbin or .npy\n" SEARCH_HELP},
    {"index", cli_index, "build|info", "build a Faiss index file, or describe one",
     "  build --base FILE -o INDEX\n"
     "  info INDEX\n"
     "  --type TEXT             such as IVF1024,Flat or IVF1024,PQ32,RFlat [Flat]\n"
     "  --train FILE, --seed N  the vectors to train on [the base]; k-means' start [0]\n"
     "  --query FILE            search the new index, and report\n" SEARCH_HELP},
    {NULL},
};

static const char common_help[] =
    "  --device cpu|cuda:N|hip:N   where to run [the best present]\n"
    "  --json                      one object a line on standard output\n"
    "Exit status: 0 done, 1 failed, 2 bad usage or input.\n";

static void print_commands(FILE *file) {
    fputs("usage: anywave COMMAND [ARGUMENTS] [--device DEVICE] [--json] [--help]\n\n", file);
    for (const command *each = commands; each->name; each++)
        fprintf(file, "  %-9s%-27s%s\n", each->name, each->synopsis, each->summary);
    fprintf(file, "\n%s", common_help);
}

static bool has_word(const cli_args *args, const char *part) {
    for (int i = 0; i < args->count; i++)
        if (strstr(args->words[i], part))
            return true;
    return false;
}

/* convfp16 and its kin, another operator's line, or a line of a log with its prefix. */
static bool is_problem_line(const cli_args *args) {
    static const char *const operators[] = {"elementwise", "group_norm", "matmul", "softmax",
                                            "attention",   "topk",       "kmeans", "activate",
                                            "pooling",     "batch_norm", NULL};
    for (const char *const *name = operators; *name; name++)
        if (!strcmp(args->command, *name))
            return true;
    if (!strcmp(args->command, "knn")) /* which is also the command that searches files */
        return has_word(args, "--queries") && has_word(args, "--ids");
    for (const command *each = commands; each->name; each++)
        if (!strcmp(each->name, args->command))
            return false;
    return !strncmp(args->command, "conv", 4) || strstr(args->command, "MIOpenDriver") ||
           has_word(args, "MIOpenDriver");
}

static const command *find_command(const cli_args *args) {
    const char *name = is_problem_line(args) ? "conv" : args->command;
    for (const command *each = commands; each->name; each++)
        if (!strcmp(each->name, name))
            return each;
    return NULL;
}

static cli_exit dispatch(cli_args *args) {
    bool help =
        cli_take_switch(args, "--help") + cli_take_switch(args, "-h") + cli_take_switch(args, "-?");
    if (cli_take_switch(args, "--version"))
        return printf("anywave %s\n", aw_version()) > 0 ? CLI_DONE : CLI_FAILED;
    args->json = cli_take_switch(args, "--json");
    CLI_TRY(cli_take_value(args, "--device", &args->device));
    if (args->count && !strcmp(args->words[0], "help"))
        help = cli_take_switch(args, "help");
    if (!args->count) {
        print_commands(help ? stdout : stderr);
        return help ? CLI_DONE : CLI_BAD_INPUT;
    }
    args->command = *args->words++;
    args->count--;
    const command *found = find_command(args);
    if (!found)
        return cli_fail(CLI_BAD_INPUT, "there is no command \"%s\"; see `anywave --help`",
                        args->command);
    if (!help)
        return found->run(args);
    printf("usage: anywave %s %s\n  %s\n\n%s%s", found->name, found->synopsis, found->summary,
           found->details, common_help);
    return CLI_DONE;
}

static void print_log(void *context, aw_log_level level, const char *line) {
    (void)context;
    cli_progress_clear();
    if (level == AW_LOG_INFO || level == AW_LOG_TRACE) /* commands, to be pasted */
        fprintf(stderr, "%s\n", line);
    else
        fprintf(stderr, "anywave: %s: %s\n", aw_log_level_name(level), line);
}

int main(int argc, char **argv) {
    setvbuf(stdout, NULL, _IOLBF, 0); /* results survive a run that is cut short */
    signal(SIGXFSZ, SIG_IGN);         /* a file size limit is a full disk, not the end */
    aw_log_callback(print_log, NULL); /* without which warnings are not shown */
    cli_exit status = dispatch(&(cli_args){.words = argv + 1, .count = argc - 1});
    cli_progress_clear();
    if (fflush(stdout) != 0 || ferror(stdout))
        status = cli_fail(cli_worse(status, CLI_FAILED), "cannot write to standard output");
    return (int)status;
}
