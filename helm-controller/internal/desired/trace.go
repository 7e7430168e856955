package desired

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/helm-controller/internal/helm"
	"fairlead.dev/internal/build/helmchart"
	"fairlead.dev/internal/build/helmrevision"
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/redact"
)

const (
	// openTimeout keeps a silent source-controller from holding up drift repair for long.
	openTimeout = 10 * time.Second
	openRetry   = time.Minute
)

// Observed is a HelmRelease and its release.
type Observed struct {
	HelmRelease *helmv1.HelmRelease
	Stored      *helm.Stored
	// Wanted is nil if the chart or the values cannot be had.
	Wanted *Release
	// IsOnRecord says that the HelmRelease has made or adopted the newest revision.
	IsOnRecord bool
	// IsAsWanted reports whether the newest revision is known to have the wanted chart and values.
	IsAsWanted func() bool
}

// MayHoldSecrets reports whether secret values may have gone into the newest revision, or will go into the next.
func (o Observed) MayHoldSecrets() bool {
	hr := o.HelmRelease
	if uses := helmrevision.HasSecretInputs(&hr.Spec); uses || o.Stored.Newest == nil {
		return uses
	}
	switch label := o.Stored.Revisions[0].SecretInputs; {
	case label == "true":
		return true
	case !o.IsOnRecord:
		// The helm command copies the label from the revision before.
		return o.Stored.Newest.MayLookUp
	case label == "false":
		return false
	}
	// An earlier version has made the revision, and the spec may have had secret inputs then.
	return o.Stored.Newest.MayLookUp || hr.Status.LastAttemptedGeneration != hr.Generation && !o.IsAsWanted()
}

// Tracer follows secret values through the templates of one release. Jobs may use its sets and Builds at any time.
type Tracer struct {
	// Secrets holds every secret value that the release is known to contain, and all that Derived suspects.
	Secrets redact.Set
	Derived redact.Derived

	download func(context.Context, core.Artifact) ([]byte, error)
	// generation is the last spec whose words were learnt, and revision the last that was checked.
	generation int64
	revision   *helm.Release
	// knowsChart says that a chart was opened. Until then, all that the spec does not explain is masked.
	knowsChart atomic.Bool
	openAt     time.Time
}

// NewTracer returns a Tracer that gets charts from download.
func NewTracer(download func(context.Context, core.Artifact) ([]byte, error)) *Tracer {
	t := &Tracer{download: download}
	t.Secrets.Include(&t.Derived.Values)
	return t
}

// isTracing also holds for suspects from before, which a chart may yet clear.
func (t *Tracer) isTracing(o Observed) bool {
	return t.revision != nil || t.knowsChart.Load() || o.MayHoldSecrets()
}

// Build returns the wanted chart and values. The chart is downloaded only when a job asks for it.
func (t *Tracer) Build(o Observed) helm.Build {
	wanted, tracing := o.Wanted, t.isTracing(o)
	if tracing {
		t.Derived.AddPublic(wanted.public...)
	}
	return helm.Build{
		Values: wanted.Values,
		Open:   func(ctx context.Context) (helmchart.Source, error) { return t.open(ctx, wanted, tracing) },
		LearnPublic: func(ctx context.Context) {
			if !tracing {
				t.learn(ctx, wanted)
			}
		},
	}
}

// learn takes in the words of wanted. Without the chart's, more is masked; its error is for the job that needs the chart to report.
func (t *Tracer) learn(ctx context.Context, wanted *Release) {
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	t.Derived.AddPublic(wanted.public...)
	_, _ = t.open(ctx, wanted, true)
}

func (t *Tracer) open(ctx context.Context, wanted *Release, tracing bool) (source helmchart.Source, err error) {
	archive := helmchart.Archive{ValuesFiles: wanted.Chart.ValuesFiles, Secrets: &t.Secrets}
	if tracing {
		archive.Derived = &t.Derived
	}
	if archive.Decryptor, err = wanted.Keys.Decryptor(); err != nil {
		return source, err
	}
	if archive.Content, err = t.download(ctx, wanted.Chart.Artifact); err != nil {
		return source, fmt.Errorf("downloading the chart: %w", err)
	}
	if source, err = archive.Open(ctx); err == nil && tracing {
		t.knowsChart.Store(true)
	}
	return source, err
}

// Trace has the masks cover the stored revision and the names on record. After a restart, nothing else would open the chart.
func (t *Tracer) Trace(ctx context.Context, o Observed, recorded inventory.Set, now time.Time) {
	if !t.isTracing(o) {
		return
	}
	if t.generation != o.HelmRelease.Generation {
		t.generation = o.HelmRelease.Generation
		t.Derived.AddPublic(helmrevision.PublicInputs(o.HelmRelease, nil)...)
	}
	if o.Stored.Newest == nil {
		return
	}
	if !t.knowsChart.Load() && o.Wanted != nil && !now.Before(t.openAt) {
		t.learn(ctx, o.Wanted)
		t.openAt = now.Add(openRetry)
	}
	if t.revision != o.Stored.Newest && o.MayHoldSecrets() {
		t.revision = o.Stored.Newest
		t.revision.Trace(&t.Derived)
		for id := range recorded {
			t.Derived.CheckName(id.Name)
			t.Derived.CheckName(id.Namespace)
		}
	}
}
