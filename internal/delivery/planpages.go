package delivery

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"fairlead.dev/internal/delivery/planpages"
)

const pagesRetry = time.Minute

// SyncPlanPages ends every pass. It stores a plan that the status has truncated, or deletes the pages of one that has ended.
// A failure holds up no delivery: status.planPages shows it, and it is tried again.
func (r *Report) SyncPlanPages(ctx context.Context, client dynamic.Interface, kind schema.GroupVersionKind, requested bool) {
	store := planpages.Store{Client: client, Owner: kind}
	err := store.DeleteObsolete(ctx, r.obj)
	if waiting := r.obj.Delivery().Plan; waiting != nil && r.wholePlan != nil {
		err = store.Write(ctx, r.obj, r.wholePlan, requested)
	}
	if err != nil {
		r.pass.WakeAt(r.pass.Now().Add(pagesRetry))
	}
}
