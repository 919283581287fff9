#include "layer/boost.h"

#include "layer/boost/parts.h"

void boost_install(clfi_opencl *table)
{
    /* Two loaders may start on two threads. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    contexts_install(table);
    host_memory_install(table);
    copies_install(table);
    creation_install(table);
    events_install(table);
    callbacks_install(table);
    habits_install(table);
    pthread_mutex_unlock(&lock);
}
