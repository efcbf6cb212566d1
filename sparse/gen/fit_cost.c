/* Fits the constants of the Hopper cost model to races of plain matmuls on an H100 SXM.
 * usage: fit-cost sparse/src/nvidia/hopper/cost.c < races.json */
#include "nvidia/hopper/cost.c" /* NOLINT(bugprone-suspicious-include): to vary its constants */

#include "gpu/choice.h"

#include <cjson/cJSON.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CONSTANTS = sizeof model / sizeof(double), MAX_RUNS = 1 << 16 };

static const lacuna_device_info h100 = {
    .kind = LACUNA_CUDA,
    .generation = 90,
    .processors = 132,
    .shared_bytes = 227 << 10,
    .cache_bytes = 50 << 20,
    .clock_hz = 1.98e9,
    .bytes_per_second = 3.352e12,
};

/* A race is the consecutive runs of one problem. */
static struct run {
    struct kernel_key key;
    struct problem problem;
    bool starts_race;
    double log_time, log_prediction;
} runs[MAX_RUNS];
static int run_count;

static double number(const cJSON *line, const char *key)
{
    return cJSON_GetNumberValue(cJSON_GetObjectItem(line, key));
}

static const char *text(const cJSON *line, const char *key)
{
    const char *value = cJSON_GetStringValue(cJSON_GetObjectItem(line, key));
    return value ? value : "";
}

/* False for a failed run, or one of another family or with a repack. */
static bool read_run(const cJSON *line, struct run *run)
{
    if (!(number(line, "us") > 0))
        return false;
    lacuna_type in = lacuna_type_from_name(text(line, "type"));
    lacuna_type out = lacuna_type_from_name(text(line, "out"));
    bool column_major = !strcmp(text(line, "d_order"), "column");
    int64_t f = number(line, "m"), k = number(line, "k"), n = number(line, "n");
    struct problem problem = {
        .f = f,
        .n = n,
        .k = k,
        .batches = 1,
        .s = {.type = in, .extent = {f, k, 1}},
        .x = {.type = in, .column_major = true, .ld = k},
        .d = {.type = out, .column_major = column_major, .ld = column_major ? f : n},
        .epilogue.alpha = 1,
        .kernel = text(line, "kernel"),
    };
    struct candidate named; /* with no workspace, a repack is refused */
    if (lacuna_gpu_rank(&h100, &problem, &named, 1, &(size_t){0}) != LACUNA_OK ||
        named.family != &lacuna_hopper_family)
        return false;
    problem.kernel = NULL; /* the line owns it */
    run->problem = problem;
    run->key = named.key;
    run->log_time = log(number(line, "us") * 1e-6);
    return true;
}

static void read_runs(void)
{
    char line[4096];
    bool starts_race = true;
    while (fgets(line, sizeof line, stdin)) {
        cJSON *json = cJSON_Parse(line);
        if (!json)
            errx(1, "this line is not JSON: %s", line);
        if (run_count == MAX_RUNS)
            errx(1, "there are more than %d runs", MAX_RUNS);
        starts_race |= number(json, "rank") == 0;
        if (read_run(json, &runs[run_count])) {
            runs[run_count++].starts_race = starts_race;
            starts_race = false;
        }
        cJSON_Delete(json);
    }
    if (!run_count)
        errx(1, "stdin has no Hopper runs from `lacuna bench --choices C --json`");
}

struct score {
    double loss, mean_regret, worst_regret;
};

/* Of the fast kernels' times. What they have in common changes no choice, and counts less. */
static double prediction_error(const struct run *first, const struct run *end, double best)
{
    double weights = 0, sum = 0, squares = 0;
    for (const struct run *r = first; r < end; r++) {
        double weight = exp(5 * (best - r->log_time)), error = r->log_prediction - r->log_time;
        weights += weight;
        sum += weight * error;
        squares += weight * error * error;
    }
    double common = sum / weights;
    return 25 * (squares / weights - common * common) + 0.15 * hypot(common, 0.01);
}

/* Each kernel is picked with a chance that falls by e for each `softness` of predicted time, so
 * that the loss is smooth. Bad picks count extra. */
static struct score score_race(const struct run *first, const struct run *end, double softness)
{
    const struct run *chosen = first;
    double best = first->log_time;
    for (const struct run *r = first; r < end; r++) {
        chosen = r->log_prediction < chosen->log_prediction ? r : chosen;
        best = fmin(best, r->log_time);
    }
    double chances = 0, penalty = 0;
    for (const struct run *r = first; r < end; r++) {
        double chance = exp((chosen->log_prediction - r->log_prediction) / softness);
        double regret = r->log_time - best;
        chances += chance;
        penalty += chance * (regret + 8 * fmax(regret - 0.05, 0));
    }
    double regret = expm1(chosen->log_time - best);
    return (struct score){penalty / chances + prediction_error(first, end, best), regret, regret};
}

static struct score score(const double constants[CONSTANTS], double softness)
{
    memcpy(&model, constants, sizeof model);
    for (struct run *r = runs; r < runs + run_count; r++)
        r->log_prediction =
            log(lacuna_hopper_seconds(&h100, &r->key, &r->problem, &(lacuna_bound){0}));

    struct score total = {0};
    int races = 0;
    for (int first = 0, end = 1; first < run_count; first = end++, races++) {
        while (end < run_count && !runs[end].starts_race)
            end++;
        struct score race = score_race(runs + first, runs + end, softness);
        total.loss += race.loss;
        total.mean_regret += race.mean_regret;
        total.worst_regret = fmax(total.worst_regret, race.worst_regret);
    }
    total.loss /= races;
    total.mean_regret /= races;
    return total;
}

/* A weak pull towards `start` holds the constants that the races say nothing about. */
static double loss(const double *constants, const double *start, double softness)
{
    double drift = 0;
    for (int i = 0; i < CONSTANTS; i++)
        drift += pow(log(constants[i] / start[i]), 2);
    return score(constants, softness).loss + 2e-5 * drift;
}

/* One constant at a time, by ever smaller factors. */
static void descend(double *constants, const double *start, double softness)
{
    double least = loss(constants, start, softness);
    for (int sweep = 0; sweep < 24; sweep++) {
        double factor = 1 + 0.16 / (1 << sweep / 6);
        for (int move = 0; move < 2 * CONSTANTS; move++) {
            double *constant = &constants[move / 2], before = *constant;
            *constant *= move % 2 ? factor : 1 / factor;
            double trial = loss(constants, start, softness);
            if (trial < least)
                least = trial;
            else
                *constant = before;
        }
    }
}

static void report(const char *when, const double *constants)
{
    struct score s = score(constants, 1);
    printf("/* %s, the choice loses %.1f%% in the mean and %.1f%% at worst. */\n", when,
           100 * s.mean_regret, 100 * s.worst_regret);
}

int main(int argc, char **argv)
{
    if (argc != 2)
        errx(2, "usage: fit-cost sparse/src/nvidia/hopper/cost.c < races.json");
    FILE *source = fopen(argv[1], "r");
    if (!source)
        err(1, "%s", argv[1]);
    read_runs();

    double start[CONSTANTS], constants[CONSTANTS];
    memcpy(start, &model, sizeof model);
    memcpy(constants, &model, sizeof model);
    report("Before", constants);
    descend(constants, start, 0.025);
    descend(constants, start, 0.015);
    report("After", constants);

    /* The source's first designators name the constants, in order. */
    char line[256], name[64];
    for (int i = 0; i < CONSTANTS && fgets(line, sizeof line, source);)
        if (sscanf(line, " .%63[a-z0-9_]", name) == 1)
            printf("    .%s = %.4g,\n", name, constants[i++]);
    fclose(source);
    return 0;
}
