/* Calls an object file as a Windows program does, and checks the convention and the unwind tables. */

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <windows.h>

#include "caller.comp.h"

/* These stay in registers that a callee has to preserve. */
register long long kept_in_rsi __asm__("rsi");
register long long kept_in_rdi __asm__("rdi");

static int frames_walked;
static double from_xmm15;

/* Unwinds out of this function and the shader's, as an exception would. */
static void walk_the_stack(void *unused, uint32_t format, const uint64_t *words) {
    (void)unused, (void)format, (void)words;
    CONTEXT context;
    RtlCaptureContext(&context);
    for (; frames_walked < 2; frames_walked++) {
        DWORD64 base, frame;
        void *data;
        PRUNTIME_FUNCTION entry = RtlLookupFunctionEntry(context.Rip, &base, NULL);
        assert(entry);
        RtlVirtualUnwind(UNW_FLAG_NHANDLER, base, context.Rip, entry, &context, &data, &frame, NULL);
    }
    assert(context.Rsi == 11 && context.Rdi == 12);
    memcpy(&from_xmm15, &context.Xmm15, sizeof from_xmm15);
}

int main(void) {
    float values[64];
    for (int i = 0; i < 64; i++) values[i] = i + 1;
    caller_comp_bindings bindings = {.Data = {(void *)values, sizeof values}, .printer = {walk_the_stack, NULL}};
    register double kept_in_xmm15 __asm__("xmm15") = 13.5;
    kept_in_rsi = 11, kept_in_rdi = 12;
    __asm__ volatile("" : "+x"(kept_in_xmm15));
    int status = caller_comp_dispatch(&bindings, (uint32_t[]){1, 1, 1}, 0, 1);
    __asm__ volatile("" : "+x"(kept_in_xmm15));
    assert(status == 0 && kept_in_rsi == 11 && kept_in_rdi == 12 && kept_in_xmm15 == 13.5);
    assert(frames_walked == 2 && from_xmm15 == 13.5);
    for (int i = 0; i < 64; i++) {
        double x = i + 1, expected = 4 * (x + 3) * (10 * x + 20) + atan(1);
        assert(fabs(values[i] - expected) < 1e-5 * expected);
    }
    puts("the convention and the unwind tables hold");
}
