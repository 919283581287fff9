/* Speeds up a program's copies with the library's engine. */
#ifndef CLFERRY_LAYER_BOOST_H
#define CLFERRY_LAYER_BOOST_H

#include "core/opencl.h"

/* Puts our calls into a table that starts as a copy of the loader's. Once for each loader. */
void boost_install(clfi_opencl *table);

/* For a context that was made by a call that boost leaves alone: clCreateContextFromType. */
void boost_note_context(cl_context context);

#endif
