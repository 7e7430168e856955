package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/api/core"
	"fairlead.dev/cli/internal/installation"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/cluster/tracker"
	"fairlead.dev/internal/delivery/apply"
	"fairlead.dev/internal/delivery/converge"
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/manifest/suspension"
)

const parallelRequests = 8

// change is what would become of one object. It is not masked yet.
type change struct {
	converge.ObjectPreview
	// err says why it could not be compared.
	err error
}

// comparison is one app's side of a diff.
type comparison struct {
	*app
	target  *cluster.Target
	owner   tracker.Owner
	changes []change
	// accountIsNew says that the app acts as a ServiceAccount that is yet to be created.
	accountIsNew bool
}

// comparer compares apps with the cluster. It sends reads and dry runs only.
type comparer struct {
	server *server
	// coming holds what the builds declare, which one of their objects may need.
	coming map[manifest.ID]bool
	kinds  map[schema.GroupKind]bool
}

func compareAll(ctx context.Context, server *server, apps []*app) []*comparison {
	c := &comparer{server: server, coming: map[manifest.ID]bool{}, kinds: map[schema.GroupKind]bool{}}
	for _, a := range apps {
		c.expect(a)
	}
	all := make([]*comparison, len(apps))
	for i, a := range apps {
		if all[i] = (&comparison{app: a}); a.err == nil && !a.skipped {
			a.err = c.compare(ctx, all[i])
		}
	}
	for _, one := range all {
		if one.err == nil && !one.skipped {
			one.err = c.addDeletions(ctx, one, all)
		}
		one.err = one.secrets.Error(one.err)
	}
	return all
}

func (c *comparer) expect(a *app) {
	c.coming[manifest.ID{Kind: "Namespace", Name: a.newNamespace}] = true
	for _, obj := range slices.Concat(a.crds, a.objects) {
		id := obj.ID
		if id.GroupKind() == apply.NamespaceKind {
			id.Namespace = ""
		}
		if c.coming[id] = true; id.GroupKind() == apply.CRDKind {
			kind, _, _ := unstructured.NestedString(obj.Content().Object, "spec", "names", "kind")
			c.kinds[schema.GroupKind{Group: schema.ParseGroupResource(obj.Name).Group, Kind: kind}] = true
		}
	}
}

func (a *app) name() types.NamespacedName {
	return types.NamespacedName{Namespace: a.Namespace, Name: a.Name}
}

// ownerOf returns what the labels of an app's objects say, or will.
func (c *comparer) ownerOf(ctx context.Context, one *comparison) (tracker.Owner, error) {
	owner, connector := tracker.Owner{NamespacedName: one.name()}, c.server.connectors[one.Kind]
	identity, err := connector.Identify(ctx, one.target.Cluster)
	if err != nil || identity == (core.ClusterIdentity{}) {
		return owner, err
	}
	live, _, err := c.readLive(ctx, one.ID)
	if err != nil {
		return owner, err
	}
	if recorded := inventory.ClusterOf(live.Status.Inventory); cluster.Same(identity, recorded) {
		owner.Install = recorded.Install
	} else {
		// A tenant may not read the id, and an app that has applied nothing there can do without it.
		owner.Install, _, _ = connector.InstallID(ctx, c.server.watches, installation.Namespace)
	}
	return owner, nil
}

func (c *comparer) compare(ctx context.Context, one *comparison) (err error) {
	if one.target, err = c.server.target(ctx, one.app); err != nil {
		return err
	}
	if one.owner, err = c.ownerOf(ctx, one); err != nil {
		return err
	}
	one.accountIsNew = c.coming[manifest.ID{Kind: "ServiceAccount", Namespace: one.Namespace, Name: one.access.ServiceAccountName}] && one.target.AccountIsGone(ctx)
	applier := apply.Applier{Target: one.target, FieldManager: core.KustomizeFieldManager, Force: one.force}
	if one.GroupKind() == helmReleaseKind {
		applier.FieldManager = core.HelmFieldManager
	}
	unlabelled := applier
	applier.Labels = one.target.Tracker.Labels().For(one.owner)
	if applier.Ignore, err = apply.CompileIgnoreRules(one.ignore); err != nil {
		return err
	}

	objects := slices.Concat(one.crds, one.objects)
	one.changes = make([]change, len(objects))
	var group errgroup.Group
	group.SetLimit(parallelRequests)
	for i, obj := range objects {
		with := applier
		if i < len(one.crds) {
			with = unlabelled
		}
		group.Go(func() error {
			preview, err := c.preview(ctx, one, with, obj)
			if err = cmp.Or(err, preview.Refusal); err != nil {
				preview, err = converge.ObjectPreview{Item: preview.Item, Live: preview.Live}, fmt.Errorf("%s: %w", obj.Describe(), err)
			}
			one.changes[i] = change{preview, err}
			return ctx.Err()
		})
	}
	errs := []error{group.Wait()}
	for _, found := range one.changes {
		errs = append(errs, found.err)
		if found.Live != nil && found.Item.Kind == "Secret" {
			if live, err := manifest.New(found.Live.Object, ""); err == nil {
				one.conceal(live)
			}
		}
	}
	return errors.Join(errs...)
}

// preview is the controllers' preview, but for what another of the compared apps has yet to create.
func (c *comparer) preview(ctx context.Context, one *comparison, applier apply.Applier, obj manifest.Object) (converge.ObjectPreview, error) {
	item := apply.Item{Location: cluster.Location{ID: obj.ID}, Manifest: obj}
	mapping, err := one.target.Kinds.Lookup(ctx, obj.GroupVersionKind())
	if err == nil {
		item.Location = mapping.Locate(obj.ID)
	}
	unchanged := converge.ObjectPreview{Item: item}
	unvalidated := func(what string) (converge.ObjectPreview, error) {
		preview := converge.PreviewCreation(item)
		preview.Note = "not validated, since " + what + " is new"
		return preview, nil
	}
	switch unknown := errors.Is(err, cluster.ErrUnknownKind); {
	case unknown && obj.Directives.Ignore:
		return unchanged, nil
	case unknown && c.kinds[obj.GroupKind()]:
		return unvalidated("its CRD")
	case unknown:
		return unchanged, fmt.Errorf("the cluster does not serve the kind %s in %s; is its CRD installed?", obj.Kind, obj.GroupVersionKind().GroupVersion())
	case err != nil:
		return unchanged, err
	case mapping.Namespaced && obj.Namespace == "":
		return unchanged, errors.New("it has no namespace: set metadata.namespace, or spec.targetNamespace")
	case obj.Directives.Ignore:
		return unchanged, nil
	}

	reader := one.target
	if one.accountIsNew && one.access.KubeConfig == nil {
		reader = c.server.own
	}
	live, err := reader.Read(ctx, item.Location)
	switch unchanged.Live = live; {
	case err != nil:
		return unchanged, err
	case live == nil && one.accountIsNew:
		return unvalidated("the service account")
	case live == nil:
	case obj.Directives.IfNotPresent && (applier.Labels == nil || converge.OtherOwner(applier, one.owner, live) != ""):
		return unchanged, nil
	default:
		if hold := suspension.Read(live.GetAnnotations(), time.Now()); hold.Active && !core.IsFairleadGroup(item.Group) {
			unchanged.Note = "left alone, since it is suspended: " + hold.Reason
			return unchanged, nil
		}
	}
	preview := converge.PreviewObject(ctx, applier, one.owner, item, live)
	if live == nil && apierrors.IsNotFound(preview.Refusal) && c.coming[manifest.ID{Kind: "Namespace", Name: item.Namespace}] {
		return unvalidated("its namespace")
	}
	return preview, nil
}
