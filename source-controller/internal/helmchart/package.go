package helmchart

import (
	"context"
	"fmt"
	"io"

	"github.com/fluxcd/pkg/apis/meta"

	"fairlead.dev/api/core"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/source/artifact"
	"fairlead.dev/internal/source/sources"
	"fairlead.dev/source-controller/internal/chartpack"
	"fairlead.dev/source-controller/internal/store"
)

// packageFromSource publishes the chart that lies in a GitRepository or Bucket.
func (j *job) packageFromSource(ctx context.Context, p *pass) error {
	if err := refuseVerification(p); err != nil {
		return err
	}
	source, err := j.source(ctx)
	if err != nil {
		return err
	}
	if j.refresh || p.State.examined != source.Digest || j.held().spec != specDigest(j.chart.Spec) {
		// A pass that fails must not be followed by one that looks no further.
		p.State.examined = ""
		tree, err := j.unpack(ctx, source)
		if err != nil {
			return err
		}
		if err := j.repackage(ctx, p, tree); err != nil {
			return errclass.Retry(chartPackageFailedReason, err)
		}
	}
	p.State.examined, j.chart.Status.ObservedSourceArtifactRevision = source.Digest, source.Revision
	return nil
}

func (j *job) repackage(ctx context.Context, p *pass, tree *artifact.Tree) error {
	spec, status := j.chart.Spec, j.chart.Status
	chart, err := chartpack.Open(tree, spec.Chart, j.Limits)
	if err != nil {
		return errclass.Retry(invalidChartReferenceReason, err)
	}
	held, made := j.held(), provenance{spec: specDigest(spec)}
	if held.spec == made.spec && spec.ReconcileStrategy == sourcev1.ReconcileStrategyChartVersion &&
		status.ObservedChartName == chart.Name && status.Artifact.Revision == chart.Version {
		return nil
	}
	valuesFiles, err := chartpack.FindValues(spec.ValuesFiles, spec.IgnoreMissingValuesFiles, "the source", tree.Exists)
	if err != nil {
		return errclass.Retry(valuesFilesFailedReason, err)
	}
	if err := chart.Gather(valuesFiles); err != nil {
		return err
	}
	// While the chart's own files stay, so do its dependencies: a commit elsewhere must not upgrade a release.
	var pinned []string
	made.inputs = chart.Digest()
	if last := provenanceOf(status.Artifact); last.inputs == made.inputs && (!j.refresh || len(chart.Needs) == 0) {
		if pinned = last.versions; held.spec == made.spec {
			return nil
		}
	}
	if made.versions, err = j.supply(ctx, chart, pinned); err != nil {
		return err
	}
	content := store.Content{Revision: chart.Version, Write: func(w io.Writer) error { return chart.Write(ctx, w) }}
	return j.publish(p, chart.Name, content, made, valuesFiles)
}

// packageAgain succeeds if the source still has the files that the artifact was made from.
func (j *job) packageAgain(ctx context.Context) error {
	source, err := j.source(ctx)
	if err != nil {
		return err
	}
	tree, err := j.unpack(ctx, source)
	if err != nil {
		return err
	}
	status := j.chart.Status
	chart, err := chartpack.Open(tree, j.chart.Spec.Chart, j.Limits)
	if err != nil {
		return err
	}
	if err := chart.Gather(status.ObservedValuesFiles); err != nil {
		return err
	}
	made := provenanceOf(status.Artifact)
	if chart.Digest() != made.inputs {
		return fmt.Errorf("the chart has changed in %s", source.Revision)
	}
	if _, err := j.supply(ctx, chart, made.versions); err != nil {
		return err
	}
	return j.Store.Restore(status.Artifact, func(w io.Writer) error { return chart.Write(ctx, w) })
}

func (j *job) sourceOwner() store.Owner {
	ref := j.chart.Spec.SourceRef
	return store.Owner{Kind: ref.Kind, Namespace: j.chart.Namespace, Name: ref.Name}
}

func (j *job) source(ctx context.Context) (*core.Artifact, error) {
	ref := sources.Ref(j.sourceOwner())
	source, err := j.sources.Get(ctx, j.watches, ref)
	if err != nil {
		return nil, err
	}
	if !store.BelongsTo(&source.Artifact, j.sourceOwner()) {
		return nil, errclass.Retry(meta.ArtifactFailedReason, fmt.Errorf("the status of %s names an artifact that is not its own", ref))
	}
	return &source.Artifact, nil
}

// unpack reads a source's artifact once for all the charts that a commit wakes.
func (j *job) unpack(ctx context.Context, source *core.Artifact) (tree *artifact.Tree, err error) {
	owner := j.sourceOwner()
	if err := j.requireHeld(owner.Kind, source); err != nil {
		return nil, err
	}
	err = j.trees.with(ctx, owner, func(known **artifact.Tree) error {
		if tree = *known; tree != nil && tree.Digest() == source.Digest {
			return nil
		}
		tree, *known = nil, nil
		file, err := j.Store.Read(source)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		tree, err = artifact.Read(file, artifact.Limits(j.Limits))
		*known = tree
		return err
	})
	return tree, errclass.Retry(meta.ArtifactFailedReason, err)
}
