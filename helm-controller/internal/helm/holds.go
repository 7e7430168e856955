package helm

import (
	"context"
	"fmt"
	"time"

	"helm.sh/helm/v4/pkg/kube"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/cli-runtime/pkg/resource"

	"fairlead.dev/internal/cluster/tracker"
	"fairlead.dev/internal/delivery/converge"
	"fairlead.dev/internal/manifest"
)

// skipHeld leaves the targets that a person has suspended or marked out of the action. It takes the others over from Kustomizations.
func (c *client) skipHeld(ctx context.Context, originals, targets kube.ResourceList) error {
	s, target := c.session, c.session.Connection.Target
	existing := make(map[manifest.ID]*resource.Info, len(originals))
	for _, info := range originals {
		existing[locationOf(info).ID] = info
	}
	for _, info := range targets {
		at := locationOf(info)
		view, watchErr := target.Tracker.Owned(ctx, s.watches, at.Resource, at.ID)
		stamp := view.Item
		var live *unstructured.Unstructured
		// The watch does not see an object that is about to be taken over. Helm has put such a one among the originals.
		if watchErr != nil || !view.Found && existing[at.ID] != nil {
			var err error
			if live, err = target.Read(ctx, at); err != nil {
				return fmt.Errorf("finding out whether %s is suspended: %w", at, err)
			}
			if live != nil {
				stamp = target.Tracker.Stamp(live)
			}
		}
		if s.deferIfHeld(at.ID, stamp, c.rendersMark(info) || c.rendersMark(existing[at.ID])) {
			c.skipped[at.ID] = true
		} else if live != nil {
			if err := s.takeOver(ctx, at, live); err != nil {
				return fmt.Errorf("taking over %s: %w", at, err)
			}
		}
	}
	return nil
}

// rendersMark reports whether a manifest, which may be nil, has reconcile: disabled or ssa: Ignore.
func (c *client) rendersMark(info *resource.Info) bool {
	if info == nil {
		return false
	}
	obj, ok := info.Object.(*unstructured.Unstructured)
	return ok && c.session.Connection.Target.Tracker.Stamp(obj).Directives.Ignore
}

// deferIfHeld reports whether a live object is held, and then notes that it misses this action.
// A mark that the chart itself has rendered is meant for Kustomizations, and holds nothing here.
func (s *session) deferIfHeld(id manifest.ID, live tracker.Stamp, chartRendersMark bool) bool {
	live.Directives.Ignore = live.Directives.Ignore && !chartRendersMark
	held := converge.HoldOf(id, live, time.Now()).Active
	if held {
		s.outcome.Deferred = append(s.outcome.Deferred, id)
	}
	return held
}
