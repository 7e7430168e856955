package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"helm.sh/helm/v4/pkg/release/common"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage/driver"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/internal/build/helmrevision"
	"fairlead.dev/internal/cluster/tracker"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/manifest"
)

var secretsResource = corev1.SchemeGroupVersion.WithResource("secrets")

// Revision is what the labels of one of Helm's storage Secrets say.
type Revision struct {
	Version int
	Status  common.Status
	// Owner is the HelmRelease that made or adopted the revision, if any.
	Owner tracker.Owner
	// Secret and UID identify the storage Secret.
	Secret string
	UID    types.UID
	// SecretInputs is "true" or "false", or empty if the revision does not say whether secret values went into it.
	SecretInputs string

	compatibility   core.Compatibility
	resourceVersion string
}

func revisionOf(secret metav1.Object) Revision {
	labels := secret.GetLabels()
	// A label that is no number gives revision 0, which is never the newest.
	version, _ := strconv.Atoi(labels["version"])
	return Revision{
		Version: version, Status: common.Status(labels["status"]),
		Owner:  tracker.HelmReleaseLabels.OwnerIn(labels),
		Secret: secret.GetName(), UID: secret.GetUID(), resourceVersion: secret.GetResourceVersion(),
		SecretInputs:  labels[helmrevision.SecretInputsLabel],
		compatibility: cmp.Or(core.Compatibility(labels[helmrevision.CompatibilityLabel]), core.CompatibilityNone),
	}
}

// Observer is the HelmRelease that looks at a release.
type Observer struct {
	Owner tracker.Owner
	// Compatibility counts for the revisions that it has yet to adopt.
	Compatibility core.Compatibility
}

func (o Observer) compatibilityOf(revision Revision) core.Compatibility {
	if revision.Owner == o.Owner {
		return revision.compatibility
	}
	return o.Compatibility
}

// Stored is a release as Helm's storage had it at one moment.
type Stored struct {
	Identity helmv1.ReleaseIdentity
	// Revisions are sorted newest first.
	Revisions []Revision
	// Newest is nil if there is no release.
	Newest *Release

	connection *Connection
	observer   Observer
	readAt     time.Time
}

// Find returns the revision with a number, or nil.
func (s *Stored) Find(version int) *Revision {
	if i := slices.IndexFunc(s.Revisions, func(r Revision) bool { return r.Version == version }); i >= 0 {
		return &s.Revisions[i]
	}
	return nil
}

// Name is the release's namespace and name, for messages.
func (s *Stored) Name() string { return s.Identity.TargetNamespace + "/" + s.Identity.ReleaseName }

// FluxOrigin names the HelmRelease of Flux's that made the newest revision, if one did.
func (s *Stored) FluxOrigin() types.NamespacedName {
	if s.Newest == nil {
		return types.NamespacedName{}
	}
	return s.Newest.FluxOrigin
}

// Exists reports whether there is a release that has not been uninstalled.
func (s *Stored) Exists() bool {
	return s.Newest != nil && s.Revisions[0].Status != common.StatusUninstalled
}

func selectorFor(identity helmv1.ReleaseIdentity) string {
	return "owner=helm,name=" + identity.ReleaseName
}

func newestFirst(revisions []Revision) []Revision {
	slices.SortFunc(revisions, func(a, b Revision) int { return cmp.Compare(b.Version, a.Version) })
	return revisions
}

// Observe returns the release, and wakes sub when its storage changes. known is
// the last answer, or nil. It is returned without a request while a watch says
// that it holds or, where no watch is allowed, until it is maxAge old.
func (c *Connection) Observe(ctx context.Context, sub *watch.Subscriber, observer Observer, identity helmv1.ReleaseIdentity, known *Stored, maxAge time.Duration) (*Stored, error) {
	scope := watch.Scope{Resource: secretsResource, Namespace: identity.StorageNamespace, LabelSelector: selectorFor(identity)}
	watched, err := c.revisions.Feed(ctx, sub, scope).All(sub)
	if known == nil || known.connection != c || known.Identity != identity || known.observer != observer {
		known = &Stored{}
	} else if err == nil && slices.Equal(newestFirst(slices.Collect(maps.Values(watched))), known.Revisions) || err != nil && time.Since(known.readAt) < maxAge {
		return known, nil
	}
	stored := &Stored{Identity: identity, connection: c, observer: observer, readAt: time.Now()}
	if stored.Revisions, err = c.listRevisions(ctx, identity); err != nil || len(stored.Revisions) == 0 {
		return stored, err
	}
	if known.Newest != nil && known.Revisions[0] == stored.Revisions[0] {
		stored.Newest = known.Newest
		return stored, nil
	}
	newest, err := c.readRevision(identity, stored.Revisions[0])
	if err != nil {
		return nil, err
	}
	if stored.Newest, err = summarize(ctx, c.Target, newest, observer.compatibilityOf(stored.Revisions[0])); err == nil {
		stored.Newest.MayLookUp = helmrevision.MayLookUp(newest)
	}
	return stored, err
}

func (c *Connection) listRevisions(ctx context.Context, identity helmv1.ReleaseIdentity) ([]Revision, error) {
	list, err := c.metadata.Resource(secretsResource).Namespace(identity.StorageNamespace).List(ctx, metav1.ListOptions{LabelSelector: selectorFor(identity)})
	if err != nil {
		return nil, fmt.Errorf("reading Helm's storage: %w", err)
	}
	revisions := make([]Revision, len(list.Items))
	for i := range list.Items {
		revisions[i] = revisionOf(&list.Items[i])
	}
	return newestFirst(revisions), nil
}

// StorageSecrets lists the Secrets in which Helm keeps a release.
func (c *Connection) StorageSecrets(ctx context.Context, identity helmv1.ReleaseIdentity) (inventory.Set, error) {
	revisions, err := c.listRevisions(ctx, identity)
	secrets := inventory.Set{}
	for _, revision := range revisions {
		secrets[manifest.ID{Kind: "Secret", Namespace: identity.StorageNamespace, Name: revision.Secret}] = inventory.Entry{Version: "v1"}
	}
	return secrets, err
}

func (c *Connection) storage(identity helmv1.ReleaseIdentity) *driver.Secrets {
	return driver.NewSecrets(c.core.Secrets(identity.StorageNamespace))
}

func (c *Connection) readRevision(identity helmv1.ReleaseIdentity, revision Revision) (*releasev1.Release, error) {
	stored, err := c.storage(identity).Get(revision.Secret)
	if err != nil {
		return nil, fmt.Errorf("reading Helm's storage: %w", err)
	}
	release, ok := stored.(*releasev1.Release)
	if !ok || release.Info == nil || release.Chart == nil || release.Chart.Metadata == nil {
		return nil, fmt.Errorf("the storage Secret %s holds no complete release", revision.Secret)
	}
	return release, nil
}

// Unlock marks the newest revision, which a crash has left pending, as failed.
// Helm refuses every action until then.
func (c *Connection) Unlock(ctx context.Context, stored *Stored) error {
	release, err := c.readRevision(stored.Identity, stored.Revisions[0])
	if err != nil || !release.Info.Status.IsPending() {
		return err
	}
	release.SetStatus(common.StatusFailed, fmt.Sprintf("Interrupted while %s", release.Info.Status))
	return c.updateRevision(ctx, stored.Identity, stored.Revisions[0], release)
}

// Supersede marks the older revisions that still count as deployed beside a deployed
// newest one. Helm only logs it when that write fails.
func (c *Connection) Supersede(ctx context.Context, stored *Stored) error {
	for _, revision := range stored.Revisions[1:] {
		if revision.Status != common.StatusDeployed || stored.Revisions[0].Status != common.StatusDeployed {
			continue
		}
		release, err := c.readRevision(stored.Identity, revision)
		if err != nil {
			return err
		}
		release.Info.Status = common.StatusSuperseded
		if err := c.updateRevision(ctx, stored.Identity, revision, release); err != nil {
			return err
		}
	}
	return nil
}

// TrimHistory deletes all but the newest limit revisions, and never the deployed
// one. Helm would do it before it is known whether an upgrade may go ahead.
func (c *Connection) TrimHistory(ctx context.Context, stored *Stored, limit int) error {
	if limit == 0 || len(stored.Revisions) <= limit {
		return nil
	}
	var errs []error
	for _, revision := range stored.Revisions[limit:] {
		if revision.Status == common.StatusDeployed {
			continue
		}
		options := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &revision.UID}}
		if err := c.core.Secrets(stored.Identity.StorageNamespace).Delete(ctx, revision.Secret, options); !apierrors.IsNotFound(err) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}
