package helm

import (
	"context"
	"slices"
	"time"

	"helm.sh/helm/v4/pkg/release/common"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/delivery/diff"
	"fairlead.dev/internal/delivery/plan"
	"fairlead.dev/internal/manifest"
)

// StepsTo compares a proposal's manifest with the release's. Where no watch is allowed, a live object may have been read maxAge ago.
func (s *Stored) StepsTo(ctx context.Context, sub *watch.Subscriber, next *Proposal, masking diff.Masking, maxAge time.Duration) ([]plan.Step, error) {
	released := map[manifest.ID]manifest.Object{}
	if s.Exists() && s.Revisions[0].Status == common.StatusDeployed {
		for _, item := range s.Newest.Items {
			released[item.ID] = item.Manifest
		}
	}
	steps := slices.Clone(next.ExtraSteps)
	for _, item := range next.Release.Items {
		step := plan.Step{ID: item.ID, Action: core.PlanCreate}
		var before *unstructured.Unstructured
		if old, found := released[item.ID]; found && old.Hash() == item.Manifest.Hash() {
			continue
		} else if found {
			before, step.Action = old.Content(), core.PlanChange
		}
		if !item.Resource.Empty() {
			if live, err := s.connection.Target.Lookup(ctx, sub, item.Location, maxAge); err != nil {
				return nil, err
			} else if live.UID != "" {
				step.UID, step.Action = live.UID, core.PlanChange
			}
		}
		step.Diff = masking.Manifests(before, item.Manifest.Content())
		steps = append(steps, step)
	}
	return steps, nil
}
