package ownership

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/redact"
	"fairlead.dev/internal/source/sources"
)

const (
	// firstFetch is how long a new app's source gets to publish an artifact.
	firstFetch = 2 * time.Minute
	// A suspended Kustomization has this long to build. Otherwise its files answer for it until it is resumed.
	suspendedBuildTime = 2 * time.Second
	// These keep a status small.
	maxHashes, maxUnknown, maxChildBytes = 30_000, 50, 2048

	reasonBroken = "its build is broken"
	reasonSlow   = "it is suspended, and slow to build"
	// These two stand for children that cannot be named.
	reasonUnnamedChild = "it has not applied the spec of a child yet"
	reasonTooMuch      = "too much of what it declares has not been applied yet"
)

// ErrBuilding is what a build returns while it runs beside the pass.
var ErrBuilding = errors.New("the build has not ended")

// Build is what an app's inputs render to, hooks aside.
type Build struct {
	// Withheld are the objects that a translation holds or skips.
	Objects, Withheld []manifest.Object
	// Secrets are the secret values that went in, and SecretNames the names that hold one. Either may be nil.
	Secrets, SecretNames *redact.Set
	// Applied says that the cluster has all of Objects. AppliedVersions is made by NoteVersion.
	Applied         bool
	AppliedVersions map[string]string
}

// Declarer works out what one app declares.
type Declarer struct {
	*Index
	App     core.Deliverer
	Watches *watch.Subscriber
	Now     time.Time
	// Cluster is where it applies, or nil if that cannot be told.
	Cluster *core.ClusterIdentity
	// Build builds the app from an artifact. It must read the other inputs anew.
	Build func(context.Context, sources.Source) (Build, error)
	// Recorded reports whether an object is in the inventory.
	Recorded func(manifest.ID) bool
	// Applied lasts from one declaration to the next.
	Applied *AppliedInputs
}

// declaration is a Declaration in the making.
type declaration struct {
	Declarer
	core.Declaration
	self     *app
	previous core.Declaration
	// unfinished is ErrBuilding, or nil.
	unfinished error
}

// Declare returns the value for status.declared. It fails only if an input cannot be read, or with ErrBuilding.
func (d Declarer) Declare(ctx context.Context) (*core.Declaration, error) {
	self := appOf(d.App)
	made := &declaration{Declarer: d, self: self, previous: self.declared}
	made.Generation, made.ClusterUnknown = self.generation, d.Cluster == nil
	if d.Cluster != nil && d.Cluster.Host != "" {
		made.Declaration.Cluster = &core.ClusterIdentity{Host: d.Cluster.Host, UID: d.Cluster.UID}
	}
	if err := cmp.Or(made.addOwn(ctx), made.unfinished, ctx.Err()); err != nil {
		return nil, err
	}
	// A version also changes with a status, which is not worth a write.
	same := made.Declaration
	same.AppliedVersions = made.previous.AppliedVersions
	for key, version := range same.AppliedVersions {
		if watch.Older(made.AppliedVersions[key], version) {
			return &made.Declaration, nil
		}
	}
	if reflect.DeepEqual(same, made.previous) {
		return &same, nil
	}
	return &made.Declaration, nil
}

func (d *declaration) addOwn(ctx context.Context) error {
	source, allowed, err := d.readSource(ctx, d.self.source)
	if !allowed || err != nil {
		return err
	}
	// The versions are read before the build, so that they are never newer than what was built.
	for _, ref := range d.self.values {
		input := core.DeclarationInput{Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name}
		if input.Version, err = d.versionOf(ctx, d.Watches, ref); err != nil {
			return err
		}
		d.Inputs = append(d.Inputs, input)
	}
	if source.Artifact.Digest == "" {
		d.addWithoutArtifact(source)
		return nil
	}
	build, reason := d.build(ctx, source)
	switch before := d.previous; {
	case reason == "":
		return d.addBuild(ctx, build, source)
	case d.wasBuiltBefore():
		// So the failure says nothing about these inputs.
		d.Objects, d.Unknown, d.PendingInputs, d.AppliedVersions = before.Objects, before.Unknown, before.PendingInputs, before.AppliedVersions
		for _, input := range before.Inputs[len(d.Inputs):] {
			_, _, childErr := d.readSource(ctx, refOf(input))
			err = cmp.Or(err, childErr)
		}
		return err
	}
	d.Unknown = append(d.Unknown, unknownOf(d.self, reason, source.Ref))
	return nil
}

// wasBuiltBefore reports whether the previous declaration lists the objects of the inputs that have been read so far.
func (d *declaration) wasBuiltBefore() bool {
	before := d.previous
	return before.Generation == d.Generation && len(before.Objects) > 0 &&
		len(before.Inputs) >= len(d.Inputs) && slices.Equal(before.Inputs[:len(d.Inputs)], d.Inputs)
}

// readSource makes a source an input, if the app may use it.
func (d *declaration) readSource(ctx context.Context, ref sources.Ref) (_ sources.Source, allowed bool, err error) {
	err = d.Tenancy.CheckAccess(ctx, d.Watches, d.self.id.Namespace, ref.Kind, ref.Namespace, ref.Name)
	if _, class := errclass.Of(err); class == errclass.Permanent {
		return sources.Source{}, false, nil
	}
	source, err := d.Sources.Peek(ctx, d.Watches, ref)
	if input := inputOf(source); !slices.Contains(d.Inputs, input) {
		d.Inputs = append(d.Inputs, input)
	}
	return source, true, err
}

// build returns the reason if it fails.
func (d *declaration) build(ctx context.Context, source sources.Source) (Build, string) {
	if d.self.suspended && len(d.self.paths) > 0 {
		if d.previous.Generation == d.Generation && len(d.previous.Unknown) > 0 && d.previous.Unknown[0].Reason == reasonSlow {
			return Build{}, reasonSlow
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, suspendedBuildTime)
		defer cancel()
	}
	build, err := d.Build(ctx, source)
	switch _, class := errclass.Of(err); {
	case err == nil:
		return build, ""
	case errors.Is(err, ErrBuilding):
		d.unfinished = err
	case d.self.suspended && errors.Is(ctx.Err(), context.DeadlineExceeded):
		return build, reasonSlow
	case class == errclass.Waiting:
		return build, "its inputs are not ready"
	}
	return build, reasonBroken
}

// addWithoutArtifact serves an app whose source has published nothing. If a parent has just
// given it that source, the same commit may have moved objects there.
func (d *declaration) addWithoutArtifact(source sources.Source) {
	if len(d.self.paths) == 0 {
		d.Unknown = append(d.Unknown, unknownOf(d.self, "its chart has not been fetched", source.Ref))
	}
	since := d.self.created
	if !d.self.isNew {
		since = d.declaredAt("")
	}
	if d.self.parent.Name != "" && !source.State.Failing && (d.self.isNew || d.hasNewSource()) {
		d.Unknown = append(d.Unknown, awaitingArtifact(d.self, since))
	}
}

// hasNewSource tells a source that the spec has just named from one that has been deleted, and is not worth a wait.
func (d *declaration) hasNewSource() bool {
	return len(d.previous.Inputs) > 0 && refOf(d.previous.Inputs[0]) != d.self.source ||
		slices.ContainsFunc(d.previous.Unknown, func(unknown core.UnknownObjects) bool { return unknown.Child == "" && unknown.Until != nil })
}

func awaitingArtifact(a *app, since time.Time) core.UnknownObjects {
	until := metav1.NewTime(since.Add(firstFetch).Truncate(time.Second).Local())
	return core.UnknownObjects{Reason: "its source has no artifact yet", Namespace: a.namespace, Until: &until}
}

func unknownOf(a *app, reason string, source sources.Ref) core.UnknownObjects {
	unknown := core.UnknownObjects{Reason: reason, Namespace: a.namespace}
	if len(a.paths) > 0 && !a.renames {
		unknown.Source, unknown.Paths, unknown.Affixed = new(inputOf(sources.Source{Ref: source})), a.paths, a.affixes
	}
	return unknown
}

func reveals(secrets *redact.Set, text ...any) bool {
	joined := fmt.Sprintln(text...)
	return secrets.Text(joined) != joined
}

func (d *declaration) addBuild(ctx context.Context, build Build, source sources.Source) error {
	if d.Declaration.Cluster == nil {
		d.PendingInputs, d.AppliedVersions = pack(d.pendingInputs(build)), newestVersions(build.AppliedVersions)
	}
	var hashes []hash
	for i, obj := range slices.Concat(build.Objects, build.Withheld) {
		// The manifest of a cluster-scoped object may name a namespace, which the server drops.
		unscoped := manifest.ID{Group: obj.Group, Kind: obj.Kind, Name: obj.Name}
		switch {
		case d.Recorded(obj.ID):
			hashes = append(hashes, hashOf(obj.ID))
		case d.Recorded(unscoped):
			hashes = append(hashes, hashOf(unscoped))
		case !reveals(build.SecretNames, obj.Namespace, obj.Name):
			hashes = append(hashes, hashOf(obj.ID), hashOf(unscoped))
		default:
			// A hash would allow guessing the name, which the inventory does not show yet.
			unknown := core.UnknownObjects{Reason: "the name of an object that it declares is secret", Kind: obj.Kind}
			if !reveals(build.SecretNames, obj.Namespace) {
				unknown.Namespace = obj.Namespace
			}
			if !slices.ContainsFunc(d.Unknown, func(known core.UnknownObjects) bool { return reflect.DeepEqual(known, unknown) }) {
				d.Unknown = append(d.Unknown, unknown)
			}
			continue
		}
		isApplied := build.Applied && i < len(build.Objects)
		if IsApp(obj.ID) && !isApplied && d.Declaration.Cluster == nil && !obj.Directives.Ignore && len(d.Unknown) <= maxUnknown {
			if err := d.addChild(ctx, build, obj, source); err != nil {
				return err
			}
		}
	}
	if len(hashes) > maxHashes {
		hashes, d.PendingInputs, d.Unknown = nil, nil, append(d.Unknown, unknownOf(d.self, "it has too many objects to list", source.Ref))
	}
	if len(d.Unknown) > maxUnknown {
		d.Unknown = []core.UnknownObjects{{Reason: reasonTooMuch}}
	}
	d.Objects = pack(hashes)
	return nil
}

// addChild answers for a child that cannot answer for itself, because the cluster lacks it or has another spec for it.
func (d *declaration) addChild(ctx context.Context, build Build, obj manifest.Object, own sources.Source) error {
	child := decodeApp(obj.Content())
	live, err := d.follow(ctx, d.Watches, obj.ID)
	if child == nil || err != nil {
		return err
	}
	if live.Item != nil && (live.Item.spec == child.spec || obj.Directives.IfNotPresent) {
		d.AppliedVersions = NoteVersion(d.AppliedVersions, obj.ID, live.Item.version)
		return nil
	}
	const reason = "its parent has not applied its spec yet"
	// The paths are checked as written too, since cleaning one can change a secret value past recognition.
	spec, _ := obj.Content().Object["spec"].(map[string]any)
	shown := fmt.Sprintln(child.source, child.paths, child.namespace)
	if reveals(build.SecretNames, obj.Namespace, obj.Name) || reveals(build.Secrets, shown, spec["path"], spec["components"]) ||
		len(obj.Encode())+len(shown) > maxChildBytes {
		d.Unknown = append(d.Unknown, core.UnknownObjects{Reason: reasonUnnamedChild})
		return nil
	}
	source, found := own, []core.UnknownObjects(nil)
	if len(child.paths) > 0 {
		var allowed bool
		if source, allowed, err = d.readSource(ctx, child.source); err != nil {
			return err
		}
		if source.Artifact.Digest == "" && allowed {
			if !source.State.Failing {
				found = append(found, awaitingArtifact(child, d.declaredAt(obj.Encode())))
			}
			found = append(found, core.UnknownObjects{Reason: reason, Namespace: child.namespace})
		}
		if source.Artifact.Digest == "" {
			source = own
		}
	}
	for _, unknown := range append(found, unknownOf(child, reason, source.Ref)) {
		unknown.Child, unknown.Remote = obj.Encode(), child.access.KubeConfig != nil
		d.Unknown = append(d.Unknown, unknown)
	}
	return nil
}

// declaredAt is when a child, or with "" the app itself, was first declared without an artifact.
func (d *declaration) declaredAt(child string) time.Time {
	for _, unknown := range d.previous.Unknown {
		if unknown.Child == child && unknown.Until != nil {
			return unknown.Until.Add(-firstFetch)
		}
	}
	return d.Now
}

func inputOf(source sources.Source) core.DeclarationInput {
	return core.DeclarationInput{Kind: source.Ref.Kind, Namespace: source.Ref.Namespace, Name: source.Ref.Name, Version: source.Artifact.Digest}
}

func refOf(input core.DeclarationInput) sources.Ref {
	return sources.Ref{Kind: input.Kind, Namespace: input.Namespace, Name: input.Name}
}

func nameOf(id manifest.ID) types.NamespacedName {
	return types.NamespacedName{Namespace: id.Namespace, Name: id.Name}
}
