package helm

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/retry"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/build/helmrevision"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/compat/flux"
	"fairlead.dev/internal/delivery/apply"
)

// HandBack reverses Adopt for a release that Flux reconciles again. Without it,
// a field that one of Flux's upgrades drops would stay, as ours.
func HandBack(s *session) error {
	ctx, cancel := s.writes()
	defer cancel()
	noLabels := s.Connection.Target.Tracker.Labels().Removal()
	for _, id := range s.Inventory.IDs() {
		mapping, err := s.Connection.Target.Kinds.LookupAnyVersion(ctx, id.GroupKind().WithVersion(s.Inventory[id].Version))
		if err == nil {
			err = retry.RetryOnConflict(retry.DefaultRetry, func() error { return s.disown(ctx, mapping.Locate(id), noLabels) })
		}
		if err != nil && !errors.Is(err, cluster.ErrUnknownKind) {
			return fmt.Errorf("handing back %s: %w", id, err)
		}
	}
	noLabels[helmrevision.CompatibilityLabel], noLabels[helmrevision.SecretInputsLabel] = nil, nil
	// The newest is last, since its labels say that there is something left to do.
	for _, revision := range slices.Backward(s.Stored.Revisions) {
		if revision.Owner != s.Owner {
			continue
		}
		if err := s.labelRevision(ctx, revision, noLabels); err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}

func (s *session) disown(ctx context.Context, at cluster.Location, noLabels map[string]any) error {
	live, err := s.Connection.Target.Read(ctx, at)
	if live == nil || s.Connection.Target.Tracker.Stamp(live).Owner != s.Owner {
		return err
	}
	metadata := map[string]any{"labels": noLabels}
	if entries, renamed := renameManagers(live.GetManagedFields(), []string{core.HelmFieldManager}, flux.HelmFieldManager); renamed {
		metadata["managedFields"] = entries
	}
	return s.patch(ctx, at, live, flux.HelmFieldManager, metadata, s.untranslatedRules(at, live.Object["rules"]))
}

// untranslatedRules gives a role its rights to Flux's kinds again, unless someone has edited it.
func (s *session) untranslatedRules(at cluster.Location, live any) map[string]any {
	newest := s.Stored.Newest
	if newest == nil || newest.asWritten[at.ID] == nil || live == nil {
		return nil
	}
	i := slices.IndexFunc(newest.Items, func(item apply.Item) bool { return item.ID == at.ID })
	if !reflect.DeepEqual(live, newest.Items[i].Manifest.Content().Object["rules"]) {
		return nil
	}
	return map[string]any{"rules": newest.asWritten[at.ID].Object["rules"]}
}
