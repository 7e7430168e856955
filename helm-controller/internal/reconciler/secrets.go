package reconciler

import (
	"context"
	"sync/atomic"
	"time"

	"fairlead.dev/helm-controller/internal/helm"
	"fairlead.dev/internal/build/helmrevision"
	"fairlead.dev/internal/redact"
)

const (
	// openTimeout keeps a silent source-controller from holding up drift repair for long.
	openTimeout = 10 * time.Second
	openRetry   = time.Minute
)

// trace follows secret values through a release's templates.
type trace struct {
	redact.Derived
	// generation is the last spec whose words were learnt, and revision the last that was checked.
	generation int64
	revision   *helm.Release
	// knowsChart says that a chart was opened. Until then, all that the spec does not explain is masked.
	knowsChart atomic.Bool
	openAt     time.Time
}

// mayHoldSecrets reports whether secret values may have gone into the newest revision, or will go into the next.
func (r *run) mayHoldSecrets() bool {
	if uses := helmrevision.HasSecretInputs(&r.hr.Spec); uses || r.stored.Newest == nil {
		return uses
	}
	if label := r.stored.Revisions[0].SecretInputs; label != "" {
		return label == "true"
	}
	// Nothing says so for a revision that was adopted, or made by an earlier version, and the spec may have had them before.
	asWanted := r.stored.Revisions[0].UID == r.State.settled || r.want != nil && r.releaseState().Matches
	return r.newestSnapshot() != nil && r.hr.Status.LastAttemptedGeneration != r.hr.Generation && !asWanted
}

// isTracing also holds for suspects from before, which a chart may yet clear.
func (r *run) isTracing() bool { return r.State.trace.revision != nil || r.mayHoldSecrets() }

// traceSecrets has the masks cover the stored revision. After a restart, nothing else would open the chart that holds its SOPS values.
func (r *run) traceSecrets(ctx context.Context) {
	t := r.State.trace
	if !r.isTracing() {
		return
	}
	if t.generation != r.hr.Generation {
		t.generation = r.hr.Generation
		t.AddPublic(helmrevision.PublicInputs(r.hr, nil)...)
	}
	if r.stored.Newest == nil {
		return
	}
	if !t.knowsChart.Load() && r.want != nil && !r.Now().Before(t.openAt) {
		ctx, cancel := context.WithTimeout(ctx, openTimeout)
		defer cancel()
		// An error is for the job that needs the chart to report.
		_, _ = r.build().Open(ctx)
		t.openAt = r.Now().Add(openRetry)
	}
	if t.revision != r.stored.Newest && r.mayHoldSecrets() {
		t.revision = r.stored.Newest
		t.revision.Trace(&t.Derived)
		for id := range r.inventory {
			t.CheckName(id.Name)
			t.CheckName(id.Namespace)
		}
	}
}
