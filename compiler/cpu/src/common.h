#include <stddef.h>
#include <stdint.h>

#ifndef LANESCOPE_TYPES
#define LANESCOPE_TYPES
#ifdef __cplusplus
#define LANESCOPE_OFFSET(type, member, at) static_assert(offsetof(type, member) == at, #member)
#else
#define LANESCOPE_OFFSET(type, member, at) _Static_assert(offsetof(type, member) == at, #member)
#endif
/* A run-time array goes on to the end of its buffer. */
#if defined(__GNUC__)
#define LANESCOPE_ANY_LENGTH 0
#else
#define LANESCOPE_ANY_LENGTH 1
#endif

enum { LANESCOPE_NEAREST, LANESCOPE_LINEAR };
enum { LANESCOPE_REPEAT, LANESCOPE_MIRROR, LANESCOPE_CLAMP, LANESCOPE_BORDER };
typedef struct { uint32_t filter, wrap; } lanescope_sampler;

/* Texels with no padding, x fastest. An axis that is not used is 1 long, and a cube is six layers.
   `reserved` counts the levels, which follow each other, or the samples of each texel. 0 counts as 1. */
typedef struct {
    void *data;
    uint64_t bytes;
    uint32_t width, height, depth, reserved;
    lanescope_sampler sampler;
} lanescope_image;

typedef struct { uint32_t global_offset[3], dimensions; } lanescope_launch;

/* The words are the workgroup, the barriers passed, the invocation, and the bits of each component. */
typedef struct {
    void (*print)(void *context, uint32_t format, const uint64_t *words);
    void *context;
} lanescope_printer;
#endif

#ifdef __cplusplus
extern "C" {
#endif
