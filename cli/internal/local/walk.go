package local

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/build/render"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/compat/flux"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/redact"
)

// maxPasses bounds a chain of builds in which each makes the variables of an earlier one.
const maxPasses = 10

var (
	kustomizationKind = schema.GroupKind{Group: kustomizev1.GroupVersion.Group, Kind: kustomizev1.KustomizationKind}
	helmReleaseKind   = schema.GroupKind{Group: helmv1.GroupVersion.Group, Kind: helmv1.HelmReleaseKind}
)

// app is a Kustomization or HelmRelease, and what it builds.
type app struct {
	manifest.ID
	// parent is nil for one that the user named.
	parent *app

	objects, hooks []manifest.Object
	// withheld are the objects that a translation has held or skipped, and translation says why.
	withheld    []manifest.Object
	translation []flux.Note
	// crds come from a chart's crds folders, and are no part of its release.
	crds []manifest.Object
	// err says why it could not be built or compared.
	err error
	// skipped says that it is a child whose files are not here.
	skipped bool
	notes   []string
	// lacking names the sources of variables that a survey had to do without.
	lacking []string

	secrets *redact.Set
	// derived is set for a release with secret inputs, and secrets includes what it finds.
	derived *redact.Derived
	// usesSecrets says that its live objects may hold secret values that secrets lacks.
	usesSecrets bool

	access  cluster.Access
	ignore  []core.IgnoreRule
	force   bool
	prunes  bool
	guarded bool
	// source and path are a Kustomization's, as status.pruneBaseline has them.
	source, path string
	// newNamespace is created if it is missing.
	newNamespace string
	// reinstall says why the running release would be uninstalled first, if it would.
	reinstall string
}

func (a *app) note(format string, args ...any) {
	a.notes = append(a.notes, fmt.Sprintf(format, args...))
}

// builder builds apps from local files.
type builder struct {
	options  *options
	inputs   *inputs
	sources  *sources
	renderer *render.Renderer
	// comparing renders a chart for the release and the cluster as they are.
	comparing bool
	// surveying goes on without the keys and variables that only a cluster has.
	surveying bool
}

func newBuilder(o *options, in *inputs) *builder {
	return &builder{options: o, inputs: in, sources: newSources(), renderer: render.New(render.Options{})}
}

// walk builds roots and, if asked, their descendants. One may need a ConfigMap
// or Secret that a later one makes, so it goes round until nothing changes.
func (b *builder) walk(ctx context.Context, roots []manifest.ID) ([]*app, error) {
	for range maxPasses {
		var apps []*app
		seen := map[manifest.ID]bool{}
		add := func(id manifest.ID, parent *app) {
			if !seen[id] {
				seen[id], apps = true, append(apps, &app{ID: id, parent: parent, secrets: &redact.Set{}})
			}
		}
		for _, id := range roots {
			add(id, nil)
		}
		for i := 0; i < len(apps) && ctx.Err() == nil; i++ {
			b.build(ctx, apps[i])
			for _, child := range b.record(ctx, apps[i]) {
				add(child, apps[i])
			}
		}
		if inputs, sources := b.inputs.settled(), b.sources.settled(b.inputs); ctx.Err() != nil || inputs && sources {
			return apps, ctx.Err()
		}
	}
	return nil, errors.New("the builds keep changing each other's variables or values")
}

// record offers an app's objects to other builds, and returns the children to build.
func (b *builder) record(ctx context.Context, a *app) (children []manifest.ID) {
	if !b.options.recursive {
		return nil
	}
	for _, obj := range a.objects {
		if a.access.KubeConfig != nil {
			if flux.IsApp(obj.ID) {
				a.note("%s is left out, since it goes to another cluster", obj.ID)
			}
			continue
		}
		// The cluster's copy is the one that counts if the manifest is not applied over it.
		if liveWins := obj.Directives.Ignore || obj.Directives.IfNotPresent; !liveWins || !b.existsLive(ctx, obj.ID) {
			b.inputs.built[obj.ID], b.inputs.makers[obj.ID] = obj, a
		}
		if flux.IsApp(obj.ID) {
			children = append(children, obj.ID)
		}
	}
	return children
}

func (b *builder) existsLive(ctx context.Context, id manifest.ID) bool {
	live, _ := b.inputs.server.read(ctx, id)
	return live != nil
}

func (b *builder) build(ctx context.Context, a *app) {
	obj, err := b.inputs.find(ctx, a, a.ID)
	if obj != nil && err == nil {
		err = b.inputs.server.checkAccess(ctx, *obj)
	}
	switch {
	case err != nil:
	case obj == nil:
		err = errors.New("it is not in the cluster; check its name and -n, or pass its manifest with -f")
	case a.Namespace == "":
		err = errors.New("it has no namespace: set metadata.namespace, or spec.targetNamespace in its parent")
	case a.GroupKind() == kustomizationKind:
		err = b.buildKustomization(ctx, a, *obj)
	default:
		err = b.buildRelease(ctx, a, *obj)
	}
	// A survey lists the object as held.
	if err == nil && !b.surveying {
		_, err = flux.InstallationIn(a.translation)
	}
	var absent *absentSourceError
	if errors.As(err, &absent) && a.parent != nil {
		a.skipped, err = true, nil
		a.note("left out: %v", absent)
	}
	for _, obj := range slices.Concat(a.objects, a.hooks) {
		a.conceal(obj)
	}
	if a.err = a.secrets.Error(err); err != nil {
		a.objects, a.hooks, a.crds = nil, nil, nil
	}
	for _, note := range a.translation {
		if note.Outcome == core.TranslationHeld {
			a.note("held: %s", note)
		}
	}
}

// conceal makes the values of a Secret secret wherever else they appear.
func (a *app) conceal(obj manifest.Object) {
	if folded, err := render.FoldStringData(obj); err == nil {
		a.secrets.Add(folded.SecretValues()...)
	}
}

// decode reads an object into its Go type. A misspelt field in a file is an error, as it is for the server.
func decode(obj manifest.Object, into any) error {
	content := obj.Content()
	fromFile := content.GetUID() == ""
	return runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(content.Object, into, fromFile)
}

// decodeLive reads the cluster's copy of an object, and leaves into as it is if there is none.
func (b *builder) decodeLive(ctx context.Context, id manifest.ID, into any) error {
	live, err := b.inputs.server.read(ctx, id)
	if live == nil {
		return err
	}
	return decode(*live, into)
}

func failures(apps []*app) error {
	var errs []error
	for _, a := range apps {
		if a.err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", a.secrets.Text(a.String()), a.err))
		}
	}
	return errors.Join(errs...)
}
