#include "cuda.h"

#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static bool find_program(char path[PATH_MAX])
{
    char self[PATH_MAX] = "";
    const char *slash =
        readlink("/proc/self/exe", self, sizeof self - 1) > 0 ? strrchr(self, '/') : NULL;
    return slash &&
           snprintf(path, PATH_MAX, "%.*s/bench_cuda_pipeline", (int)(slash - self), self) <
               PATH_MAX &&
           access(path, X_OK) == 0;
}

/* Returns the program's output, or NULL if it did not start. */
static FILE *start(char **arguments, pid_t *child)
{
    int ends[2];
    if (pipe(ends) != 0)
        return NULL;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    bool started = posix_spawn(child, arguments[0], &actions, NULL, arguments, environ) == 0;
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    FILE *output = started ? fdopen(ends[0], "r") : NULL;
    if (!output)
        close(ends[0]);
    return output;
}

const char *cuda_time_stream(const workload *w, size_t turns, const size_t *job_bytes,
                             size_t job_sizes, double *seconds)
{
    char path[PATH_MAX];
    if (!find_program(path))
        return "nvcc was not found at build time";
    char plan[256];
    size_t length = (size_t)snprintf(plan, sizeof plan, "%zu %u %zu", w->scale.stream_bytes,
                                     w->scale.rounds, turns);
    for (size_t i = 0; i < job_sizes && length < sizeof plan; i++)
        length += (size_t)snprintf(plan + length, sizeof plan - length, " %zu", job_bytes[i]);

    pid_t child;
    FILE *output = start((char *[]){path, (char *)w->b.record.name, plan, NULL}, &child);
    if (!output)
        return "bench_cuda_pipeline did not start";
    size_t expected = turns * job_sizes * CUDA_LAYOUTS;
    size_t count = 0;
    char line[64];
    while (count < expected && fgets(line, sizeof line, output))
        seconds[count++] = strtod(line, NULL);
    int status = -1;
    waitpid(child, &status, 0);
    fclose(output);

    int exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
    if (exit_status == CUDA_WRONG_DATA)
        wrong_data("CUDA");
    if (exit_status == CUDA_UNAVAILABLE)
        return "CUDA cannot use this device";
    return exit_status == 0 && count == expected ? NULL : "bench_cuda_pipeline failed";
}
