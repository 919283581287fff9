#include "layer/boost/registry.h"

#include "core/os.h"

static registry *all;

/* Another thread may have been in the middle of a change, so the old entries are left alone. */
static void forget_parents_records(void)
{
    for (registry *r = all; r; r = r->next)
        *r = (registry){.lock = PTHREAD_MUTEX_INITIALIZER, .next = r->next};
}

void registry_init(registry *r)
{
    for (const registry *known = all; known; known = known->next)
        if (known == r)
            return;
    if (!all)
        clfi_on_fork(forget_parents_records);
    *r = (registry){.lock = PTHREAD_MUTEX_INITIALIZER, .next = all};
    all = r;
}

void registry_lock(registry *r)
{
    pthread_mutex_lock(&r->lock);
}

void registry_unlock(registry *r)
{
    pthread_mutex_unlock(&r->lock);
}

bool registry_add(registry *r, const void *start, size_t bytes, void *record)
{
    bool added = clfi_ranges_add(&r->entries, start, bytes, record) == CL_SUCCESS;
    r->count = r->entries.count;
    return added;
}

void *registry_find(const registry *r, const void *start, size_t bytes)
{
    const clfi_range *range = clfi_ranges_find(&r->entries, start, bytes);
    return range ? range->value : NULL;
}

void *registry_remove(registry *r, const void *start)
{
    clfi_range *range = clfi_ranges_find(&r->entries, start, 1);
    if (!range || range->start != (uintptr_t)start)
        return NULL;
    void *record = range->value;
    clfi_ranges_remove(&r->entries, range);
    r->count = r->entries.count;
    return record;
}

bool registry_put(registry *r, const void *start, size_t bytes, void *record)
{
    registry_lock(r);
    bool added = registry_add(r, start, bytes, record);
    registry_unlock(r);
    return added;
}

void *registry_get(registry *r, const void *start, size_t bytes)
{
    if (r->count == 0)
        return NULL;
    registry_lock(r);
    void *record = registry_find(r, start, bytes);
    registry_unlock(r);
    return record;
}

void *registry_take(registry *r, const void *start)
{
    if (r->count == 0)
        return NULL;
    registry_lock(r);
    void *record = registry_remove(r, start);
    registry_unlock(r);
    return record;
}
