/* The workloads of `native.rs` as loops for clang to vectorise, with no range checks and no workgroups.
   It takes a workload's name, reads `values`, writes `expected`, and prints its best time in seconds. */

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { WORDS = 1 << 20, RUNS = 10, WORKGROUP = 128, SUBGROUP = 8 };

typedef float floats __attribute__((ext_vector_type(SUBGROUP)));
typedef int32_t ints __attribute__((ext_vector_type(16)));

_Alignas(64) float values[WORDS], results[WORDS];

static void blur(void) {
    for (int half = 0; half < WORDS; half += 0x80000)
        for (int id = 0; id < 0x80000; id++) {
            float sum = 0;
            for (int n = 0; n < 9; n++) sum += values[id + n];
            results[half + id] = sum / 9;
        }
}

static void lookup(void) {
#pragma clang loop vectorize(enable)
    for (int id = 0; id < WORDS; id++) {
        int32_t at = id;
        for (int n = 0; n < 4; n++) memcpy(&at, &values[at], sizeof at), at &= 0xffff;
        results[id] = at;
    }
}

static void waves(void) {
    for (int id = 0; id < WORDS; id++) results[id] = sinf(9 * values[id]) * expf(-values[id]) + powf(values[id], 2.2f);
}

/* Clang vectorises no outer loop, so this one and the scan have vector types. */
static void collatz(void) {
    for (int id = 0; id < WORDS; id += 16) {
        ints n = (ints){1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16} + (id & 255), turns = 0;
        for (ints goes_on; __builtin_reduce_or(goes_on = n > 1); turns -= goes_on)
            n = goes_on & ((((n & 1) == 0) & n >> 1) | (((n & 1) != 0) & (3 * n + 1)));
        for (int lane = 0; lane < 16; lane++) results[id + lane] = turns[lane];
    }
}

static void tree_sum(void) {
    for (int first = 0; first < WORDS; first += WORKGROUP) {
        float sum = 0;
        for (int own = 0; own < WORKGROUP; own++) sum += values[first + own];
        for (int own = 0; own < WORKGROUP; own++) results[first + own] = sum;
    }
}

static void subgroup_scan(void) {
    for (int id = 0; id < WORDS; id += SUBGROUP) {
        floats sum, zero = 0;
        memcpy(&sum, &values[id], sizeof sum);
        sum += __builtin_shufflevector(sum, zero, 8, 0, 1, 2, 3, 4, 5, 6);
        sum += __builtin_shufflevector(sum, zero, 8, 8, 0, 1, 2, 3, 4, 5);
        sum += __builtin_shufflevector(sum, zero, 8, 8, 8, 8, 0, 1, 2, 3);
        memcpy(&results[id], &sum, sizeof sum);
    }
}

static const struct {
    const char *name;
    void (*run)(void);
} WORKLOADS[] = {
    {"blur", blur},       {"lookup", lookup},     {"waves", waves},
    {"collatz", collatz}, {"tree sum", tree_sum}, {"subgroup scan", subgroup_scan},
};

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

int main(int count, char **arguments) {
    if (count != 2 || fread(values, sizeof values, 1, fopen("values", "rb")) != 1) return 1;
    int chosen = 0;
    while (strcmp(WORKLOADS[chosen].name, arguments[1]) != 0) chosen++;
    double best = 1e9;
    for (int run = 0; run < RUNS; run++) {
        double start = now();
        WORKLOADS[chosen].run();
        best = fmin(best, now() - start);
    }
    printf("%.9f", best);
    return fwrite(results, sizeof results, 1, fopen("expected", "wb")) != 1;
}
