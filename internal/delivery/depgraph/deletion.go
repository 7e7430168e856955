package depgraph

import (
	"context"
	"fmt"
	"time"

	"github.com/fluxcd/pkg/apis/meta"

	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/errclass"
)

// DeletionWindow is how far apart two deletions may be and still count as one act.
const DeletionWindow = 2 * time.Second

// AwaitDependants returns a waiting error while a dependant of self is being
// deleted too. Until DeletionWindow has passed since deletedAt it also waits for live
// dependants, whose deletion may be about to arrive; wake the object then.
func (g *Graph) AwaitDependants(ctx context.Context, sub *watch.Subscriber, self Dependant, deletedAt, now time.Time) error {
	dependants, err := g.dependants(ctx, sub, self)
	if err != nil {
		return err
	}
	for _, node := range dependants {
		if node.Terminating || now.Sub(deletedAt) < DeletionWindow {
			return errclass.Wait(meta.ProgressingReason, fmt.Errorf("waiting for the dependant %s to go first", node))
		}
	}
	return nil
}

// HoldsUpDependency reports whether a dependency of self is, or may be about to
// be, waiting for self's deletion. It then needs self's objects to be really
// gone, since it may run the controller that finalizes them.
func (g *Graph) HoldsUpDependency(ctx context.Context, sub *watch.Subscriber, self Dependant, deletedAt, now time.Time) (bool, error) {
	for _, ref := range self.dependencies() {
		node, err := g.Node(ctx, sub, ref)
		if err != nil || node != nil && (node.Terminating || now.Sub(deletedAt) < DeletionWindow) {
			return err == nil, err
		}
	}
	return false, nil
}
