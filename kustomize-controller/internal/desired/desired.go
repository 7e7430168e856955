// Package desired works out which objects a Kustomization asks for: it gathers
// the inputs, then downloads, decrypts, builds and substitutes.
package desired

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/fluxcd/pkg/apis/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/build/keyring"
	"fairlead.dev/internal/build/render"
	"fairlead.dev/internal/build/substitute"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/compat/flux"
	"fairlead.dev/internal/controller/refs"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/delivery/hooks"
	"fairlead.dev/internal/delivery/plankey"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/redact"
	"fairlead.dev/internal/source/artifact"
	"fairlead.dev/internal/source/sources"
)

// Builder builds Kustomizations. It is safe for concurrent use.
type Builder struct {
	Sources   *sources.Reader
	Refs      *refs.Reader
	Artifacts *artifact.Cache
	Renderer  *render.Renderer
	Tenancy   cluster.Tenancy
	Keyring   keyring.Keyring

	schemas watch.Shared[*cluster.Cluster, substitute.Schemas]
}

// Set is a finished build. It is immutable.
type Set struct {
	hooks.Schedule
	// Fingerprint covers all objects and hooks. It could betray secret values, so it stays in memory.
	Fingerprint [sha256.Size]byte
	// Secrets holds every secret value that went into Objects.
	Secrets *redact.Set
	// SecretNames holds the names and namespaces that a decrypted or substituted secret went into.
	SecretNames *redact.Set
	// Digests identify the manifests that a restart must not apply again, and may be shown.
	Digests map[manifest.ID]string
	// Withheld are the objects that a translation has held or skipped, and Translation says why.
	Withheld    []manifest.Object
	Translation []core.TranslationNote
	// Installation is what the build holds of Flux. Refusal says why a limit in it cannot be carried over.
	Installation flux.Installation
	Refusal      error
	// InputsID and Source say what was built.
	InputsID string
	Source   sources.Source

	rendered *render.Result
	settings [sha256.Size]byte
}

// Declared returns the objects, hooks aside, that are in the source, whether or not they can be applied.
func (s *Set) Declared() []manifest.Object { return slices.Concat(s.Objects, s.Withheld) }

// Request asks for one build.
type Request struct {
	Inputs Inputs
	// Cluster gives the schemas of custom kinds to substitution.
	Cluster *cluster.Cluster
	Watches *watch.Subscriber
	// Previous, if set, is reused as far as its inputs are the same.
	Previous *Set
	// Refresh bypasses the build cache.
	Refresh bool
	// Key is asked if an object that needs a digest holds a secret value. It is nil for a build that is not applied.
	Key func() (plankey.Key, error)
}

// Build returns the objects for a request. Its errors are marked for the
// lifecycle driver, and hold no secret value.
func (b *Builder) Build(ctx context.Context, request Request) (*Set, error) {
	inputs := request.Inputs
	tree, err := b.Artifacts.Get(ctx, inputs.Source.Artifact)
	if err != nil {
		return nil, errclass.Retry(meta.ArtifactFailedReason, fmt.Errorf("downloading revision %s: %w", inputs.Source.Artifact.Revision, err))
	}
	set := &Set{InputsID: inputs.ID, Source: inputs.Source, settings: inputs.settings}
	set.rendered, err = b.render(ctx, inputs, tree, request.Refresh)
	if errors.Is(err, render.ErrPathNotFound) {
		return nil, errclass.Retry(meta.InvalidPathReason, err)
	}
	if err != nil {
		return nil, errclass.Retry(meta.BuildFailedReason, err)
	}
	if previous := request.Previous; previous != nil && previous.rendered == set.rendered && previous.settings == set.settings {
		same := *previous
		same.InputsID, same.Source = set.InputsID, set.Source
		return &same, nil
	}
	return set, errclass.Retry(meta.BuildFailedReason, b.finish(ctx, request, tree, set))
}

func (b *Builder) render(ctx context.Context, inputs Inputs, tree *artifact.Tree, refresh bool) (*render.Result, error) {
	spec := &inputs.owner.Spec
	request := render.Request{Tree: tree, Spec: spec, Scope: inputs.owner.Namespace, Owner: client.ObjectKeyFromObject(inputs.owner).String(), Refresh: refresh}
	if spec.Decryption == nil {
		return b.Renderer.Render(ctx, request)
	}
	decryptor, err := inputs.keys.Decryptor()
	if err != nil {
		return nil, err
	}
	witness := &decryptionWitness{Decryptor: decryptor}
	request.Decryptor = witness
	result, err := b.Renderer.Render(ctx, request)
	return result, witness.mask(err, plainText{tree, spec})
}

func (b *Builder) finish(ctx context.Context, request Request, tree *artifact.Tree, set *Set) (err error) {
	set.Secrets = &redact.Set{}
	set.Secrets.Add(set.rendered.Secrets.Values()...)
	objects, compatibility := set.rendered.Objects, request.Inputs.owner.Spec.Compatibility
	if inputs := request.Inputs; inputs.substitutes() {
		set.Secrets.Add(inputs.secretValues...)
		schemas := b.schemas.Get(request.Watches, request.Cluster, func(context.Context) substitute.Schemas {
			return substitute.ClusterSchemas(request.Cluster.Discovery.RESTClient())
		})
		if objects, err = substitute.Apply(ctx, objects, inputs.variables, flux.SchemasFor(compatibility, schemas), set.Secrets); err != nil {
			return err
		}
	}
	trace := newTrace(request.Inputs, tree, set.rendered)
	set.SecretNames = trace.secretNames(objects)
	folded := make([]manifest.Object, len(objects))
	for i, obj := range objects {
		if folded[i], err = render.FoldStringData(obj); err != nil {
			return set.SecretNames.Error(err)
		}
		set.Secrets.Add(folded[i].SecretValues()...)
	}
	translated := flux.TranslateFor(compatibility, folded)
	set.Withheld, set.Translation = translated.Withheld, flux.StatusOf(translated.Notes, set.Secrets, set.SecretNames)
	set.Installation, err = flux.InstallationIn(translated.Notes)
	set.Refusal = set.SecretNames.Error(set.Secrets.Error(err))
	if set.Digests, err = trace.digests(translated.All, request.Key); err != nil {
		return err
	}
	// A withheld object counts twice, since to apply it and to drop it are both changes.
	set.Fingerprint = fingerprint(slices.Concat(translated.All, translated.Withheld))
	set.Schedule, err = hooks.Sort(translated.Objects)
	return set.SecretNames.Error(set.Secrets.Error(err))
}

// fingerprint leaves out the order, so that moving a manifest to another file is no change.
func fingerprint(objects []manifest.Object) [sha256.Size]byte {
	hashes := make([][]byte, len(objects))
	for i, obj := range objects {
		hash := obj.Hash()
		hashes[i] = hash[:]
	}
	slices.SortFunc(hashes, bytes.Compare)
	return sha256.Sum256(bytes.Join(hashes, nil))
}
