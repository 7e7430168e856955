package model

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"fairlead.dev/api/core"
)

// FieldManager writes what a person asks for.
const FieldManager = "fairlead-cli"

// ErrPlanChanged says that the plan to approve is not the one that waits.
var ErrPlanChanged = errors.New("nothing was approved")

// Suspend stops an object's reconciling, until a time unless that is zero.
func (c *Client) Suspend(ctx context.Context, ref Ref, reason string, until time.Time) error {
	reason = cmp.Or(strings.TrimSpace(reason), "no reason given")
	if strings.EqualFold(reason, "false") {
		return errors.New(`the reason "false" would mean not suspended: give another`)
	}
	if err := c.refuseThirdParty(ctx, ref); err != nil {
		return err
	}
	// An earlier end must not cut this suspension short.
	annotations := map[string]any{core.SuspendAnnotation: reason, core.SuspendUntilAnnotation: nil}
	if !until.IsZero() {
		annotations[core.SuspendUntilAnnotation] = until.UTC().Format(time.RFC3339)
	}
	return c.patch(ctx, ref, annotating(annotations))
}

// Resume ends a suspension, whether by annotation or by spec.suspend.
func (c *Client) Resume(ctx context.Context, ref Ref) error {
	obj, err := c.Get(ctx, ref)
	if err != nil {
		return err
	}
	change := annotating(map[string]any{core.SuspendAnnotation: nil, core.SuspendUntilAnnotation: nil})
	if suspendedBySpec(obj) {
		change["spec"] = map[string]any{"suspend": nil}
	}
	return c.patch(ctx, ref, change)
}

// Reconcile asks for a reconcile now, and returns what status.lastHandledReconcileAt will echo.
func (c *Client) Reconcile(ctx context.Context, ref Ref) (string, error) {
	if err := c.refuseThirdParty(ctx, ref); err != nil {
		return "", err
	}
	request := time.Now().UTC().Format(time.RFC3339Nano)
	return request, c.patch(ctx, ref, annotating(map[string]any{core.ReconcileAnnotation: request}))
}

// Approve approves the plan that the person has seen. If that no longer waits, the error is ErrPlanChanged.
func (c *Client) Approve(ctx context.Context, ref Ref, planID string) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		obj, err := c.Get(ctx, ref)
		if err != nil {
			return err
		}
		switch plan := StatusOf(obj).Plan; {
		case plan == nil:
			return fmt.Errorf("%w: no plan waits for %s", ErrPlanChanged, WithFailure(obj))
		case plan.ID != planID:
			return fmt.Errorf("%w: the plan of %s is now %s, not %q; review it first", ErrPlanChanged, ref, plan.ID, planID)
		}
		// The version keeps a late approval from overwriting that of a newer plan.
		return c.patch(ctx, ref, map[string]any{"metadata": map[string]any{
			"resourceVersion": obj.GetResourceVersion(),
			"annotations":     map[string]any{core.ApproveAnnotation: planID},
		}})
	})
}

func annotating(annotations map[string]any) map[string]any {
	return map[string]any{"metadata": map[string]any{"annotations": annotations}}
}

func (c *Client) patch(ctx context.Context, ref Ref, change map[string]any) error {
	kind, err := c.Kind(ref.Kind)
	if err != nil {
		return err
	}
	body, err := json.Marshal(change)
	if err != nil {
		return err
	}
	_, err = c.Resource(kind, ref.Namespace).Patch(ctx, ref.Name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: FieldManager})
	return err
}
