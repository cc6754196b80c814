/* Everything that an entry point cannot settle with a few compares. */

#include "abi/binding.h"
#include "abi/frame.h"
#include "call/check.h"
#include "fallback/objects.h"
#include "offload/route.h"
#include "report/report.h"

/* Called by blaslift_enter, with a binding or else with the entry that has none for this caller. Returns the function
 * to jump to, or NULL when the call is done. Error handlers may leave by longjmp, so nothing here needs undoing. */
const void *dispatch(struct frame *frame, const struct binding *binding, const struct entry *entry);

const void *dispatch(struct frame *frame, const struct binding *binding, const struct entry *entry)
{
    struct binding fresh;
    if (!binding || (binding->good_until && binding->good_until != objects_loaded())) {
        binding_make(&fresh, binding ? binding->entry : entry, frame->return_address);
        binding = &fresh;
    }
    if (binding->unseen && binding->direct)
        return binding->direct;

    struct call call;
    frame_decode(frame, binding->routine, binding->convention, &call);
    if (!binding->unseen) {
        bool valid = call_first_error(&call) == ARG_END;
        if (valid && route_wants(&call)) {
            route_run(&call, &binding->cpu);
            return NULL;
        }
        report_untimed(binding->routine, valid ? REASON_NOT_LIFTABLE : REASON_INVALID);
    }
    if (binding->direct)
        return binding->direct;
    cpu_run(&binding->cpu, &call);
    return NULL;
}
