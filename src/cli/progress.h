/* A progress bar on stderr, drawn only if that is a terminal. */
#ifndef CLFERRY_CLI_PROGRESS_H
#define CLFERRY_CLI_PROGRESS_H

#include <stddef.h>

void progress_show(size_t done, size_t total, const char *activity);
void progress_erase(void);

#endif
