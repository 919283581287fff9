// The headers and their initialisers work in C++.
#define CL_TARGET_OPENCL_VERSION 120
#include <clferry/clferry.h>
#include <cstdio>

int main()
{
    clf_params params = CLF_PARAMS_INIT;
    clf_counters counters = CLF_COUNTERS_INIT;
    clf_copy_info copy = CLF_COPY_INFO_INIT;
    clf_engine_info engine = CLF_ENGINE_INFO_INIT;
    clf_pool_params pool = CLF_POOL_PARAMS_INIT;
    clf_cache_params cache = CLF_CACHE_PARAMS_INIT;
    clf_memory_counters memory = CLF_MEMORY_COUNTERS_INIT;
    clf_ferry *ferry = nullptr;
    bool as_expected = clf_engine_get_info(&engine) == CL_SUCCESS &&
                       clf_last_copy(&copy) == CL_SUCCESS &&
                       clf_get_counters(ferry, &counters) == CL_INVALID_VALUE &&
                       clf_pool_create(ferry, &pool, nullptr) == CL_INVALID_VALUE &&
                       clf_cache_create(ferry, &cache, nullptr) == CL_INVALID_VALUE &&
                       clf_pool_get_counters(nullptr, &memory) == CL_INVALID_VALUE &&
                       clf_create(nullptr, nullptr, &params, &ferry) == CL_INVALID_CONTEXT;
    std::printf("%s\n", clf_last_error());
    return as_expected ? 0 : 1;
}
