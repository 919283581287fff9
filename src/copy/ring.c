#include "copy/ring.h"

/* Downloads need the longer way round: see clfi_slot.used. Uploads are best served from L3. */
static const size_t default_bytes[CLFI_DIRECTIONS] = {32 * MIB, 64 * MIB};

/* Includes the threads, the queues and undoing it all. Later slots are timed. */
#define FIRST_SLOT_COST ((int64_t)(3 * MILLISECOND))
/* After a failure, this much more must be saved before pinning is tried again. */
#define FAILURE_PENALTY ((int64_t)(50 * MILLISECOND))

/* Two slots give most of the gain. The rest must be earned several times over, so that a short
 * program keeps most of what it saves. */
enum { ESSENTIAL_SLOTS = 2, MARKUP = 3 };

void clfi_ring_init(clfi_ring *ring, clf_ferry *ferry, clfi_direction direction)
{
    size_t bytes = ferry->params.ring_bytes ? ferry->params.ring_bytes : default_bytes[direction];
    ring->ferry = ferry;
    ring->max_slots = (unsigned)(bytes / CLFI_SLOT_BYTES);
    ring->slot_cost_ns = FIRST_SLOT_COST;
    pthread_mutex_init(&ring->grow_lock, NULL);
    pthread_mutex_init(&ring->lock, NULL);
    TAILQ_INIT(&ring->free);
}

void clfi_ring_finish(clfi_ring *ring)
{
    for (unsigned i = 0; i < ring->slot_count; i++)
        clfi_unpin(ring->ferry, &ring->slots[i].pinned);
    pthread_mutex_destroy(&ring->grow_lock);
    pthread_mutex_destroy(&ring->lock);
}

static cl_int add_slot(clfi_ring *ring, int numa_node)
{
    uint64_t start = clfi_now_ns();
    clfi_slot *slot = &ring->slots[ring->slot_count];
    cl_int status = clfi_pin_own_pages(ring->ferry, CLFI_SLOT_BYTES, numa_node, &slot->pinned);
    ring->pinning_failed = status != CL_SUCCESS;
    if (status != CL_SUCCESS)
        return status;
    ring->slot_cost_ns = (int64_t)(clfi_now_ns() - start) * 5 / 4; /* unpinning adds a quarter */
    clfi_ring_return(ring, slot);
    ring->slot_count++;
    return CL_SUCCESS;
}

cl_int clfi_ring_grow(clfi_ring *ring, size_t bytes, int numa_node)
{
    size_t wanted = min_size(divide_up(bytes, CLFI_SLOT_BYTES), ring->max_slots);
    if (ring->slot_count >= wanted)
        return CL_SUCCESS;
    cl_int status = CL_SUCCESS;
    pthread_mutex_lock(&ring->grow_lock);
    while (status == CL_SUCCESS && ring->slot_count < wanted)
        status = add_slot(ring, numa_node);
    pthread_mutex_unlock(&ring->grow_lock);
    return status;
}

static int64_t next_slot_price(const clfi_ring *ring)
{
    return ring->slot_cost_ns * (ring->slot_count < ESSENTIAL_SLOTS ? 1 : MARKUP);
}

static bool can_pay(const clfi_ring *ring)
{
    return ring->slot_count < ring->max_slots && ring->savings_ns >= next_slot_price(ring);
}

bool clfi_ring_save(clfi_ring *ring, int64_t saving_ns)
{
    if (saving_ns > 0 && ring->slot_count < ring->max_slots)
        ring->savings_ns += saving_ns;
    return can_pay(ring);
}

void clfi_ring_spend_savings(clfi_ring *ring, int numa_node)
{
    if (pthread_mutex_trylock(&ring->grow_lock) != 0)
        return;
    while (can_pay(ring)) {
        ring->savings_ns -= next_slot_price(ring);
        if (add_slot(ring, numa_node) != CL_SUCCESS)
            ring->savings_ns = -FAILURE_PENALTY;
    }
    pthread_mutex_unlock(&ring->grow_lock);
}

clfi_slot *clfi_ring_take(clfi_ring *ring, unsigned held)
{
    if (held > 0 && held >= ring->slot_count / ring->copies)
        return NULL;
    pthread_mutex_lock(&ring->lock);
    clfi_slot *slot = TAILQ_FIRST(&ring->free);
    if (slot)
        TAILQ_REMOVE(&ring->free, slot, link);
    pthread_mutex_unlock(&ring->lock);
    return slot;
}

void clfi_ring_return(clfi_ring *ring, clfi_slot *slot)
{
    pthread_mutex_lock(&ring->lock);
    if (slot->used > 0 && clfi_slot_room(slot) > 0) {
        TAILQ_INSERT_HEAD(&ring->free, slot, link);
    } else {
        slot->used = 0;
        TAILQ_INSERT_TAIL(&ring->free, slot, link);
    }
    pthread_mutex_unlock(&ring->lock);
}
