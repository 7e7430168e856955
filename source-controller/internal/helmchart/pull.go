package helmchart

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	apimeta "k8s.io/apimachinery/pkg/api/meta"

	"fairlead.dev/api/core"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/errclass"
	"fairlead.dev/source-controller/internal/chartindex"
	"fairlead.dev/source-controller/internal/chartpack"
	"fairlead.dev/source-controller/internal/helmrepository"
	"fairlead.dev/source-controller/internal/store"
)

// pullFromRepository publishes a repository's archive as it is.
func (j *job) pullFromRepository(ctx context.Context, p *pass) error {
	wanted, err := chartindex.ParseRange(j.chart.Spec.Version)
	if err != nil {
		return errclass.Terminal(invalidChartReferenceReason, fmt.Errorf("version: %w", err))
	}
	repository, err := j.repository(ctx)
	if err != nil {
		return err
	}
	if isRegistry(repository) {
		err = j.pullFromRegistry(ctx, p, repository, wanted)
	} else {
		err = j.pullFromServer(ctx, p, repository, wanted)
	}
	return helmrepository.Failure(chartPullFailedReason, err)
}

func (j *job) pullFromServer(ctx context.Context, p *pass, repository *sourcev1.HelmRepository, wanted chartindex.Range) error {
	if err := refuseVerification(p); err != nil {
		return err
	}
	server, err := j.Connector.Server(ctx, j.watches, repository)
	if err != nil {
		return err
	}
	index, err := indexOf(repository, server)
	if err != nil {
		return err
	}
	status := &j.chart.Status
	if status.ObservedSourceArtifactRevision == index.Revision && j.held().spec == specDigest(j.chart.Spec) {
		return nil
	}
	if err := j.requireHeld(sourcev1.HelmRepositoryKind, index); err != nil {
		return err
	}
	entry, err := j.findEntry(ctx, index, j.chart.Spec.Chart, wanted)
	if err != nil {
		return err
	}
	found, err := j.serverOffer(ctx, repository, server, entry)
	if err != nil {
		return err
	}
	return j.accept(ctx, p, found, index.Revision)
}

func (j *job) pullFromRegistry(ctx context.Context, p *pass, repository *sourcev1.HelmRepository, wanted chartindex.Range) error {
	trust, err := j.trust(ctx, p)
	if err != nil {
		return err
	}
	// As a suspended index does, a suspended registry holds its charts at their versions.
	if held := j.held(); apimeta.IsStatusConditionTrue(repository.Status.Conditions, core.SuspendedCondition) &&
		held.spec == specDigest(j.chart.Spec) && trust.covers(p, held.inputs) {
		return nil
	}
	found, err := j.registryOffer(ctx, repository, j.chart.Spec.Chart, wanted)
	if err != nil {
		return err
	}
	if err := trust.verify(ctx, p, found); err != nil {
		return err
	}
	return j.accept(ctx, p, found, "")
}

// accept publishes an offer, unless the status describes it already.
func (j *job) accept(ctx context.Context, p *pass, found offer, sourceRevision string) (err error) {
	spec, status := j.chart.Spec, &j.chart.Status
	held, made := j.held(), provenance{spec: specDigest(spec), inputs: found.digest, versions: []string{found.version}}
	if held.spec == made.spec && held.inputs == made.inputs {
		status.ObservedSourceArtifactRevision = sourceRevision
		return nil
	}
	file := status.Artifact
	if held.inputs != made.inputs {
		if file, err = found.download(ctx); err != nil {
			return err
		}
	}
	summary, err := j.inspect(file)
	if err != nil {
		return fmt.Errorf("%s %s: %w", spec.Chart, found.version, err)
	}
	place := fmt.Sprintf("the chart %s %s", summary.Name, summary.Version)
	valuesFiles, err := chartpack.FindValues(spec.ValuesFiles, spec.IgnoreMissingValuesFiles, place, func(name string) bool { return summary.Files[name] })
	if err != nil {
		return errclass.Retry(valuesFilesFailedReason, err)
	}
	if err := j.publish(p, summary.Name, store.Content{Revision: summary.Version, Write: j.copyOf(file)}, made, valuesFiles); err != nil {
		return err
	}
	status.ObservedSourceArtifactRevision = sourceRevision
	return nil
}

func (j *job) pullAgain(ctx context.Context) error {
	last := j.chart.Status.Artifact
	made := provenanceOf(last)
	repository, err := j.repository(ctx)
	if err != nil {
		return err
	}
	// The spec may be what broke, so the name in it comes second.
	var failures []error
	for _, name := range slices.Compact([]string{j.chart.Status.ObservedChartName, j.chart.Spec.Chart}) {
		err := j.Store.Restore(last, func(w io.Writer) error { return j.copyVersion(ctx, w, repository, name, made) })
		if err == nil {
			return nil
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

func (j *job) copyVersion(ctx context.Context, w io.Writer, repository *sourcev1.HelmRepository, name string, made provenance) error {
	if isRegistry(repository) {
		remote, err := j.openRegistry(ctx, repository, name)
		if err != nil {
			return err
		}
		// By digest, since the tag may have moved.
		return j.copyChartLayer(ctx, w, remote, made.inputs)
	}
	file, _, err := j.fetch(ctx, repository, name, strings.Join(made.versions, ""))
	if err != nil {
		return err
	}
	return j.copyOf(file)(w)
}
