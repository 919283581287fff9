/* The library's copies against the driver's, as Markdown tables with each target beside its figure.
 * A missed target is reported, and is no failure. */
#include <stdio.h>
#include <string.h>

#include "bench.h"
#include "core/units.h"

static const struct {
    const char *name;
    void (*run)(bench *);
    bool needs_link;
} sections[] = {
    {"steady", bench_steady, true},
    {"sweep", bench_sweep, false},
    {"fresh", bench_fresh, false},
    {"costs", bench_costs, false},
};

enum { CHILD_ARGUMENTS = 7 };

/* A bit for each section that is named, or -1 if a name is unknown. */
static int chosen_sections(char **names)
{
    int chosen = *names ? 0 : (1 << COUNT_OF(sections)) - 1;
    for (; *names; names++) {
        size_t i = 0;
        while (i < COUNT_OF(sections) && strcmp(*names, sections[i].name) != 0)
            i++;
        if (i == COUNT_OF(sections))
            return -1;
        chosen |= 1 << i;
    }
    return chosen;
}

int main(int argc, char **argv)
{
    if (argc == CHILD_ARGUMENTS && strcmp(argv[1], "--child") == 0)
        return bench_fresh_child(argv + 2);
    bool has_device = argc > 2 && strcmp(argv[1], "--device") == 0;
    int chosen = chosen_sections(argv + (has_device ? 3 : 1));
    if (chosen < 0) {
        fprintf(stderr, "usage: bench_copy [--device N|TEXT] [steady] [sweep] [fresh] [costs]\n");
        return 2;
    }
    bench b;
    bench_open(&b, has_device ? argv[2] : "0");
    setvbuf(stdout, NULL, _IOLBF, 0);
    printf("Device: %s. clferry %s. Rates in GB/s.\n", b.record.name, clf_version());
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        if (!(chosen & 1 << i))
            continue;
        printf("\n");
        if (sections[i].needs_link && b.record.shares_host_memory)
            printf("Skipped \"%s\": this device shares the host's memory.\n", sections[i].name);
        else
            sections[i].run(&b);
    }
    printf("\nTargets missed: %u.\n", bench_misses());
    bench_close(&b);
    return 0;
}
