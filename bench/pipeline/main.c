/* The pipeline against other ways of running the same jobs, as Markdown tables with each target
 * beside its figure. A missed target is reported, and is no failure. */
#include <stdio.h>
#include <string.h>

#include "workload.h"

static const struct {
    const char *name;
    void (*run)(workload *);
} sections[] = {
    {"stream", bench_stream},
    {"threads", bench_threads},
    {"frames", bench_frames},
    {"endurance", bench_endurance},
};

/* The rounds are meant to take an H100 about 11 ms a GiB: half of what its link needs. */
static const workload_scale full = {.stream_bytes = GIB,
                                    .rounds = 640,
                                    .frame_width = 3840,
                                    .frame_height = 2160,
                                    .frames = 300,
                                    .small_jobs = 1000000};

static const workload_scale small = {.stream_bytes = 32 * MIB,
                                     .rounds = 2,
                                     .frame_width = 640,
                                     .frame_height = 360,
                                     .frames = 30,
                                     .small_jobs = 10000};

/* The section's bit, or 0 if there is none of that name. */
static unsigned section_bit(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        if (strcmp(name, sections[i].name) == 0)
            return 1U << i;
    return 0;
}

int main(int argc, char **argv)
{
    const char *device = "0";
    bool scaled_down = false;
    unsigned chosen = 0;
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--device") == 0 && i + 1 < argc) {
            device = argv[++i];
        } else if (strcmp(argv[i], "--small") == 0) {
            scaled_down = true;
        } else if (section_bit(argv[i])) {
            chosen |= section_bit(argv[i]);
        } else {
            fprintf(stderr, "usage: bench_pipeline [--device N|TEXT] [--small] [stream] [threads] "
                            "[frames] [endurance]\n");
            return 2;
        }
    }
    workload w;
    workload_open(&w, device);
    /* A CPU would need hours for the full work. */
    scaled_down |= w.b.record.type == DEVICE_CPU;
    w.scale = scaled_down ? small : full;
    setvbuf(stdout, NULL, _IOLBF, 0);
    printf("Device: %s. clferry %s.%s\n", w.b.record.name, clf_version(),
           scaled_down ? " Scaled down: the targets are set for the full size on a GPU." : "");
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        if (!chosen || chosen & 1U << i) {
            printf("\n");
            sections[i].run(&w);
        }
    printf("\nTargets missed: %u.\n", bench_misses());
    workload_close(&w);
    return 0;
}
