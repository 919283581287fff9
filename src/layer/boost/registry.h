/* Records that boost keeps about the program's handles and addresses. No OpenCL call is made under
 * a registry's lock, since drivers call back into the program, and so into us. */
#ifndef CLFERRY_LAYER_BOOST_REGISTRY_H
#define CLFERRY_LAYER_BOOST_REGISTRY_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "core/ranges.h"

typedef struct registry {
    pthread_mutex_t lock;
    clfi_ranges entries;
    atomic_size_t count; /* so that the usual case, an empty registry, takes no lock */
    struct registry *next;
} registry;

/* Before any use; a second call does nothing. The child of a fork finds every registry empty. */
void registry_init(registry *r);

void registry_lock(registry *r);
void registry_unlock(registry *r);

/* These three need the lock. A handle is a range of one byte. */
bool registry_add(registry *r, const void *start, size_t bytes, void *record);
void *registry_find(const registry *r, const void *start, size_t bytes);
void *registry_remove(registry *r, const void *start);

/* The same, taking the lock. */
bool registry_put(registry *r, const void *start, size_t bytes, void *record);
void *registry_get(registry *r, const void *start, size_t bytes);
void *registry_take(registry *r, const void *start);

#endif
