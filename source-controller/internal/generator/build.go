package generator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/api/core"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/source/archive"
	"fairlead.dev/internal/source/artifact"
	"fairlead.dev/internal/source/compose"
	"fairlead.dev/source-controller/internal/store"
)

// product is the newest artifact of an output. It is in the store, but may not be on offer.
type product struct {
	artifact *core.Artifact
	// inputs and content identify what it was made from, and its files.
	inputs, content string
}

func ownerOf(namespace, name string) store.Owner {
	return store.Owner{Kind: sourcev1.ExternalArtifactKind, Namespace: namespace, Name: name}
}

// buildAll goes on after a failure, since that brings back the lost files of the other artifacts.
func (r *reconciler) buildAll(ctx context.Context, p *pass, in *inputs) (failure error) {
	made := make(map[string]product, len(p.State.outputs))
	for _, output := range p.State.outputs {
		next, err := r.build(ctx, p, in, output)
		if err != nil {
			next = p.State.made[output.Name]
		}
		made[output.Name], failure = next, cmp.Or(failure, err)
	}
	p.State.made = made
	return failure
}

func (r *reconciler) build(ctx context.Context, p *pass, in *inputs, output compose.Output) (product, error) {
	last := p.State.made[output.Name]
	held := !p.Requested && r.Store.Holds(last.artifact)
	if held && last.inputs == in.id {
		return last, nil
	}
	tree, err := output.Build(ctx, in.files(ctx), artifact.Limits(r.Limits))
	if ctx.Err() != nil {
		return product{}, ctx.Err()
	} else if err != nil {
		return product{}, errclass.Terminal(meta.BuildFailedReason, err)
	}
	next := product{artifact: last.artifact.DeepCopy(), inputs: in.id, content: tree.Digest()}
	if !held || last.content != next.content {
		var offered *core.Artifact
		if entry := p.Object.Status.Find(output.Name); entry != nil {
			offered = entry.Artifact()
		}
		content := store.Content{Extension: ".tar.gz", Write: r.packer(ctx, tree)}
		if next.artifact, err = r.Store.Publish(ownerOf(p.Object.Namespace, output.Name), offered, content); err != nil {
			return product{}, errclass.Retry(meta.ArtifactFailedReason, fmt.Errorf("storing artifact %s: %w", output.Name, err))
		}
	}
	in.describe(next.artifact, output)
	next.artifact.LastUpdateTime = metav1.NewTime(p.Now()).Rfc3339Copy()
	return next, nil
}

// describe gives an artifact its revisions.
func (in *inputs) describe(made *core.Artifact, output compose.Output) {
	made.Revision, made.Metadata = "latest@"+made.Digest, nil
	if alias, given := strings.CutPrefix(output.Revision, "@"); given {
		made.Revision = in.byAlias[alias].Artifact.Revision
	}
	if alias, given := strings.CutPrefix(output.OriginRevision, "@"); given {
		made.Metadata = map[string]string{sourcev1.OriginRevisionKey: originOf(in.byAlias[alias].Artifact)}
	}
}

func (r *reconciler) packer(ctx context.Context, tree *artifact.Tree) func(io.Writer) error {
	return func(w io.Writer) error {
		content := archive.New(r.Limits, nil)
		defer content.Close()
		if err := content.AddUnpacked(tree); err != nil {
			return err
		}
		return content.Write(ctx, w)
	}
}

func (r *reconciler) isLost(entry sourcev1.ExternalArtifactReference) bool {
	return !r.Store.Holds(entry.Artifact())
}

func (r *reconciler) hasLostFiles(generator *sourcev1.ArtifactGenerator) bool {
	return slices.ContainsFunc(generator.Status.Inventory, r.isLost)
}

// restore makes the lost artifacts of a suspended or failing generator again,
// as far as today's sources give the same files.
func (r *reconciler) restore(ctx context.Context, watches *watch.Subscriber, generator *sourcev1.ArtifactGenerator) error {
	in, err := r.gather(ctx, r.lastGood, watches, generator)
	if err != nil {
		return err
	}
	defer in.close()
	outputs, err := compose.Plan(&generator.Spec, in.files(ctx))
	failures := []error{err}
	for _, output := range outputs {
		entry := generator.Status.Find(output.Name)
		if entry == nil || !r.isLost(*entry) {
			continue
		}
		tree, err := output.Build(ctx, in.files(ctx), artifact.Limits(r.Limits))
		if err == nil && store.BelongsTo(entry.Artifact(), ownerOf(generator.Namespace, output.Name)) {
			err = r.Store.Restore(entry.Artifact(), r.packer(ctx, tree))
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}
