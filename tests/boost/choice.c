/* What the layer stages when it is not forced. The fault layer poses as a discrete GPU whose
 * pageable copies are so slow that the right choice is the same on any host. */
#include "boost/beneath.h"
#include "boost/parcel.h"

enum { CRAWLING_NS_PER_KIB = 10000 /* 100 MB/s */, FRAMES_TO_LEARN = 100, PLANES = 3 };

/* A video frame, which ffmpeg sends as one non-blocking image command a plane. */
typedef struct {
    cl_context context;
    cl_command_queue queue;
    parcel planes[PLANES];
    cl_event events[PLANES];
} frame;

typedef void (*way_to_wait)(const frame *);

static void frame_open(frame *f, parcel_direction direction, bool discrete)
{
    if (!is_boosted())
        rig_skip("this test runs under `clferry boost`");
    fault_controls *faults = faults_beneath();
    faults_clear(faults);
    faults->discrete = discrete;
    f->context = rig_new_context();
    f->queue = new_queue_in(f->context);
    for (int i = 0; i < PLANES; i++)
        f->planes[i] = parcel_new(f->queue, IMAGE_2D, direction, i == 0 ? 2 * MIB : MIB / 2);
    faults->pageable_ns_per_kib = CRAWLING_NS_PER_KIB;
}

static void frame_close(frame *f)
{
    faults_clear(faults_beneath());
    for (int i = 0; i < PLANES; i++) {
        assert_true(parcel_has_arrived(&f->planes[i]));
        parcel_free(&f->planes[i]);
    }
    assert_ok(clReleaseCommandQueue(f->queue));
    assert_ok(clReleaseContext(f->context));
}

/* Returns how many planes were staged. */
static uint64_t send_frame(frame *f, way_to_wait wait)
{
    uint64_t before = tally_since_mark().staged;
    for (int i = 0; i < PLANES; i++)
        assert_ok(parcel_send(&f->planes[i], CL_FALSE, 0, NULL, &f->events[i]));
    wait(f);
    for (int i = 0; i < PLANES; i++) {
        assert_int_equal(type_of(f->events[i]), parcel_command_type(&f->planes[i]));
        assert_ok(clReleaseEvent(f->events[i]));
    }
    return tally_since_mark().staged - before;
}

static void send_until_staged(frame *f, way_to_wait wait)
{
    for (int i = 0; send_frame(f, wait) < PLANES; i++)
        if (i == FRAMES_TO_LEARN)
            rig_fail("no frame was staged whole");
}

/* ---- Ways to wait ---- */

static void for_all_events(const frame *f)
{
    assert_ok(clWaitForEvents(PLANES, f->events));
}

static void for_each_event(const frame *f)
{
    for (int i = 0; i < PLANES; i++)
        assert_ok(clWaitForEvents(1, &f->events[i]));
}

static void for_the_queue(const frame *f)
{
    assert_ok(clFinish(f->queue));
}

static void in_a_blocking_read(const frame *f)
{
    cl_uchar4 pixel;
    assert_ok(clEnqueueReadImage(f->queue, f->planes[0].object, CL_TRUE, (size_t[]){0, 0, 0},
                                 (size_t[]){1, 1, 1}, 0, 0, &pixel, 0, NULL, NULL));
}

static void after_work_on_the_host(const frame *f)
{
    clfi_sleep_ns(5 * MILLISECOND);
    for_all_events(f);
}

static cl_kernel idle_kernel;
static cl_command_queue other_queue;

static void launch_on(cl_command_queue queue, cl_event *event)
{
    assert_ok(
        clEnqueueNDRangeKernel(queue, idle_kernel, 1, NULL, (size_t[]){1}, NULL, 0, NULL, event));
}

static void for_a_later_launch(const frame *f)
{
    cl_event launched;
    launch_on(f->queue, &launched);
    assert_ok(clWaitForEvents(1, &launched));
    assert_ok(clReleaseEvent(launched));
}

static void after_a_launch_on_another_queue(const frame *f)
{
    launch_on(other_queue, NULL);
    for_all_events(f);
    assert_ok(clFinish(other_queue));
}

/* ---- Cases ---- */

/* A habit is the thread's, and so outlasts a case. This one loses any that it has. */
static void assert_not_held(frame *f, way_to_wait wait)
{
    enum { FRAMES_TO_UNLEARN = 2, FRAMES = 4 };
    for (int i = 0; i < FRAMES_TO_UNLEARN; i++)
        send_frame(f, wait);
    tally_mark();
    for (int i = 0; i < FRAMES; i++)
        send_frame(f, wait);
    assert_int_equal(tally_since_mark().passed_for[CLF_REASON_WOULD_HOLD], FRAMES * PLANES);
}

static void check_is_learnt(parcel_direction direction, way_to_wait wait)
{
    frame f;
    frame_open(&f, direction, true);
    for (int i = 0; i < 2; i++)
        send_frame(&f, after_work_on_the_host);
    send_until_staged(&f, wait);
    frame_close(&f);
}

static void frames_that_are_waited_for_come_to_be_staged(void **state)
{
    (void)state;
    check_is_learnt(UPLOAD, for_all_events);
    check_is_learnt(DOWNLOAD, for_all_events);
}

static void any_prompt_wait_will_do(void **state)
{
    (void)state;
    check_is_learnt(UPLOAD, for_each_event);
    check_is_learnt(DOWNLOAD, for_the_queue);
    check_is_learnt(UPLOAD, in_a_blocking_read);
}

static void a_thread_that_works_meanwhile_is_not_held(void **state)
{
    (void)state;
    for (parcel_direction direction = UPLOAD; direction <= DOWNLOAD; direction++) {
        frame f;
        frame_open(&f, direction, true);
        assert_not_held(&f, after_work_on_the_host);
        send_until_staged(&f, for_all_events);
        assert_not_held(&f, after_work_on_the_host);
        frame_close(&f);
    }
}

static void a_launch_may_follow_but_not_on_another_queue(void **state)
{
    (void)state;
    const char *source = "kernel void idle(void) {}";
    frame f;
    frame_open(&f, UPLOAD, true);
    cl_program program = clCreateProgramWithSource(f.context, 1, &source, NULL, NULL);
    assert_ok(clBuildProgram(program, 1, &rig.device, "", NULL, NULL));
    idle_kernel = clCreateKernel(program, "idle", NULL);
    other_queue = new_queue_in(f.context);

    assert_not_held(&f, after_a_launch_on_another_queue);
    send_until_staged(&f, for_a_later_launch);

    assert_ok(clReleaseCommandQueue(other_queue));
    assert_ok(clReleaseKernel(idle_kernel));
    assert_ok(clReleaseProgram(program));
    frame_close(&f);
}

static void a_device_without_a_link_is_left_alone(void **state)
{
    (void)state;
    cl_device_type type;
    assert_ok(clGetDeviceInfo(rig.device, CL_DEVICE_TYPE, sizeof type, &type, NULL));
    if (!(type & CL_DEVICE_TYPE_CPU))
        rig_skip("the device is no CPU");
    enum { FRAMES = 3 };
    frame f;
    frame_open(&f, UPLOAD, false);
    for (int i = 0; i < FRAMES; i++)
        send_frame(&f, for_all_events);
    assert_int_equal(tally_since_mark().passed_for[CLF_REASON_NO_LINK], FRAMES * PLANES);
    assert_int_equal(faults_beneath()->pinned_bytes, 0);
    assert_int_equal(worker_threads(), 0);
    frame_close(&f);
}

int main(void)
{
    put_faults_beneath();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_device_without_a_link_is_left_alone),
        cmocka_unit_test(frames_that_are_waited_for_come_to_be_staged),
        cmocka_unit_test(any_prompt_wait_will_do),
        cmocka_unit_test(a_thread_that_works_meanwhile_is_not_held),
        cmocka_unit_test(a_launch_may_follow_but_not_on_another_queue),
    };
    return RIG_RUN(tests);
}
