package helm

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/cluster/tracker"
	"fairlead.dev/internal/delivery/apply"
)

// ownersTurn is how long a job waits, in all, for Kustomizations to say whether they still want its objects.
const ownersTurn = 5 * time.Second

// takeOver takes an object and its fields from a Kustomization that has dropped it. From one that wants it, or has
// not said, it takes nothing: the two then share the object, until one of them drops it and hands it over.
func (s *session) takeOver(ctx context.Context, at cluster.Location, live *unstructured.Unstructured) error {
	giver := tracker.KustomizationLabels.OwnerIn(live.GetLabels())
	if giver.Name == "" || giver.Install != s.Owner.Install {
		return nil
	}
	if s.ownersDeadline.IsZero() {
		s.ownersDeadline = time.Now().Add(ownersTurn)
	}
	wanted, err := s.StillWants(ctx, s.watches, giver.NamespacedName, at.ID)
	for err != nil && time.Now().Before(s.ownersDeadline) {
		s.idle(func() {
			select {
			case <-s.woken:
			case <-time.After(time.Until(s.ownersDeadline)):
			}
		})
		wanted, err = s.StillWants(ctx, s.watches, giver.NamespacedName, at.ID)
	}
	if wanted || err != nil {
		return nil //nolint:nilerr // No answer means sharing.
	}
	labels := tracker.HelmReleaseLabels.For(s.Owner)
	return apply.HandOver(ctx, s.Connection.Target, at, tracker.KustomizationLabels, labels, func(now *unstructured.Unstructured) bool {
		return tracker.KustomizationLabels.OwnerIn(now.GetLabels()) == giver
	})
}
