package local

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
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
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/manifest/suspension"
)

const parallelRequests = 8

// The actions of a change, as they are shown.
const (
	actionCreate   = "create"
	actionChange   = "change"
	actionRecreate = "recreate"
	actionDelete   = "delete"
)

// change is what would become of one object. It is not masked yet.
type change struct {
	cluster.Location
	// action is empty if nothing would.
	action        string
	manifest      manifest.Object
	before, after *unstructured.Unstructured
	note          string
	// foreign says that the live object is another app's, whose secrets may be in it.
	foreign bool
	err     error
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
	applier := apply.Applier{Target: one.target, FieldManager: core.KustomizeFieldManager, Force: one.force, ReadOnly: true}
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
		with := &applier
		if i < len(one.crds) {
			with = &unlabelled
		}
		group.Go(func() error {
			found := &one.changes[i]
			*found = change{Location: cluster.Location{ID: obj.ID}, manifest: obj}
			if err := c.foresee(ctx, one, with, found); err != nil {
				found.action, found.err = "", fmt.Errorf("%s: %w", obj.Describe(), err)
			}
			return ctx.Err()
		})
	}
	errs := []error{group.Wait()}
	for _, found := range one.changes {
		errs = append(errs, found.err)
		if found.before != nil && found.Kind == "Secret" {
			if live, err := manifest.New(found.before.Object, ""); err == nil {
				one.conceal(live)
			}
		}
	}
	return errors.Join(errs...)
}

func (c *comparer) foresee(ctx context.Context, one *comparison, applier *apply.Applier, found *change) error {
	obj := found.manifest
	mapping, err := one.target.Kinds.Lookup(ctx, obj.GroupVersionKind())
	unknown := errors.Is(err, cluster.ErrUnknownKind)
	switch {
	case unknown && obj.Directives.Ignore:
		return nil
	case unknown && c.kinds[obj.GroupKind()]:
		found.action, found.after, found.note = actionCreate, obj.Content(), "not validated, since its CRD is new"
		return nil
	case unknown:
		return fmt.Errorf("the cluster does not serve the kind %s in %s; is its CRD installed?", obj.Kind, obj.GroupVersionKind().GroupVersion())
	case err != nil:
		return err
	case mapping.Namespaced && obj.Namespace == "":
		return errors.New("it has no namespace: set metadata.namespace, or spec.targetNamespace")
	}
	if found.Location = mapping.Locate(obj.ID); obj.Directives.Ignore {
		return nil
	}
	item, reader := apply.Item{Location: found.Location, Manifest: obj}, one.target
	if one.accountIsNew && one.access.KubeConfig == nil {
		reader = c.server.own
	}
	if found.before, err = reader.Read(ctx, found.Location); err != nil {
		return err
	}
	if found.before != nil {
		return foreseeChange(ctx, one, applier, item, found)
	}
	found.action, found.after = actionCreate, obj.Content()
	found.after.SetNamespace(found.Namespace)
	if one.accountIsNew {
		found.note = "not validated, since the service account is new"
		return nil
	}
	if _, err = applier.Probe(ctx, item); apierrors.IsNotFound(err) && c.coming[manifest.ID{Kind: "Namespace", Name: found.Namespace}] {
		found.note, err = "not validated, since its namespace is new", nil
	}
	return err
}

func foreseeChange(ctx context.Context, one *comparison, applier *apply.Applier, item apply.Item, found *change) error {
	owner := one.target.Tracker.Stamp(found.before).Owner
	found.foreign = owner.Name != "" && owner != one.owner
	if hold := suspension.Read(found.before.GetAnnotations(), time.Now()); hold.Active && !core.IsFairleadGroup(item.Group) {
		found.note = "left alone, since it is suspended: " + hold.Reason
		return nil
	}
	if item.Manifest.Directives.IfNotPresent && (found.foreign || applier.Labels == nil) {
		return nil
	}
	result, after, err := applier.Foresee(ctx, item, found.before)
	if err != nil || result.Action == apply.None {
		return err
	}
	if found.action, found.after = actionChange, after; result.Action == apply.Recreate {
		found.action = actionRecreate
	}
	// Fields that were added by hand go in a step of their own, which no dry run shows.
	unshown := result.Fields
	if after != nil {
		shown := setOf(apply.ChangedFields(found.before, after))
		unshown = slices.DeleteFunc(unshown, func(field string) bool { return shown[field] })
	}
	if found.foreign {
		found.note = fmt.Sprintf("it belongs to %s %s, and moves only if that no longer declares it", one.Kind, owner.SeenBy(one.owner))
	} else if len(unshown) > 0 {
		found.note = "resets " + strings.Join(unshown, ", ")
	}
	return nil
}
